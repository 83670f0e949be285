package redlock_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"
	"golang.org/x/sync/errgroup"

	"github.com/quorumlock/quorumlock/drift"
	"github.com/quorumlock/quorumlock/redlock"
)

// wantServedInOrder passes a lock down the line, and unlocks the last.
func wantServedInOrder(t *testing.T, held *redlock.Lock, line ...*waiter) {
	t.Helper()
	for _, w := range line {
		w.wantWaiting()
		unlock(t, held)
		held = w.granted(atOnce)
	}
	unlock(t, held)
}

func TestFairOrderAcrossLockersWhateverTheirClocks(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		var processes []*process
		for _, offset := range []time.Duration{10 * time.Second, 0, -10 * time.Second} {
			processes = append(processes, s.start(redlock.WithClock(drift.Skewed(clockwork.NewRealClock(), offset, 1))))
		}
		held := take(t, processes[0].Locker, "job", redlock.Fair())
		var line []*waiter
		for place, who := range []int{0, 1, 2, 2, 0, 1} {
			line = append(line, s.enqueue(place+1, processes[who], redlock.Fair()))
			processes[who].awaitListening(t)
		}
		wantServedInOrder(t, held, line...)
		s.awaitKeys()
	})
}

func TestFairOrderAcrossDifferingMajorities(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		if s.bubble != nil {
			// Only the first waiter sees this clock, and takes its ticket from it.
			s.bubble.nodes[2].SetClock(drift.Skewed(clockwork.NewRealClock(), 10*time.Second, 1))
		}
		held := take(t, s.start().Locker, "job")
		s.awaitKeys("job")
		first := s.begin(s.start().cutOff(0), lockOf("job"), redlock.Fair())
		s.awaitQueue(1, 1, 2)
		second := s.begin(s.start().cutOff(2), lockOf("job"), redlock.Fair())
		s.awaitQueue(2, 1)
		third := s.begin(s.start().cutOff(1), lockOf("job"), redlock.Fair())
		s.awaitQueue(2)
		for _, w := range []*waiter{first, second, third} {
			w.wantWaiting()
			unlock(t, held)
			held = w.granted(onePoll)
		}
	})
}

func TestFairWaitersThatReachEachNodeInAnotherOrder(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		var inside atomic.Int32
		var group errgroup.Group
		start := time.Now()
		for nearest := range s.addrs {
			p := s.start()
			for node, tap := range p.taps {
				tap.delay.Store(int64((node+3-nearest)%3) * int64(10*time.Millisecond))
			}
			group.Go(func() error {
				return p.Do(t.Context(), "job", func(context.Context) error {
					defer inside.Add(-1)
					if inside.Add(1) != 1 {
						return errors.New("two holders")
					}
					time.Sleep(30 * time.Millisecond)
					return nil
				}, redlock.Fair(), redlock.Wait(patience))
			})
		}
		must(t, group.Wait())
		s.wantNoLater(start, time.Second)
		s.awaitKeys()
	})
}

func TestFairWaiterThatCancelsLeavesAtOnce(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		a, b := s.start(), s.start()
		held := take(t, a.Locker, "job", redlock.Fair())
		var line []*waiter
		for place := range 4 {
			line = append(line, s.enqueue(place+1, b, redlock.Fair()))
		}
		b.awaitListening(t)
		line[0].giveUp()
		line[2].giveUp()
		s.awaitQueue(2)
		wantServedInOrder(t, held, line[1], line[3])
	})
}

func TestFairCallerNeverPassesAWaiter(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		a, slow := s.start(), s.start()
		held := take(t, a.Locker, "job", redlock.Fair())
		first := s.enqueue(1, slow, redlock.Fair())
		slow.freeze()
		unlock(t, held)

		_, err := a.TryLock(t.Context(), "job", redlock.Fair())
		wantError(t, err, redlock.ErrHeld, "earlier waiter")
		second := s.enqueue(2, a, redlock.Fair())
		time.Sleep(4 * overtakeAfter)
		second.wantWaiting()

		// A plain caller may use the idle lock, but costs the fair ones no place.
		unlock(t, take(t, s.start().Locker, "job"))
		second.wantWaiting()
		slow.reconnect()
		wantServedInOrder(t, first.granted(oneSleep), second)
	})
}

func TestFairPlaceOutlastsItsTTL(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		held := take(t, s.start().Locker, "job")
		first := s.enqueue(1, s.start(), redlock.Fair(), redlock.TTL(shortLease))
		second := s.enqueue(2, s.start(), redlock.Fair())
		time.Sleep(shortLease * 6 / 5)
		s.awaitQueue(2)
		wantServedInOrder(t, held, first, second)
	})
}

func TestDeadFairWaitersExpireTogether(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		a, dead, b := s.start(), s.start(), s.start()
		held := take(t, a.Locker, "job")
		for range 20 {
			s.begin(dead, lockOf("job"), redlock.Fair(), redlock.TTL(shortLease))
		}
		s.awaitQueue(20)
		dead.cutOff()
		// Where the dead outlast its wait, the queue's keys stay for its TTL.
		w := s.begin(b, lockOf("job"), redlock.Fair(), redlock.TTL(2*shortLease))
		unlock(t, held)
		unlock(t, w.granted(shortLease+atOnce))
		s.awaitKeys()
	})
}

func TestFairHandOverDisturbsOnlyTheNext(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		a, next, rest := s.start(), s.start(), s.start()
		held := take(t, a.Locker, "job")
		w := s.enqueue(1, next, redlock.Fair())
		behind := s.size(20, 1000)
		for range behind {
			s.begin(rest, lockOf("job"), redlock.Fair())
		}
		s.awaitQueue(1 + behind)
		next.awaitListening(t)
		rest.awaitListening(t)
		unlock(t, held)
		w.granted(atOnce)
		s.awaitQueue(behind)
		// A node on which the next had not yet stored its lock may hint one more.
		if _, hints, _ := rest.traffic(); hints > int64(len(s.addrs)) {
			t.Errorf("%d hints went to those further back", hints)
		}
	})
}

func TestLateCleanUpDoesNotPutAWaiterBack(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		a, b := s.start(), s.start()
		held := take(t, a.Locker, "job")
		w := s.enqueue(1, b, redlock.Fair())
		b.awaitListening(t)
		w.wantWaiting()

		// Its attempt runs unheard, and taking it back fails too.
		before := b.requests()
		for _, tap := range b.taps {
			tap.loseReplies.Store(true)
		}
		unlock(t, held)
		eventually(t, "it has tried and taken that back", func() bool { return b.requests() >= before+int64(2*len(b.taps)) })
		mend(b)
		unlock(t, w.granted(onePoll))

		time.Sleep(2 * onePoll) // the failed clean-up is repeated meanwhile
		s.awaitKeys()
	})
}
