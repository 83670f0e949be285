package main

import (
	"context"
	"errors"
	"math/rand/v2"
	"runtime"
	"strconv"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/quorumlock/quorumlock/redlock"
	"github.com/quorumlock/quorumlock/redlock/redlocktest/precise"
	"github.com/quorumlock/quorumlock/simulate/load"
)

var clock = precise.Clock

// method measures one library for about the given time.
type method func(ctx context.Context, l library, on *servers, d time.Duration) (sample, error)

func play(ctx context.Context, s session, w load.Workload, d time.Duration) (sample, error) {
	// With thousands of callers, a slow library needs longer to reach its steady rate.
	w.Warmup, w.Duration = min(max(d/4, time.Duration(w.Callers)*time.Millisecond), 2*d), d
	result, err := load.Run(ctx, clock, w, s.lock)
	return sampleOf(result), err
}

// cycles plays the workload with its callers spread over several lockers.
func cycles(lockers int, w load.Workload) method {
	return func(ctx context.Context, l library, on *servers, d time.Duration) (sample, error) {
		s, err := l.connectMany(on, lockers, w.Callers)
		if err != nil {
			return sample{}, err
		}
		defer s.close()
		// Opening hundreds of connections to each node must not count against a library.
		connecting, err := play(ctx, s, load.Workload{Callers: w.Callers}, min(d/10, 100*time.Millisecond))
		if err != nil {
			return sample{}, err
		}
		measured, err := play(ctx, s, w, d)
		measured.add(connecting.faults)
		return measured, err
	}
}

// whileFrozen freezes nodes under a connected locker and plays the workload
// twice. Memory that grows during the second run is work piling up.
func whileFrozen(w load.Workload) method {
	return func(ctx context.Context, l library, on *servers, d time.Duration) (_ sample, err error) {
		s, err := l.connect(on, w.Callers)
		if err != nil {
			return sample{}, err
		}
		defer s.close()
		if _, err := play(ctx, s, w, d/4); err != nil {
			return sample{}, err
		}
		defer func() { err = errors.Join(err, on.bed.Thaw()) }()
		if err := on.bed.Strike(); err != nil {
			return sample{}, err
		}
		first, err := play(ctx, s, w, d)
		if err != nil {
			return sample{}, err
		}
		before := liveMemory()
		second, err := play(ctx, s, w, d)
		second.values[memoryGrowth] = max(0, liveMemory()-before)
		second.values[acquireP99] = max(first.values[acquireP99], second.values[acquireP99])
		second.add(first.faults)
		return second, err
	}
}

// handOver times from the call that releases a lock to the moment a waiter in
// another locker has it. Several pairs play at once, on a name each, to gather
// samples sooner; the nodes are still all but idle.
func handOver(ctx context.Context, l library, on *servers, d time.Duration) (sample, error) {
	const pairs = 32
	s, err := l.connectMany(on, 2, 2*pairs)
	if err != nil {
		return sample{}, err
	}
	defer s.close()

	var gaps load.Recorder
	var mu sync.Mutex
	var seen faults
	var playing sync.WaitGroup
	start := clock.Now()
	for range pairs {
		playing.Go(func() {
			for first := true; ctx.Err() == nil && (first || clock.Since(start) < d); first = false {
				gap, err := handOverOnce(ctx, s.lock)
				mu.Lock()
				switch {
				case err != nil:
					seen.add(faults{errors: 1, firstError: err})
				case gap < 0:
					seen.overlaps++
				default:
					gaps.Record(gap)
				}
				mu.Unlock()
			}
		})
	}
	playing.Wait()
	values := map[*metric]float64{}
	if latency := gaps.Latency(); latency.Count > 0 {
		values[handOverP50] = float64(latency.P50)
	}
	return sample{values, seen}, ctx.Err()
}

// handOverOnce returns a negative gap if the waiter got in before the release.
func handOverOnce(ctx context.Context, lock load.Lock) (gap time.Duration, err error) {
	// Longer than redsync's longest pause, so the release falls anywhere in one.
	const shortestHold = 250 * time.Millisecond
	name := strconv.FormatUint(rand.Uint64(), 36)
	first, err := lock(ctx, 0, name)
	if err != nil {
		return 0, err
	}
	var acquired time.Time
	var waiter errgroup.Group
	waiter.Go(func() error {
		second, err := lock(ctx, 1, name)
		if err != nil {
			return err
		}
		acquired = clock.Now()
		return second.Unlock(ctx)
	})
	clock.Sleep(shortestHold + rand.N(shortestHold))
	released := clock.Now()
	err = errors.Join(first.Unlock(ctx), waiter.Wait())
	return acquired.Sub(released), err
}

// holding takes count locks and keeps them for holdFor, whatever the duration
// of other measurements. It works with Quorumlock only.
func holding(count int, holdFor time.Duration) method {
	return func(ctx context.Context, l library, on *servers, _ time.Duration) (sample, error) {
		const callers = 200
		s, err := l.connect(on, callers)
		if err != nil {
			return sample{}, err
		}
		defer s.close()
		locks := make([]load.Held, count)
		empty := liveMemory()
		if err := inParallel(callers, count, func(i int) (err error) {
			locks[i], err = s.lock(ctx, i, "held:"+strconv.Itoa(i))
			return err
		}); err != nil {
			return sample{}, err
		}

		cpuBefore := cpuTime()
		select {
		case <-clock.After(holdFor):
		case <-ctx.Done():
			return sample{}, ctx.Err()
		}
		result := sample{values: map[*metric]float64{coreShare: float64(cpuTime()-cpuBefore) / float64(holdFor), locksLost: 0}}
		result.values[memoryPerLock] = (liveMemory() - empty) / float64(count)
		for _, lock := range locks {
			if !lock.(*redlock.Lock).Held() {
				result.values[locksLost]++
			}
		}
		// An unlock fails if the nodes no longer had the lock.
		if err := inParallel(callers, count, func(i int) error { return locks[i].Unlock(ctx) }); err != nil {
			result.add(faults{errors: 1, firstError: err})
		}
		return result, nil
	}
}

func inParallel(callers, count int, do func(i int) error) error {
	var group errgroup.Group
	for caller := range callers {
		group.Go(func() error {
			for i := caller; i < count; i += callers {
				if err := do(i); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

// liveMemory returns the bytes of reachable heap and of stacks.
func liveMemory() float64 {
	runtime.GC()
	runtime.GC() // a sync.Pool takes two to empty
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc + stats.StackInuse)
}

// cpuTime returns what this process has used, the servers apart.
func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only on bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
