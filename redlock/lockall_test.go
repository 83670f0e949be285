package redlock_test

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/quorumlock/quorumlock/redlock"
)

func TestLockAllSortsAndDropsRepeats(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		names := []string{"z", "x", "z", "y", "x"}
		given := slices.Clone(names)
		lock := s.begin(s.start(), lockAllOf(given...)).granted(patience)
		if got := lock.Names(); !slices.Equal(got, []string{"x", "y", "z"}) || lock.Name() != "x" || !slices.Equal(given, names) {
			t.Errorf("the lock is %q with names %q, and the caller's list is now %q", lock.Name(), got, given)
		}
		s.awaitKeys("x", "y", "z")
		unlock(t, lock)
		s.awaitKeys()
	})
}

func TestLockAllTakesNoneIfOneIsHeld(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		a, b := s.start(), s.start()
		take(t, b.Locker, "y", redlock.Label("the other"))
		_, err := a.LockAll(t.Context(), []string{"x", "y", "z"}, redlock.Wait(0), redlock.MinHold(patience))
		wantError(t, err, redlock.ErrHeld, `"y"`, "the other")
		s.awaitKeys("y")

		w := s.begin(a, lockAllOf("x", "y", "z"))
		s.awaitQueue(1)
		w.giveUp()
		_, err = b.TryLock(t.Context(), "x")
		must(t, err)
		s.awaitKeys("x", "y")
	})
}

func TestLockAllInOpposingOrdersNeverDeadlocks(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		inside := map[string]*atomic.Int32{"x": {}, "y": {}, "z": {}}
		processes := []*process{s.start(), s.start()}
		var group errgroup.Group
		for i, names := range [][]string{{"x", "y"}, {"y", "x"}, {"z", "y", "z"}, {"x", "z"}, {"z", "y", "x"}} {
			group.Go(func() error {
				for range s.size(2, 8) {
					lock, err := processes[i%2].LockAll(t.Context(), names, redlock.Wait(patience))
					if err != nil {
						return err
					}
					for _, name := range lock.Names() {
						if inside[name].Add(1) != 1 {
							err = errors.New("two hold " + name)
						}
					}
					time.Sleep(time.Millisecond)
					for _, name := range lock.Names() {
						inside[name].Add(-1)
					}
					if err := errors.Join(err, lock.Unlock(t.Context())); err != nil {
						return err
					}
				}
				return nil
			})
		}
		must(t, group.Wait())
		s.awaitKeys()
	})
}

func TestLockAllWaitsHoldingOnlyEarlierNames(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		a, b := s.start(), s.start()
		y := take(t, b.Locker, "y")
		w := s.begin(a, lockAllOf("z", "y", "x"), redlock.TTL(shortLease), redlock.NoRenew())
		s.awaitQueue(1)
		unlock(t, take(t, b.Locker, "z"))
		time.Sleep(shortLease * 6 / 5) // x must not run out meanwhile
		unlock(t, y)
		must(t, w.granted(atOnce).Extend(t.Context()))
		s.awaitKeys("x", "y", "z")
	})
}

func TestLockAllRetakesANameLostWhileItWaited(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		a, b := s.start(), s.start()
		y := take(t, b.Locker, "y")
		w := s.begin(a, lockAllOf("x", "y"), redlock.TTL(shortLease))
		s.awaitQueue(1)
		must(t, b.ForceUnlock(t.Context(), "x"))
		x := take(t, b.Locker, "x")
		time.Sleep(shortLease) // it has learnt of the loss by now, or run out
		unlock(t, y)
		w.wantWaiting()
		unlock(t, x)
		must(t, w.granted(atOnce).Extend(t.Context()))
	})
}

func TestLockAllIsLostWithAnyOfItsNames(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		a, b := s.start(), s.start()
		lock := s.begin(a, lockAllOf("x", "y", "z"), redlock.TTL(shortLease)).granted(patience)
		must(t, b.ForceUnlock(t.Context(), "y"))
		s.wantLostWithin(lock, shortLease/3+atOnce)
		wantError(t, context.Cause(lock.Context()), redlock.ErrLost, `"y"`)

		// The others stay while the work may run, but are no longer renewed.
		w := s.begin(b, lockOf("z"))
		w.granted(shortLease + atOnce)
		if w.at.Before(lock.Until()) {
			t.Errorf("z was given away %v before the end of validity", lock.Until().Sub(w.at))
		}
		wantError(t, lock.Unlock(t.Context()), redlock.ErrLost)
		must(t, w.lock.Extend(t.Context()))
	})
}

func TestLockAllFenceIsValidForEachName(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		a, b := s.start().cutOff(0), s.start().cutOff(2)
		// Counters far above the clocks, so that only they can order the tokens.
		must(t, s.clients[0].HSet(t.Context(), recordKey, "fence", int64(1)<<52).Err())
		y := take(t, b.Locker, "y")
		w := s.begin(a, lockAllOf("x", "y"))
		s.awaitQueue(1, 1, 2)
		// x was granted before this token existed.
		before := fenceOf(t, y)
		unlock(t, y)
		all := w.granted(onePoll)
		token := fenceOf(t, all)
		unlock(t, all)
		for _, name := range all.Names() {
			wantRising(t, before, token, fenceOf(t, take(t, b.Locker, name)))
		}
	})
}

func TestLockAllOfOtherKinds(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		a, b := s.start(), s.start()
		for _, kind := range []redlock.LockOption{redlock.Shared(), redlock.Permits(2)} {
			first := s.begin(a, lockAllOf("x", "y"), kind).granted(patience)
			second := s.begin(b, lockAllOf("y", "x"), kind).granted(patience)
			wantRefused(t, b.Locker, "y")
			unlock(t, first, second)
			s.awaitKeys()
		}

		outer := take(t, a.Locker, "y")
		_, err := a.LockAll(outer.Context(), []string{"x", "y"}, redlock.Wait(patience))
		wantError(t, err, redlock.ErrHeld, "Reentrant()")
		inner, err := a.LockAll(outer.Context(), []string{"z", "y", "x"}, redlock.Reentrant())
		must(t, err)
		unlock(t, join(t, a, inner, "x"), join(t, a, inner, "y"))
		s.awaitKeys("x", "y", "z")
		unlock(t, inner)
		s.awaitKeys("y")
		wantHeld(t, outer)
	})
}

func TestLockAllOfThousandsOfNames(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		names := slices.Sorted(slices.Values(jobNames(s.size(600, 3000))))
		a, b := s.start(), s.start()
		late := take(t, b.Locker, names[len(names)-30])
		w := s.begin(a, lockAllOf(names...))
		s.awaitQueue(1)
		unlock(t, late)
		lock := w.granted(patience)
		fenceOf(t, lock)
		s.awaitKeys(names...)
		unlock(t, lock)
		s.awaitKeys()
		if each := a.requests() / int64(len(s.addrs)); each > int64(len(names)) {
			t.Errorf("%d names took %d requests a node", len(names), each)
		}
	})
}
