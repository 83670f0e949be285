package redlock_test

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/quorumlock/quorumlock/redlock"
)

func TestCloseWhileDoRuns(t *testing.T) {
	// Close waits 5 s for the work, and the lease is 30 s.
	for windDown, wantFree := range map[time.Duration]time.Duration{2 * time.Second: 2 * time.Second, time.Minute: 30 * time.Second} {
		t.Run(fmt.Sprint("for ", windDown), func(t *testing.T) {
			inBubble(t, 3, func(t *testing.T, b *bubble) {
				locker, start := b.locker(), time.Now()
				cause, result, closed := make(chan error, 1), make(chan error, 1), make(chan time.Duration, 1)
				go func() {
					result <- locker.Do(t.Context(), "job", func(ctx context.Context) error {
						<-ctx.Done()
						cause <- context.Cause(ctx)
						time.Sleep(windDown)
						return nil
					})
				}()
				synctest.Wait()
				go func() {
					_ = locker.Close()
					closed <- time.Since(start)
				}()
				wantOnly(t, <-cause, fmt.Errorf("%w and %w", redlock.ErrLost, redlock.ErrClosed))

				_, err := b.locker().Lock(t.Context(), "job", redlock.Wait(time.Minute))
				must(t, err)
				if free := time.Since(start); free < wantFree || free > wantFree+50*time.Millisecond {
					t.Errorf("the lock was free after %v, want %v", free, wantFree)
				}
				if took := <-closed; took != min(windDown, 5*time.Second) {
					t.Errorf("Close took %v", took)
				}
				wantError(t, <-result, redlock.ErrLost)
			})
		})
	}
}

func TestCloseEndsLocksWithoutReleasingThem(t *testing.T) {
	onBoth(t, 3, func(t *testing.T, f *fleet) {
		locker := f.locker()
		lock := take(t, locker, "job")
		must(t, locker.Close())
		wantLost(t, lock)
		wantError(t, context.Cause(lock.Context()), redlock.ErrClosed)
		wantRefused(t, f.locker(), "job")
	})
}

func TestCloseFlushesReleasesToSlowNodes(t *testing.T) {
	inBubble(t, 3, func(t *testing.T, b *bubble) {
		locker, wires := b.wired()
		cycle(t, locker, "warm-up")
		synctest.Wait()
		delayReplies(300*time.Millisecond, wires[2])
		lock := take(t, locker, "job")
		synctest.Wait()
		must(t, lock.Unlock(t.Context()))
		must(t, locker.Close())
		if keys := b.keys(2); len(keys) > 0 {
			t.Errorf("the slow node keeps %q", keys)
		}
	})
}

func TestCallsDuringAndAfterClose(t *testing.T) {
	inBubble(t, 3, func(t *testing.T, b *bubble) {
		ctx, locker := t.Context(), b.locker()
		take(t, b.locker(), "theirs")
		lock, waits := take(t, locker, "mine"), make(chan error)
		names := []string{"theirs", "theirs", "mine", "mine"}
		for _, name := range names {
			go func() { waits <- locker.Do(ctx, name, noWork) }()
		}
		time.Sleep(time.Second)
		start := time.Now()
		for range 2 {
			must(t, locker.Close())
		}
		if took := time.Since(start); took > 0 {
			t.Errorf("waiters held Close up for %v", took)
		}
		for range names {
			wantOnly(t, <-waits, redlock.ErrClosed)
		}
		b.awaitKeys("mine", "theirs")

		for call, err := range map[string]error{
			"Lock":          errorOf(locker.Lock(ctx, "job")),
			"TryLock":       errorOf(locker.TryLock(ctx, "job")),
			"LockAll":       errorOf(locker.LockAll(ctx, []string{"a", "b"})),
			"Inspect":       errorOf(locker.Inspect(ctx, "job")),
			"Names":         errorOf(locker.Names(ctx)),
			"Fence":         errorOf(lock.Fence(ctx)),
			"Detach":        errorOf(lock.Detach()),
			"Do":            locker.Do(ctx, "job", noWork),
			"ForceUnlock":   locker.ForceUnlock(ctx, "job"),
			"AdmitNewNodes": locker.AdmitNewNodes(ctx),
			"Ping":          locker.Ping(ctx),
			"Extend":        lock.Extend(ctx),
			"Unlock":        lock.Unlock(ctx),
		} {
			t.Log(call)
			wantError(t, err, redlock.ErrClosed)
		}
	})
}

func errorOf[T any](_ T, err error) error { return err }

// Not parallel, as it looks at the goroutines of the process.
func TestCloseLeavesNoGoroutineOrSocket(t *testing.T) {
	f := realFleet(t, 5).admit()
	take(t, f.locker(), "theirs")
	f.awaitKeys("theirs")
	must(t, f.real[0].Freeze())
	f.kill(1)
	links, addrs := f.links()
	before := goleak.IgnoreCurrent()

	locker := dial(t, addrs, redlock.WithNodeTimeout(300*time.Millisecond))
	take(t, locker, "mine")
	must(t, take(t, locker, "released").Unlock(t.Context()))
	must(t, locker.Ping(t.Context()))
	_, err := locker.Lock(t.Context(), "theirs", redlock.Wait(100*time.Millisecond))
	wantError(t, err, context.DeadlineExceeded)
	start := time.Now()
	must(t, locker.Close())
	if took := time.Since(start); took > 3*time.Second {
		t.Errorf("Close took %v", took)
	}

	must(t, f.real[0].Thaw())
	for _, l := range links {
		eventually(t, "the locker's sockets are closed", func() bool { return l.Connections() == 0 })
	}
	goleak.VerifyNone(t, before)
}
