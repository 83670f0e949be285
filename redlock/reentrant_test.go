package redlock_test

import (
	"context"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/quorumlock/quorumlock/redlock"
)

// join takes a name again under the context of a lock that has it.
func join(t *testing.T, p *process, outer *redlock.Lock, name string, opts ...redlock.LockOption) *redlock.Lock {
	t.Helper()
	inner, err := p.Lock(outer.Context(), name, append(opts, redlock.Reentrant())...)
	must(t, err)
	return inner
}

func TestReentryNeedsNoNodes(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		a := s.start()
		outer := take(t, a.Locker, "job")
		token := fenceOf(t, outer)
		a.cutOff()
		inner := outer
		for range 100 {
			inner = join(t, a, inner, "job")
		}
		if got := fenceOf(t, inner); got != token {
			t.Errorf("the inner lock's token is %d, the outer's %d", got, token)
		}
		unlock(t, inner)
		wantHeld(t, outer)
	})
}

func TestLastUnlockReleasesInAnyOrder(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		a, b := s.start(), s.start()
		for _, order := range [][3]int{{2, 1, 0}, {0, 1, 2}, {1, 0, 2}} {
			locks := [3]*redlock.Lock{take(t, a.Locker, "job")}
			locks[1] = join(t, a, locks[0], "job")
			locks[2] = join(t, a, locks[1], "job")
			for _, i := range order[:2] {
				unlock(t, locks[i], locks[i]) // twice must count once
				wantError(t, locks[i].Context().Err(), context.Canceled)
			}
			wantHeld(t, locks[order[2]])
			wantRefused(t, b.Locker, "job")
			unlock(t, locks[order[2]])
			s.awaitKeys()
		}
	})
}

func TestUnrelatedTasksDoNotShareAReentrantLock(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		a, b := s.start(), s.start()
		held := take(t, a.Locker, "job", redlock.Reentrant())
		wantRefused(t, a.Locker, "job", redlock.Reentrant())

		other := take(t, a.Locker, "other", redlock.Reentrant())
		_, err := a.TryLock(other.Context(), "job", redlock.Reentrant())
		wantError(t, err, redlock.ErrHeld)
		_, err = b.TryLock(held.Context(), "job", redlock.Reentrant())
		wantError(t, err, redlock.ErrHeld)

		w := s.begin(a, lockOf("job"), redlock.Reentrant())
		w.wantWaiting()
		unlock(t, held)
		w.granted(atOnce)
	})
}

func TestLockingUnderItsOwnContextFailsAtOnce(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		a := s.start()
		for name, kind := range kindsOfLock {
			outer := take(t, a.Locker, name, kind...)
			_, err := a.Lock(outer.Context(), name, append(kind, redlock.Wait(patience))...)
			wantError(t, err, redlock.ErrHeld, "Reentrant()")
			unlock(t, join(t, a, outer, name, kind...))
			wantHeld(t, outer)
		}
	})
}

func TestReentryThroughOtherLocksAndDerivedContexts(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		a := s.start()
		var depth int
		var descend func(ctx context.Context) error
		descend = func(ctx context.Context) error {
			if depth++; depth == 6 {
				return nil
			}
			ctx, cancel := context.WithTimeout(ctx, patience)
			defer cancel()
			return a.Do(ctx, []string{"x", "y"}[depth%2], descend, redlock.Reentrant())
		}
		must(t, descend(t.Context()))
		s.awaitKeys()
	})
}

func TestGoroutinesJoinAndLeaveOneHold(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		a := s.start()
		outer := take(t, a.Locker, "job")
		var group errgroup.Group
		for range 50 {
			group.Go(func() error {
				return a.Do(outer.Context(), "job", func(ctx context.Context) error { return ctx.Err() }, redlock.Reentrant())
			})
		}
		must(t, group.Wait())
		must(t, outer.Extend(t.Context()))
		unlock(t, outer)
		s.awaitKeys()
	})
}

func TestLossEndsEveryLevelAndBarsReentry(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		a := s.start()
		outer := take(t, a.Locker, "job")
		inner := join(t, a, outer, "job")
		must(t, s.start().ForceUnlock(t.Context(), "job"))
		wantError(t, inner.Extend(t.Context()), redlock.ErrLost)
		s.wantLostWithin(outer, atOnce)
		s.wantLostWithin(inner, atOnce)

		_, err := a.Lock(context.WithoutCancel(outer.Context()), "job", redlock.Reentrant())
		wantError(t, err, redlock.ErrLost)
	})
}

func TestContextOfAnUnlockedLockOwnsNothing(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		a := s.start()
		old := take(t, a.Locker, "job")
		unlock(t, old)
		take(t, a.Locker, "job")
		_, err := a.TryLock(context.WithoutCancel(old.Context()), "job", redlock.Reentrant())
		wantError(t, err, redlock.ErrHeld)
	})
}

func TestReentryKeepsTheHoldsKindAndLimits(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		a := s.start()
		permit := take(t, a.Locker, "pool", redlock.Permits(2))
		for _, kind := range []redlock.LockOption{redlock.Permits(3), redlock.Shared(), redlock.Fair()} {
			_, err := a.Lock(permit.Context(), "pool", kind, redlock.Reentrant())
			wantError(t, err, redlock.ErrInvalid, "another kind")
		}

		outer := take(t, a.Locker, "job", redlock.MaxHold(shortLease))
		inner := join(t, a, outer, "job", redlock.MaxHold(time.Hour))
		unlock(t, outer)
		s.wantLostWithin(inner, shortLease+atOnce)
	})
}
