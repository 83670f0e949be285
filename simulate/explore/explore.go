// Package explore searches for faults in a lock. A seed stands for a whole
// schedule: the cluster, the clocks, what clients do and what goes wrong. Each
// schedule is played in virtual time and judged, and the first that breaks a
// rule is shrunk to the faults that matter.
package explore

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/quorumlock/quorumlock/simulate"
)

// Totals says how much a search did.
type Totals struct {
	Schedules, Faults, Acquisitions int
	BeforeHealing                   int // of the acquisitions
	Fewest                          int // acquisitions in one schedule
}

func (t *Totals) add(s Schedule, run simulate.Run) {
	if t.Schedules == 0 || run.Verdict.Acquisitions < t.Fewest {
		t.Fewest = run.Verdict.Acquisitions
	}
	t.Schedules++
	t.Faults += len(s.Faults)
	t.Acquisitions += run.Verdict.Acquisitions
	for _, attempt := range run.History.Attempts {
		if attempt.Won && attempt.To < s.healed {
			t.BeforeHealing++
		}
	}
}

// Search plays schedule(0) to schedule(runs-1) on every core, and calls played
// after each, one call at a time. It stops at the first that breaks a rule, and
// the finding is nil if none does. A schedule in which too little happened is an
// error, not a pass.
//
// While it shrinks or replays a schedule, it sets GOMAXPROCS to 1.
func Search(ctx context.Context, runs int, schedule func(int) Schedule, played func()) (*Finding, Totals, error) {
	if runs == 1 {
		defer alone()()
	}
	var (
		mu       sync.Mutex
		totals   Totals
		first    = runs // the lowest index that broke a rule
		firstRun simulate.Run
	)
	wanted := func(i int) bool {
		mu.Lock()
		defer mu.Unlock()
		return i < first
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := 0; wanted(i) && groupCtx.Err() == nil; i++ {
		group.Go(func() error {
			s := schedule(i)
			run, err := s.play(groupCtx, false)
			if err != nil {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			totals.add(s, run)
			played()
			if len(run.Verdict.Violations) == 0 {
				return enough(s, run)
			}
			if i < first {
				first, firstRun = i, run
			}
			return nil
		})
	}
	// A broken rule matters more than a schedule beside it that could not be judged.
	if err := cmp.Or(group.Wait(), context.Cause(ctx)); first == runs || ctx.Err() != nil {
		return nil, totals, err
	}
	finding, err := investigate(ctx, schedule(first), firstRun)
	return finding, totals, err
}

func enough(s Schedule, run simulate.Run) error {
	if got := run.Verdict.Acquisitions; got < minAcquisitions {
		return fmt.Errorf("too little happened to call it a pass (%d acquisitions of at least %d): %s",
			got, minAcquisitions, s.ReplayCommand())
	}
	return nil
}
