package main

import (
	"slices"
	"testing"
)

func measured(name string, m *metric, values ...float64) series {
	s := series{entry: entry{library: library{name: name, ours: name == ourName}}}
	for _, value := range values {
		s.samples = append(s.samples, sample{values: map[*metric]float64{m: value}})
	}
	return s
}

func TestTargetCells(t *testing.T) {
	reference := measured("floor", throughput, 999, 999, 999)
	reference.reference = true
	overlapping := measured(ourName, throughput, 1000)
	overlapping.samples[0].overlaps = 1

	for name, c := range map[string]struct {
		target target
		series []series
		want   []string // from our figure on
	}{
		"medians, against the best rival": {
			timesBetter(throughput, 10, 15),
			[]series{measured(ourName, throughput, 90, 500, 100), measured("slow", throughput, 1, 1, 1), measured("fast", throughput, 10, 10, 20), reference},
			[]string{"100", "10 (fast)", "10× (5–50)", "≥ 10×", "≥ 15×", "met"},
		},
		"a latency that must be lower": {
			timesBetter(acquireP99, 5, 10),
			[]series{measured(ourName, acquireP99, 1e6), measured("slow", acquireP99, 9e6), measured("fast", acquireP99, 4e6)},
			[]string{"1 ms", "4 ms (fast)", "4× quicker", "≥ 5× quicker", "≥ 10× quicker", "**missed**"},
		},
		"a latency that may be higher": {
			within(acquireP50, 1.15, 1),
			[]series{measured(ourName, acquireP50, 90e3), measured("rival", acquireP50, 100e3)},
			[]string{"90 µs", "100 µs (rival)", "0.9×", "≤ 1.15×", "≤ 1×", "met, aim too"},
		},
		"a limit holds in every round": {
			limit(fewestCycles, 1),
			[]series{measured(ourName, fewestCycles, 7, 0, 7)},
			[]string{"0", "", "", "≥ 1", "", "**missed**"},
		},
		"no figure is no win": {
			within(acquireP50, 1.15, 0),
			[]series{measured(ourName, throughput, 0), measured("rival", acquireP50, 1e3)},
			[]string{"", "1 µs (rival)", "", "≤ 1.15×", "", "not compared"},
		},
		"an overlap voids the row": {
			timesBetter(throughput, 2, 0),
			[]series{overlapping, measured("rival", throughput, 1)},
			[]string{"1,000", "1 (rival)", "1,000×", "≥ 2×", "", "**failed**"},
		},
	} {
		if got := targetCells(c.target, c.target.judge(outcome{series: c.series}))[1:]; !slices.Equal(got, c.want) {
			t.Errorf("%s:\n got %q\nwant %q", name, got, c.want)
		}
	}
}
