package explore

import (
	"context"
	"fmt"
	"runtime"
	"slices"

	"github.com/quorumlock/quorumlock/simulate"
	"github.com/quorumlock/quorumlock/simulate/check"
)

// Replays is how many times a finding is played again, to see that it holds.
const Replays = 20

// Finding is a schedule that breaks a rule.
type Finding struct {
	// Schedule has only the faults that it takes: without any one, the rule is kept.
	Schedule    Schedule
	FaultsDrawn int // before shrinking
	Violation   check.Violation
	// Run is traced, unless no replay broke the rule.
	Run        simulate.Run
	Reproduced int // out of Replays
}

// Comparison presents the finding as a scenario's runs are presented.
func (f *Finding) Comparison() simulate.Comparison {
	return simulate.Comparison{
		Scenario: fmt.Sprint("seed ", f.Schedule.Seed), Summary: f.Violation.Text + ".",
		Lesson: f.Schedule.Describe() + " Replay it with: " + f.Schedule.ReplayCommand(), Runs: []simulate.Run{f.Run},
	}
}

// investigate shrinks a schedule whose run broke a rule, and replays it.
func investigate(ctx context.Context, s Schedule, run simulate.Run) (*Finding, error) {
	defer alone()()
	rule := run.Verdict.Violations[0].Rule
	f := &Finding{Schedule: s, FaultsDrawn: len(s.Faults), Run: run}
	f.Schedule = s.with(shrink(s.Faults, func(faults []TimedFault) bool {
		// Goroutines that race within one instant can tip a run, so once is not enough.
		for range 3 {
			if run, err := s.with(faults).play(ctx, false); err != nil || !run.Verdict.Broke(rule) {
				return false
			}
		}
		return true
	}))
	for range Replays {
		run, err := f.Schedule.play(ctx, f.Reproduced == 0)
		if err != nil {
			return nil, err
		}
		if run.Verdict.Broke(rule) {
			if f.Reproduced++; f.Reproduced == 1 {
				f.Run = run
			}
		}
	}
	violations := f.Run.Verdict.Violations
	f.Violation = violations[slices.IndexFunc(violations, func(v check.Violation) bool { return v.Rule == rule })]
	return f, nil
}

// alone confines the whole process to one core until done is called. Goroutines
// that wake in the same instant then run in one order, so that runs repeat.
func alone() (done func()) {
	before := runtime.GOMAXPROCS(1)
	return func() { runtime.GOMAXPROCS(before) }
}

// shrink removes runs of items, ever shorter ones, for as long as what is left
// still fails. No single item can be taken from the result.
func shrink[T any](items []T, fails func([]T) bool) []T {
	for size := max(1, len(items)/2); ; size = max(1, size/2) {
		before := len(items)
		for end := len(items); end > 0; end -= size {
			if rest := slices.Concat(items[:max(0, end-size)], items[end:]); fails(rest) {
				items = rest
			}
		}
		if size == 1 && len(items) == before {
			return items
		}
	}
}
