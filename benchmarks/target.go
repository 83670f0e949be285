package main

import (
	"math"
	"slices"

	"github.com/quorumlock/quorumlock/simulate/load"
)

type comparison int

const (
	byAdvantage comparison = iota // how many times better than the baseline
	byCost                        // how many times the baseline's figure
	byValue                       // the subject's worst round, with no baseline
)

// target is what a row asks of one metric. A zero ratio asks nothing.
type target struct {
	metric     *metric
	comparison comparison
	must, aim  float64
	baseline   string // an entry's name; empty for the best one
}

func timesBetter(m *metric, must, aim float64) target {
	return target{metric: m, comparison: byAdvantage, must: must, aim: aim}
}

func within(m *metric, must, aim float64) target {
	return target{metric: m, comparison: byCost, must: must, aim: aim}
}

func limit(m *metric, must float64) target { return target{metric: m, comparison: byValue, must: must} }

func (t target) against(name string) target {
	t.baseline = name
	return t
}

// judgement is a target applied to an outcome. Figures that are missing are NaN.
type judgement struct {
	subject, baseline      float64
	baselineName           string
	ratio, lowest, highest float64 // of the medians, and of single rounds
	verdict                string
}

func (t target) judge(o outcome) judgement {
	subject, none := o.series[0], math.NaN()
	j := judgement{subject: subject.median(t.metric), baseline: none, ratio: none, lowest: none, highest: none}
	figure := none
	if t.comparison == byValue {
		j.subject = subject.worst(t.metric)
		figure = j.subject
	} else if baseline, ok := t.baselineIn(o); ok {
		j.baseline, j.baselineName = baseline.median(t.metric), baseline.name
		j.ratio = t.ratio(j.subject, j.baseline)
		var ratios []float64
		for round, one := range subject.samples {
			ratios = append(ratios, t.ratio(one.values[t.metric], baseline.samples[round].values[t.metric]))
		}
		j.lowest, j.highest, figure = slices.Min(ratios), slices.Max(ratios), j.ratio
	}

	switch hasMust := t.must > 0 || t.comparison == byValue; {
	case o.failure() != nil:
		j.verdict = "**failed**"
	case math.IsNaN(figure) || math.IsInf(figure, 0):
		j.verdict = "not compared"
	case t.aim > 0 && t.reaches(figure, t.aim):
		j.verdict = "met, aim too"
	case hasMust && t.reaches(figure, t.must):
		j.verdict = "met"
	case hasMust:
		j.verdict = "**missed**"
	case t.aim > 0:
		j.verdict = "short of the aim"
	}
	return j
}

func (t target) baselineIn(o outcome) (best series, found bool) {
	for _, s := range o.series[1:] {
		eligible := s.name == t.baseline || t.baseline == "" && !s.reference
		if !eligible || math.IsNaN(s.median(t.metric)) {
			continue
		}
		if !found || t.metric.better(s.median(t.metric), best.median(t.metric)) {
			best, found = s, true
		}
	}
	return best, found
}

func (t target) ratio(subject, baseline float64) float64 {
	if t.comparison == byAdvantage && !t.metric.higherIsBetter {
		return baseline / subject
	}
	return subject / baseline
}

func (t target) isLowerBound() bool { return t.comparison == byAdvantage || t.metric.higherIsBetter }

func (t target) reaches(figure, bound float64) bool {
	return figure == bound || (figure > bound) == t.isLowerBound()
}

func (t target) formatRatio(ratio float64) string {
	if t.comparison == byAdvantage && !t.metric.higherIsBetter {
		return load.FormatNumber(ratio) + "× quicker"
	}
	return load.FormatNumber(ratio) + "×"
}

// formatBounds returns what must be reached and the aim.
func (t target) formatBounds() (must, aim string) {
	sign := "≤ "
	if t.isLowerBound() {
		sign = "≥ "
	}
	if t.comparison == byValue {
		return sign + t.metric.format(t.must), ""
	}
	if t.must > 0 {
		must = sign + t.formatRatio(t.must)
	}
	if t.aim > 0 {
		aim = sign + t.formatRatio(t.aim)
	}
	return must, aim
}
