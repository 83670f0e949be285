package redlock_test

import (
	"errors"
	"testing"

	"github.com/quorumlock/quorumlock/redlock"
)

func TestPermitsAdmitNAndWakeOnePerRelease(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		three := redlock.Permits(3)
		a, b, c := s.start(), s.start(), s.start()
		held := []*redlock.Lock{take(t, a.Locker, "job", three), take(t, a.Locker, "job", three), take(t, b.Locker, "job", three)}
		wantRefused(t, c.Locker, "job", three)
		wantRefused(t, c.Locker, "job")
		wantRefused(t, c.Locker, "job", redlock.Shared())

		line := []*waiter{s.enqueue(1, c, three, redlock.Fair()), s.enqueue(2, b, three, redlock.Fair()), s.enqueue(3, c, three)}
		b.awaitListening(t)
		c.awaitListening(t)
		unlock(t, held[1])
		first := line[0].granted(atOnce)
		line[1].wantWaiting()
		line[2].wantWaiting()
		unlock(t, held[0], held[2])
		unlock(t, first, line[1].granted(atOnce), line[2].granted(atOnce))
		s.awaitKeys()
	})
}

func TestPermitsHoldAcrossDifferingMajorities(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		// With "at most two on each node", all three of these would get in.
		two := redlock.Permits(2)
		first := take(t, s.start().cutOff(0).Locker, "job", two)
		take(t, s.start().cutOff(1).Locker, "job", two)
		third := s.start().cutOff(2)
		wantRefused(t, third.Locker, "job", two)
		wantRefused(t, s.start().Locker, "job", two)

		w := s.begin(third, lockOf("job"), two)
		third.awaitListening(t, 0, 1)
		w.wantWaiting()
		unlock(t, first)
		w.granted(onePoll)
	})
}

func TestClientsThatDisagreeOnPermits(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		a := s.start().cutOff(2)
		held := take(t, a.Locker, "job", redlock.Permits(2))
		for _, p := range []*process{a, s.start(), s.start().cutOff(0)} {
			_, err := p.Lock(t.Context(), "job", redlock.Permits(3), redlock.Wait(patience))
			wantError(t, err, redlock.ErrInvalid, "Permits(2)", "Permits(3)")
		}
		unlock(t, held)
		s.awaitKeys()
		take(t, a.Locker, "job", redlock.Permits(3))
	})
}

func TestLeftoversOfAnotherNumberOfPermitsAreNoError(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		old := s.start()
		held := take(t, old.Locker, "job", redlock.Permits(2))
		s.awaitKeys("job")
		old.cutOff(2)
		unlock(t, held)

		// Everyone now agrees on 1, and the old set is on one node only.
		a, b := s.start(), s.start()
		held = take(t, a.Locker, "job", redlock.Permits(1))
		for _, tap := range b.taps[:2] {
			tap.delay.Store(int64(atOnce / 5))
		}
		wantRefused(t, b.Locker, "job", redlock.Permits(1))
		unlock(t, held)
	})
}

func TestSimultaneousTryLocksTakeEveryPermit(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		processes := []*process{s.start(), s.start(), s.start(), s.start()}
		for _, test := range []struct{ permits, callers int }{{1, 4}, {2, 2}, {4, 4}, {3, 8}, {s.size(12, 100), s.size(12, 100)}, {s.size(8, 50), s.size(16, 200)}} {
			var calls []*waiter
			for i := range test.callers {
				calls = append(calls, s.begin(processes[i%len(processes)], lockOf("job"), redlock.Permits(test.permits), redlock.Wait(0)))
			}
			var held []*redlock.Lock
			for _, call := range calls {
				if lock, err := call.result(patience); err == nil {
					held = append(held, lock)
				} else if !errors.Is(err, redlock.ErrHeld) {
					t.Fatal(err)
				}
			}
			if len(held) != test.permits {
				t.Errorf("%d of %d callers got one of %d permits", len(held), test.callers, test.permits)
			}
			unlock(t, held...)
			s.awaitKeys()
		}
	})
}

func TestLastFreePermitIsFound(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		count := s.size(150, 300) // above what a node looks through in one go
		a, permits := s.start(), redlock.Permits(count)
		var calls []*waiter
		for range count {
			calls = append(calls, s.begin(a, lockOf("job"), permits))
		}
		for _, call := range calls {
			call.granted(patience)
		}
		b := s.start()
		wantRefused(t, b.Locker, "job", permits)
		for _, i := range []int{0, count / 2, count - 1} {
			unlock(t, calls[i].lock)
			s.settle()
			_, err := b.TryLock(t.Context(), "job", permits)
			must(t, err)
		}
	})
}

func TestDeadPermitHolderFreesOnlyItsOwn(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		two := redlock.Permits(2)
		alive, dead, b := s.start(), s.start(), s.start()
		kept := take(t, alive.Locker, "job", two)
		take(t, dead.Locker, "job", two, redlock.TTL(shortLease))
		dead.cutOff()
		s.begin(b, lockOf("job"), two).granted(shortLease + atOnce)
		wantRefused(t, b.Locker, "job", two)
		must(t, kept.Extend(t.Context()))
	})
}
