package main

import (
	"fmt"
	"math"
	"slices"
)

// outcome is a row with its measurements.
type outcome struct {
	row
	series []series // the subject first
}

// series is an entry's samples, one a round.
type series struct {
	entry
	samples []sample
}

// median is NaN if any round lacks the metric.
func (s series) median(m *metric) float64 {
	var values []float64
	for _, one := range s.samples {
		value, ok := one.values[m]
		if !ok {
			return math.NaN()
		}
		values = append(values, value)
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

func (s series) worst(m *metric) float64 {
	worst := s.median(m)
	for _, one := range s.samples {
		if m.better(worst, one.values[m]) && !math.IsNaN(worst) {
			worst = one.values[m]
		}
	}
	return worst
}

func (s series) faults() (total faults) {
	for _, one := range s.samples {
		total.add(one.faults)
	}
	return total
}

// failure reports faults on our side, which void the row's figures.
func (o outcome) failure() error {
	for _, s := range o.series {
		if f := s.faults(); s.ours && f != (faults{}) {
			return fmt.Errorf("%s: %s", s.name, f)
		}
	}
	return nil
}
