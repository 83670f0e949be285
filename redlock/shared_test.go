package redlock_test

import (
	"testing"
	"time"

	"github.com/quorumlock/quorumlock/redlock"
)

func TestWriterWaitsForTheLastReader(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		a, b, c := s.start(), s.start(), s.start()
		var readers []*redlock.Lock
		for _, p := range []*process{a, a, b} {
			readers = append(readers, take(t, p.Locker, "job", redlock.Shared()))
		}
		wantRefused(t, a.Locker, "job")
		wantRefused(t, c.Locker, "job", redlock.Permits(5))
		w := s.enqueue(1, c)
		c.awaitListening(t)
		for _, reader := range readers {
			w.wantWaiting()
			unlock(t, reader)
		}
		w.granted(atOnce)
		wantRefused(t, a.Locker, "job", redlock.Shared())
	})
}

func TestReleaseLetsAllWaitingReadersIn(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		a, b, c := s.start(), s.start(), s.start()
		writer := take(t, a.Locker, "job")
		var waiters []*waiter
		for i := range s.size(12, 200) {
			waiters = append(waiters, s.begin([]*process{b, c}[i%2], lockOf("job"), redlock.Shared()))
		}
		s.awaitQueue(len(waiters))
		b.awaitListening(t)
		c.awaitListening(t)
		s.settle()
		unlock(t, writer)
		for _, w := range waiters {
			w.granted(atOnce)
		}
	})
}

func TestDeadReaderDoesNotRideOnAnothersRenewals(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		dead, alive, c := s.start(), s.start(), s.start()
		take(t, dead.Locker, "job", redlock.Shared(), redlock.TTL(shortLease))
		reader := take(t, alive.Locker, "job", redlock.Shared())
		dead.cutOff()
		w := s.enqueue(1, c)
		for range 3 {
			time.Sleep(shortLease * 2 / 5)
			must(t, reader.Extend(t.Context()))
		}
		w.wantWaiting()
		unlock(t, reader)
		w.granted(atOnce)
	})
}

func TestShortReaderDoesNotCutALongOnesLease(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		a, b := s.start(), s.start()
		long := take(t, a.Locker, "job", redlock.Shared())
		short := take(t, b.Locker, "job", redlock.Shared(), redlock.TTL(shortLease), redlock.NoRenew())
		s.wantLostWithin(short, shortLease)
		time.Sleep(shortLease / 5)
		wantRefused(t, b.Locker, "job")
		unlock(t, long)
		s.awaitKeys()
	})
}

func TestWaitingWriterHoldsBackOnlyNewReaders(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		a, b, c := s.start(), s.start(), s.start()
		present := take(t, a.Locker, "job", redlock.Shared())
		s.awaitKeys("job")
		writer := s.enqueue(1, b)
		wantRefused(t, c.Locker, "job", redlock.Shared())
		late := s.enqueue(2, c, redlock.Shared())
		b.awaitListening(t)
		c.awaitListening(t)
		late.wantWaiting()

		// The present reader can still re-enter, renew, and repair.
		unlock(t, join(t, a, present, "job", redlock.Shared()))
		must(t, s.clients[0].Del(t.Context(), "job").Err())
		eventually(t, "the reader is back on the node", func() bool {
			must(t, present.Extend(t.Context()))
			return s.clients[0].Type(t.Context(), "job").Val() == "zset"
		})

		unlock(t, present)
		written := writer.granted(atOnce)
		late.wantWaiting()
		unlock(t, written)
		late.granted(atOnce)
	})
}

func TestReadersAndWritersTakeTurns(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		held := take(t, s.start().Locker, "job")
		var waiters []*waiter
		for place, kind := range []redlock.LockOption{redlock.Shared(), redlock.Fair(), redlock.Shared(), redlock.Fair()} {
			p := s.start()
			waiters = append(waiters, s.enqueue(place+1, p, kind))
			p.awaitListening(t)
		}
		for _, w := range waiters {
			w.wantWaiting()
			unlock(t, held)
			held = w.granted(atOnce)
		}
	})
}

func TestWriterThatGivesUpLetsReadersIn(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		a, b, c := s.start(), s.start(), s.start()
		take(t, a.Locker, "job", redlock.Shared())
		writer := s.enqueue(1, b)
		late := s.enqueue(2, c, redlock.Shared())
		c.awaitListening(t)
		late.wantWaiting()
		writer.giveUp()
		late.granted(atOnce)
	})
}

func TestDeadWriterHoldsBackReadersForOneTTL(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		a, dead, c := s.start(), s.start(), s.start()
		take(t, a.Locker, "job", redlock.Shared())
		s.enqueue(1, dead, redlock.TTL(shortLease))
		dead.cutOff()
		// Where the writer outlasts its wait, the queue's keys stay for its TTL.
		s.begin(c, lockOf("job"), redlock.Shared(), redlock.TTL(2*shortLease)).granted(shortLease + atOnce)
		s.awaitKeys("job")
	})
}

func TestDowngradeLetsReadersInButNoWriter(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		a, b, c := s.start(), s.start(), s.start()
		writer := take(t, a.Locker, "job")
		waitingReader := s.enqueue(1, b, redlock.Shared())
		waitingWriter := s.enqueue(2, c)
		b.awaitListening(t)
		c.awaitListening(t)

		reader := join(t, a, writer, "job", redlock.Shared())
		waitingReader.wantWaiting()
		unlock(t, writer)
		wantHeld(t, reader)
		unlock(t, waitingReader.granted(atOnce))
		waitingWriter.wantWaiting()
		unlock(t, reader)
		waitingWriter.granted(atOnce)
	})
}

func TestDowngradeThatMissesTheNodesIsMadeUpFor(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		a, b := s.start(), s.start()
		writer := take(t, a.Locker, "job")
		s.awaitKeys("job")
		reader := join(t, a, writer, "job", redlock.Shared())
		a.cutOff()
		unlock(t, writer)
		wantRefused(t, b.Locker, "job")
		wantRefused(t, b.Locker, "job", redlock.Shared())
		a.reconnect()
		must(t, reader.Extend(t.Context()))
		unlock(t, take(t, b.Locker, "job", redlock.Shared()), reader)
		s.awaitKeys()
	})
}

func TestDroppingTheReadLockKeepsTheWriteLock(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		a, b := s.start(), s.start()
		writer := take(t, a.Locker, "job")
		unlock(t, join(t, a, writer, "job", redlock.Shared()))
		must(t, writer.Extend(t.Context()))
		wantRefused(t, b.Locker, "job", redlock.Shared())
	})
}

func TestUpgradeFailsAtOnce(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		a := s.start()
		reader := take(t, a.Locker, "read", redlock.Shared())
		downgraded := s.begin(a, outlivingItsOuterLock(redlock.Shared())).granted(patience)
		for _, held := range []*redlock.Lock{reader, downgraded} {
			for _, opt := range []redlock.LockOption{redlock.Reentrant(), redlock.Fair()} {
				_, err := a.Lock(held.Context(), held.Name(), opt, redlock.Wait(patience))
				wantError(t, err, redlock.ErrHeld, "for reading")
			}
			wantHeld(t, held)
		}
	})
}
