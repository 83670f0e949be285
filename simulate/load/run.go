package load

import (
	"cmp"
	"context"
	"crypto/rand"
	"math"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/quorumlock/quorumlock/redlock/redlocktest/precise"
)

const (
	// samplesPerFlush keeps callers from queueing on the shared recorders.
	samplesPerFlush = 64
	// errorPause keeps a lock that fails at once from being called in a spin.
	errorPause = time.Millisecond
)

// Run plays the workload against lock, under names that no other run uses.
// Every lock taken is unlocked before it returns, even if ctx ends. Failures of
// the lock are in the Result; the error is for a bad workload or an ended ctx.
// For real measurements pass precise.Clock, which keeps short holds short.
func Run(ctx context.Context, clock clockwork.Clock, w Workload, lock Lock) (Result, error) {
	if err := w.Validate(); err != nil {
		return Result{}, err
	}
	r := &run{
		Workload: w, clock: clock, lock: lock,
		name:      rand.Text()[:8],
		start:     clock.Now(),
		end:       w.Warmup + w.Duration,
		occupancy: occupancy{permits: max(w.Permits, 1)},
		result:    Result{FewestCycles: math.MaxInt},
	}
	callCtx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	defer clock.AfterFunc(r.end+cmp.Or(w.Grace, defaultGrace), giveUp).Stop()

	var callers sync.WaitGroup
	for id := range w.Callers {
		callers.Go(func() { (&caller{run: r, id: id}).work(callCtx) })
	}
	callers.Wait()

	r.result.Throughput = float64(r.result.Cycles) / w.Duration.Seconds()
	r.result.Acquire, r.result.Release = r.acquire.Latency(), r.release.Latency()
	r.result.Overlaps = r.occupancy.overlaps
	r.result.Unserved += max(0, int(math.Ceil(r.end.Seconds()*w.Rate))-int(r.scheduled.Load()))
	return r.result, context.Cause(ctx)
}

// run is the state that callers share. Its times are offsets from start.
type run struct {
	Workload
	clock clockwork.Clock
	lock  Lock
	name  string
	start time.Time
	end   time.Duration

	scheduled        atomic.Int64 // cycles taken from the fixed-rate schedule
	occupancy        occupancy
	acquire, release Recorder

	mu     sync.Mutex
	result Result
}

func (r *run) now() time.Duration { return r.clock.Since(r.start) }

func (r *run) sleep(ctx context.Context, d time.Duration) { precise.Wait(ctx, r.clock, d) }

// nextStart waits until a cycle is due, and returns the time from which its
// latency counts. At full speed a caller has one cycle however late it starts.
func (r *run) nextStart(ctx context.Context, first bool) (start time.Duration, ok bool) {
	now := r.now()
	if r.Rate == 0 {
		return now, first || now < r.end
	}
	dueSeconds := float64(r.scheduled.Add(1)-1) / r.Rate
	if dueSeconds >= r.end.Seconds() {
		return 0, false
	}
	due := time.Duration(dueSeconds * float64(time.Second))
	if due <= now {
		return due, true
	}
	// This caller is early, so nothing queues. A late timer is not the lock's doing.
	r.sleep(ctx, due-now)
	return r.now(), true
}

func (r *run) update(change func(*Result)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.result)
}

func (r *run) fail(ctx context.Context, err error) {
	r.update(func(result *Result) {
		result.Errors++
		if result.FirstError == nil {
			result.FirstError = err
		}
	})
	r.sleep(ctx, errorPause)
}

type caller struct {
	*run
	id                 int
	names, cycles      int
	acquires, releases []time.Duration
}

func (c *caller) work(ctx context.Context) {
	// With a context each, callers do not contend on a common parent.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	unlockCtx := context.WithoutCancel(ctx)
	for first := true; ctx.Err() == nil; first = false {
		start, ok := c.nextStart(ctx, first)
		if !ok {
			break
		}
		c.cycle(ctx, unlockCtx, start)
		c.sleep(ctx, c.Think)
	}
	c.flush()
	c.update(func(result *Result) {
		result.Cycles += c.cycles
		result.FewestCycles = min(result.FewestCycles, c.cycles)
	})
}

func (c *caller) cycle(ctx, unlockCtx context.Context, start time.Duration) {
	held, err := c.lock(ctx, c.id, c.nextName())
	if err != nil {
		if ctx.Err() != nil {
			c.update(func(result *Result) { result.Unserved++ })
		} else {
			c.fail(ctx, err)
		}
		return
	}
	acquired := c.now()
	releasing := acquired
	if c.OneName || c.Hold > 0 {
		c.hold(ctx)
		releasing = c.now()
	}
	if err := held.Unlock(unlockCtx); err != nil {
		c.fail(ctx, err)
		return
	}
	released := c.now()
	if released <= c.Warmup {
		return
	}
	if released <= c.end {
		c.cycles++
	}
	c.acquires, c.releases = append(c.acquires, acquired-start), append(c.releases, released-releasing)
	if len(c.acquires) == samplesPerFlush {
		c.flush()
	}
}

func (c *caller) hold(ctx context.Context) {
	if c.OneName {
		reader := c.id < c.Readers
		c.occupancy.enter(reader)
		defer c.occupancy.leave(reader)
		runtime.Gosched() // lets a second holder show itself even with no Hold
	}
	c.sleep(ctx, c.Hold)
}

func (c *caller) nextName() string {
	if c.OneName {
		return c.name
	}
	c.names++
	var buffer [32]byte
	return string(strconv.AppendInt(append(buffer[:0], c.name...), int64(c.names*c.Callers+c.id), 36))
}

func (c *caller) flush() {
	c.acquire.Record(c.acquires...)
	c.release.Record(c.releases...)
	c.acquires, c.releases = c.acquires[:0], c.releases[:0]
}
