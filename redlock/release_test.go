package redlock_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/quorumlock/quorumlock/redlock"
)

func TestUnlockIgnoresACancelledContext(t *testing.T) {
	onBoth(t, 3, func(t *testing.T, f *fleet) {
		type key struct{}
		ctx, cancel := context.WithCancel(context.WithValue(t.Context(), key{}, "kept"))
		lock, err := f.locker().Lock(ctx, "job")
		must(t, err)
		cancel()
		wantHeld(t, lock)
		if value := lock.Context().Value(key{}); value != "kept" {
			t.Errorf("the lock's context has the value %v", value)
		}

		must(t, lock.Unlock(ctx))
		f.awaitKeys()
		if cause := context.Cause(lock.Context()); cause == nil || errors.Is(cause, redlock.ErrLost) {
			t.Errorf("after Unlock the context's cause is %v", cause)
		}
	})
}

func TestContextEndsBeforeTheReleaseIsAnswered(t *testing.T) {
	inBubble(t, 3, func(t *testing.T, b *bubble) {
		locker, wires := b.wired()
		lock := take(t, locker, "job")
		ctx := lock.Context()
		synctest.Wait()
		delayReplies(400*time.Millisecond, wires...)
		go func() { _ = lock.Unlock(t.Context()) }()
		synctest.Wait()

		take(t, b.locker(), "job")
		if ctx.Err() == nil {
			t.Error("the next holder came while the context was alive")
		}
		time.Sleep(time.Second)
	})
}

func TestLateAndRepeatedUnlocks(t *testing.T) {
	inBubble(t, 3, func(t *testing.T, b *bubble) {
		locker, rival := b.locker(redlock.WithTTL(time.Second)), b.locker()
		expired, takenOver := take(t, locker, "expired", redlock.NoRenew()), take(t, locker, "taken over", redlock.NoRenew())
		twice := take(t, locker, "twice")
		must(t, twice.Unlock(t.Context()))
		time.Sleep(time.Second)
		successors := []*redlock.Lock{take(t, rival, "taken over"), take(t, locker, "twice")}

		start := time.Now()
		for range 2 {
			wantOnly(t, expired.Unlock(t.Context()), redlock.ErrLost)
			wantOnly(t, takenOver.Unlock(t.Context()), redlock.ErrLost)
			must(t, twice.Unlock(t.Context()))
		}
		if took := time.Since(start); took > 0 {
			t.Errorf("the unlocks took %v", took)
		}
		for _, lock := range successors {
			must(t, lock.Extend(t.Context()))
			must(t, lock.Unlock(t.Context()))
		}
	})
}

func TestOnlyTheOwnerCanExtendOrRelease(t *testing.T) {
	onBoth(t, 3, func(t *testing.T, f *fleet) {
		locker := f.locker()
		extended, unlocked := take(t, locker, "extended"), take(t, locker, "unlocked")
		f.awaitKeys("extended", "unlocked")
		for _, client := range f.clients {
			must(t, client.MSet(t.Context(), "extended", "rival", "unlocked", "rival").Err())
		}
		wantOnly(t, extended.Extend(t.Context()), redlock.ErrLost)
		wantOnly(t, unlocked.Unlock(t.Context()), redlock.ErrLost)
		must(t, locker.Close())
		for node, client := range f.clients {
			for _, key := range []string{"extended", "unlocked"} {
				if value, ttl := client.Get(t.Context(), key).Val(), client.PTTL(t.Context(), key).Val(); value != "rival" || ttl != -1 {
					t.Errorf("on node %d the rival's %q became %q with a TTL of %v", node, key, value, ttl)
				}
			}
		}
	})
}

func TestReleaseIsRetriedAfterAnOutage(t *testing.T) {
	inBubble(t, 3, func(t *testing.T, b *bubble) {
		locker, wires := b.wired()
		lock := take(t, locker, "job")
		synctest.Wait()
		sever(true, wires...)
		wantOnly(t, lock.Unlock(t.Context()), redlock.ErrNoQuorum)
		time.Sleep(3 * time.Second)
		sever(false, wires...)
		b.awaitKeys()
	})
}

func TestAcquireThatRunsAfterItsTimeoutIsCleanedUp(t *testing.T) {
	t.Parallel()
	f := realFleet(t, 3).admit()
	locker := f.locker(redlock.WithNodeTimeout(200 * time.Millisecond))
	must(t, take(t, locker, "warm-up").Unlock(t.Context()))
	f.awaitKeys()
	for _, n := range f.real[:2] {
		must(t, n.Freeze())
	}
	_, err := locker.TryLock(t.Context(), "job")
	wantError(t, err, redlock.ErrNoQuorum, f.addrs[0], f.addrs[1])
	if errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a node's timeout passes for the caller's: %v", err)
	}
	for _, n := range f.real[:2] {
		must(t, n.Thaw())
	}
	take(t, locker, "last")
	f.awaitKeys("last")
}

// Not parallel, as it looks at the goroutines of the process.
func TestCancelledAcquiresLeaveNothing(t *testing.T) {
	f := realFleet(t, 3).admit()
	before := goleak.IgnoreCurrent()
	var events recorder
	locker := f.locker(redlock.WithObserver(&events))
	start := time.Now()
	for range 10 {
		cycle(t, locker, "warm-up")
	}
	trip, random := time.Since(start)/30, rand.New(rand.NewPCG(1, 2))

	granted := 0
	for i := range 1000 {
		ctx, cancel := context.WithTimeout(t.Context(), time.Duration(random.Float64()*float64(trip)))
		lock, err := locker.Lock(ctx, strconv.Itoa(i))
		cancel()
		if err != nil {
			wantError(t, err, context.DeadlineExceeded)
			trip += trip / 50 // so that about half are cut short, whatever the load
			continue
		}
		must(t, lock.Unlock(ctx))
		granted++
		trip -= trip / 50
	}
	if granted < 100 || granted > 900 {
		t.Errorf("%d of 1000 calls were granted, so the cancellations missed the acquire", granted)
	}
	f.awaitKeys()
	must(t, locker.Close())
	if ended := len(events.snapshot().released) - 10; ended != granted {
		t.Errorf("%d locks ended, and %d were handed out", ended, granted)
	}
	goleak.VerifyNone(t, before)
}

func TestScriptFlushUnderAHeldLock(t *testing.T) {
	onBoth(t, 3, func(t *testing.T, f *fleet) {
		flush := func() {
			for _, client := range f.clients {
				must(t, client.ScriptFlush(t.Context()).Err())
			}
		}
		locker := f.locker()
		lock := take(t, locker, "job")
		flush()
		must(t, lock.Extend(t.Context()))
		flush()
		must(t, lock.Unlock(t.Context()))
		f.awaitKeys()
		flush()
		cycle(t, locker, "job")
	})
}

func TestRenewalAndReleaseWhenOutOfMemory(t *testing.T) {
	t.Parallel()
	f := realFleet(t, 3).admit()
	locker := f.locker()
	locks := []*redlock.Lock{
		take(t, locker, "exclusive"), take(t, locker, "permit", redlock.Permits(2)), take(t, locker, "shared", redlock.Shared()),
	}
	f.awaitKeys("exclusive", "permit", "shared")
	for _, client := range f.clients {
		must(t, client.ConfigSet(t.Context(), "maxmemory", "1").Err())
		must(t, client.ScriptFlush(t.Context()).Err())
	}
	_, err := locker.TryLock(t.Context(), "new")
	wantError(t, err, redlock.ErrNoQuorum, "OOM")
	for _, lock := range locks {
		must(t, lock.Extend(t.Context()))
		must(t, lock.Unlock(t.Context()))
	}
	f.awaitKeys()
}
