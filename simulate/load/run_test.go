package load_test

import (
	"context"
	"errors"
	"math"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jonboulle/clockwork"
	"golang.org/x/sync/semaphore"

	"github.com/quorumlock/quorumlock/simulate/load"
)

const ms = time.Millisecond

// play runs on virtual time, so that every figure is exact.
func play(t *testing.T, w load.Workload, newLock func() load.Lock) (result load.Result) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		var err error
		if result, err = load.Run(t.Context(), clockwork.NewRealClock(), w, newLock()); err != nil {
			t.Fatal(err)
		}
	})
	return result
}

// taking is a lock that excludes nobody and takes fixed times.
func taking(acquire, release time.Duration) func() load.Lock {
	return func() load.Lock {
		return func(context.Context, int, string) (load.Held, error) {
			time.Sleep(acquire)
			return load.UnlockFunc(func(context.Context) error { time.Sleep(release); return nil }), nil
		}
	}
}

// admitting is a lock with room for capacity, of which each caller takes weight.
func admitting(capacity int64, weight func(caller int) int64) func() load.Lock {
	return func() load.Lock {
		room := semaphore.NewWeighted(capacity)
		return func(ctx context.Context, caller int, _ string) (load.Held, error) {
			return load.UnlockFunc(func(context.Context) error { room.Release(weight(caller)); return nil }),
				room.Acquire(ctx, weight(caller))
		}
	}
}

func one(int) int64 { return 1 }

func expectAbout(t *testing.T, what string, got, want time.Duration) {
	t.Helper()
	if math.Abs(float64(got-want)) > float64(want)/50 {
		t.Errorf("%s is %v, want about %v", what, got, want)
	}
}

func TestThroughputAndLatencyLeaveOutTheWarmup(t *testing.T) {
	got := play(t, load.Workload{Callers: 4, Hold: 5 * ms, Warmup: time.Second, Duration: 2 * time.Second}, taking(3*ms, 2*ms))
	if got.Cycles != 800 || got.Throughput != 400 || got.FewestCycles != 200 || got.Acquire.Count != 800 {
		t.Errorf("got %+v", got)
	}
	expectAbout(t, "acquire p99", got.Acquire.P99, 3*ms)
	expectAbout(t, "release p50", got.Release.P50, 2*ms)
}

func TestFixedRateCountsQueueing(t *testing.T) {
	w := load.Workload{Callers: 1, Rate: 50, Duration: time.Second}
	easy := play(t, w, taking(10*ms, 0))
	if easy.Cycles != 50 || easy.Unserved != 0 {
		t.Errorf("below capacity: %+v", easy)
	}
	expectAbout(t, "p99 below capacity", easy.Acquire.P99, 10*ms)

	// Cycle i is due at 5i ms and ends at 10(i+1) ms.
	w.Rate = 200
	overloaded := play(t, w, taking(10*ms, 0))
	expectAbout(t, "p50 at twice the capacity", overloaded.Acquire.P50, 505*ms)
	expectAbout(t, "the longest wait", overloaded.Acquire.Max, 1005*ms)

	w.Grace = 495 * ms
	if cutShort := play(t, w, taking(10*ms, 0)); cutShort.Unserved != 50 {
		t.Errorf("%d unserved, want 50", cutShort.Unserved)
	}
}

func TestOverlaps(t *testing.T) {
	writerTakesAll := func(caller int) int64 { return 1 + 3*int64(caller/3) }
	for name, c := range map[string]struct {
		permits, readers int
		lock             func() load.Lock
		overlap          bool
	}{
		"mutex":                 {lock: admitting(1, one)},
		"mutex that admits two": {lock: admitting(2, one), overlap: true},
		"two permits":           {permits: 2, lock: admitting(2, one)},
		"a permit too many":     {permits: 2, lock: admitting(3, one), overlap: true},
		"read-write":            {readers: 3, lock: admitting(4, writerTakesAll)},
		"writer among readers":  {readers: 3, lock: admitting(4, one), overlap: true},
	} {
		w := load.Workload{Callers: 4, OneName: true, Permits: c.permits, Readers: c.readers, Hold: ms, Duration: 50 * ms}
		if got := play(t, w, c.lock); (got.Overlaps > 0) != c.overlap || got.FewestCycles == 0 {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestStarvedCallerShows(t *testing.T) {
	secondNeverFits := func(caller int) int64 { return int64(1 + caller) }
	got := play(t, load.Workload{Callers: 2, OneName: true, Hold: ms, Duration: 50 * ms}, admitting(1, secondNeverFits))
	if got.FewestCycles != 0 || got.Unserved != 1 || got.Errors != 0 || got.Cycles != 50 {
		t.Errorf("got %+v", got)
	}
}

func TestFailuresAreNotCycles(t *testing.T) {
	broken := errors.New("broken")
	for _, lockErr := range []error{broken, nil} {
		got := play(t, load.Workload{Callers: 1, Duration: 10 * ms}, func() load.Lock {
			return func(context.Context, int, string) (load.Held, error) {
				return load.UnlockFunc(func(context.Context) error { return broken }), lockErr
			}
		})
		if got.Cycles != 0 || got.Errors != 10 || !errors.Is(got.FirstError, broken) {
			t.Errorf("got %+v", got)
		}
	}
}

func TestNamesNeverRepeat(t *testing.T) {
	var seen sync.Map
	for range 2 {
		play(t, load.Workload{Callers: 40, Duration: 50 * ms}, func() load.Lock {
			return func(ctx context.Context, caller int, name string) (load.Held, error) {
				if _, repeated := seen.LoadOrStore(name, true); repeated {
					t.Errorf("%q was used twice", name)
				}
				return taking(ms, 0)()(ctx, caller, name)
			}
		})
	}
}

func TestCancelUnlocksEverything(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		var unlocked atomic.Int32
		unlock := load.UnlockFunc(func(ctx context.Context) error {
			if ctx.Err() == nil {
				unlocked.Add(1)
			}
			return nil
		})
		_, err := load.Run(ctx, clockwork.NewRealClock(), load.Workload{Callers: 5, Hold: time.Hour, Duration: time.Hour},
			func(context.Context, int, string) (load.Held, error) { return unlock, nil })
		if !errors.Is(err, context.DeadlineExceeded) || unlocked.Load() != 5 {
			t.Errorf("%d unlocked, error %v", unlocked.Load(), err)
		}
	})
}

func TestBadWorkloadsAreRefused(t *testing.T) {
	for _, w := range []load.Workload{
		{Duration: ms},
		{Callers: load.MaxCallers + 1, Duration: ms},
		{Callers: 1},
		{Callers: 1, Duration: ms, Rate: math.NaN()},
		{Callers: 1, Duration: ms, Hold: -1},
	} {
		if _, err := load.Run(t.Context(), clockwork.NewRealClock(), w, nil); err == nil {
			t.Errorf("%+v was accepted", w)
		}
	}
}

func TestFormats(t *testing.T) {
	for got, want := range map[string]string{
		load.FormatNumber(48321):             "48,300",
		load.FormatNumber(1.1549):            "1.15",
		load.FormatNumber(0):                 "0",
		load.FormatDuration(142_400):         "142 µs",
		load.FormatDuration(7_312_000):       "7.31 ms",
		load.FormatDuration(2 * time.Second): "2 s",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
