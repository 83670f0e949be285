package redlock_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/quorumlock/quorumlock/redlock"
)

// pairing is one way to hold "job", and a call that it must keep waiting.
type pairing struct {
	name          string
	holder, rival lockCall
	keys          []string // that the holder has
}

var pairings = []pairing{
	{"plain", lockOf("job"), lockOf("job", redlock.Shared()), []string{"job"}},
	{"reentrant", outlivingItsOuterLock(), lockOf("job", redlock.Reentrant()), []string{"job"}},
	{"shared", lockOf("job", redlock.Shared()), lockOf("job"), []string{"job"}},
	{"downgraded", outlivingItsOuterLock(redlock.Shared()), lockOf("job"), []string{"job"}},
	{"fair", lockOf("job", redlock.Fair()), lockOf("job", redlock.Fair()), []string{"job"}},
	{"permit", lockOf("job", redlock.Permits(1)), lockOf("job", redlock.Permits(1)), []string{"job"}},
	{"all", lockAllOf("job", "log"), lockAllOf("log", "job"), []string{"job", "log"}},
}

// outlivingItsOuterLock joins a plain lock, which it then unlocks.
func outlivingItsOuterLock(kind ...redlock.LockOption) lockCall {
	return func(ctx context.Context, locker *redlock.Locker, opts ...redlock.LockOption) (*redlock.Lock, error) {
		outer, err := locker.Lock(ctx, "job", opts...)
		if err != nil {
			return nil, err
		}
		inner, err := locker.Lock(outer.Context(), "job", append(kind, redlock.Reentrant())...)
		return inner, errors.Join(err, outer.Unlock(ctx))
	}
}

func forEveryKind(t *testing.T, test func(*testing.T, *stage, pairing)) {
	t.Parallel()
	var runs sync.WaitGroup
	for _, kind := range pairings {
		runs.Go(func() {
			t.Run(kind.name, func(t *testing.T) {
				runStages(t, 3, func(t *testing.T, s *stage) { test(t, s, kind) })
			})
		})
	}
	runs.Wait()
}

func (p pairing) wantRivalRefused(t *testing.T, rival *process, reason error) {
	t.Helper()
	_, err := p.rival(t.Context(), rival.Locker, redlock.Wait(0))
	wantError(t, err, reason)
}

func TestEveryKindWakesItsWaiterAndLeavesNothing(t *testing.T) {
	forEveryKind(t, func(t *testing.T, s *stage, kind pairing) {
		a, b := s.start(), s.start()
		held := s.begin(a, kind.holder).granted(patience)
		token := fenceOf(t, held)
		s.awaitKeys(kind.keys...)
		for _, client := range s.clients {
			if client.SetNX(t.Context(), "job", "foreign", time.Minute).Val() {
				t.Fatal("a plain SET NX took the key")
			}
		}

		quitter := s.begin(b, kind.rival)
		s.awaitQueue(1)
		quitter.giveUp()
		s.awaitKeys(kind.keys...)

		w := s.begin(b, kind.rival)
		s.awaitQueue(1)
		b.awaitListening(t)
		w.wantWaiting()
		unlock(t, held)
		next := w.granted(atOnce)
		wantError(t, held.Context().Err(), context.Canceled)
		wantRising(t, token, fenceOf(t, next))
		unlock(t, next)
		s.awaitKeys()
	})
}

func TestEveryKindIsRenewedAndSignalsItsLoss(t *testing.T) {
	forEveryKind(t, func(t *testing.T, s *stage, kind pairing) {
		const lease = 2 * shortLease // so many servers run at once that renewals can be late
		a, b := s.start(), s.start()
		held := s.begin(a, kind.holder, redlock.TTL(lease)).granted(patience)
		w := s.begin(b, kind.rival)
		time.Sleep(lease + lease/10)
		wantHeld(t, held)
		w.wantWaiting()

		a.cutOff()
		next := w.granted(lease + atOnce)
		if !w.at.After(held.Until()) {
			t.Errorf("the rival got in %v before the end of validity", held.Until().Sub(w.at))
		}
		s.wantLostWithin(held, 0)
		unlock(t, next)
		s.awaitKeys()
	})
}

func TestEveryKindWaitsForNodesThatForgotIt(t *testing.T) {
	forEveryKind(t, func(t *testing.T, s *stage, kind pairing) {
		// The second holder of textbook RedLock: a bare majority loses a node's
		// data, and that node joins the one which never had the lock.
		a, b := s.start().cutOff(2), s.start().cutOff(0)
		held := s.begin(a, kind.holder).granted(patience)
		a.cutOff()
		s.wipe(1)
		kind.wantRivalRefused(t, b, redlock.ErrNoQuorum)
		wantHeld(t, held)
		if s.bubble == nil {
			return // the rest takes MaxTTL
		}
		time.Sleep(time.Until(held.Until()))
		kind.wantRivalRefused(t, b, redlock.ErrNoQuorum)
		s.begin(b, kind.rival).granted(time.Second)
	})
}

func TestEveryKindIsPutBackOnARestartedNode(t *testing.T) {
	forEveryKind(t, func(t *testing.T, s *stage, kind pairing) {
		held := s.begin(s.start(), kind.holder).granted(patience)
		s.awaitKeys(kind.keys...)
		s.wipe(1)
		must(t, held.Extend(t.Context()))
		s.awaitKeys(kind.keys...)
		eventually(t, "the key has the same type on both nodes", func() bool {
			return s.clients[1].Type(t.Context(), "job").Val() == s.clients[0].Type(t.Context(), "job").Val()
		})
		unlock(t, held)
		s.awaitKeys()
	})
}

func TestEveryKindCanBeForcedOpen(t *testing.T) {
	forEveryKind(t, func(t *testing.T, s *stage, kind pairing) {
		a, b, operator := s.start(), s.start(), s.start()
		held := s.begin(a, kind.holder).granted(patience)
		token := fenceOf(t, held)
		w := s.begin(b, kind.rival)
		s.awaitQueue(1)
		b.awaitListening(t)
		for _, name := range kind.keys {
			must(t, operator.ForceUnlock(t.Context(), name))
		}
		next := w.granted(atOnce)
		wantRising(t, token, fenceOf(t, next))
		wantError(t, held.Extend(t.Context()), redlock.ErrLost)
		wantError(t, held.Unlock(t.Context()), redlock.ErrLost)
		must(t, next.Extend(t.Context()))
	})
}
