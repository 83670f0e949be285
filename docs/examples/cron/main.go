// Cron schedules one job on three instances whose clocks differ a little. Each
// tick runs on one of them, or is skipped if the last run is still going.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/quorumlock/quorumlock/docs/examples/internal/demo"
	"github.com/quorumlock/quorumlock/redlock"
)

const (
	period = time.Second
	skew   = 50 * time.Millisecond // from one instance's clock to the next
)

// runTimes is how long the job takes at each tick. The second run overruns.
var runTimes = []time.Duration{0, period * 3 / 2, 0, 0}

// onTick runs job unless another instance has run it for this tick, or still runs it.
func onTick(ctx context.Context, locker *redlock.Locker, job func(context.Context) error) (ran bool, err error) {
	err = locker.Do(ctx, "job:report",
		func(ctx context.Context) error {
			ran = true
			return job(ctx)
		},
		redlock.Wait(0),
		// Above the skew and below the period. Without it, a quick run would
		// unlock before the next instance's tick, and the job would run again.
		redlock.MinHold(period/2),
	)
	if !ran && errors.Is(err, redlock.ErrHeld) {
		return false, nil
	}
	return ran, err
}

func main() { demo.Main(run) }

func run(ctx context.Context, out io.Writer, instances []*redlock.Locker) error {
	ran := make([][3]bool, len(runTimes))
	var group errgroup.Group
	for tick, runTime := range runTimes {
		for i, locker := range instances {
			group.Go(func() (err error) {
				if err := sleep(ctx, time.Duration(tick)*period+time.Duration(i)*skew); err != nil {
					return err
				}
				ran[tick][i], err = onTick(ctx, locker, func(ctx context.Context) error { return sleep(ctx, runTime) })
				return err
			})
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for tick := range ran {
		outcome := ""
		for i := range instances {
			if ran[tick][i] {
				outcome += fmt.Sprintf(" ran on instance %d", i+1)
			}
		}
		fmt.Fprintf(out, "tick %d:%s\n", tick+1, cmp.Or(outcome, " skipped"))
	}
	return nil
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
