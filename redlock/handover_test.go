package redlock_test

import (
	"context"
	"testing"
	"time"

	"github.com/quorumlock/quorumlock/redlock"
)

func detach(t *testing.T, lock *redlock.Lock) string {
	t.Helper()
	token, err := lock.Detach()
	must(t, err)
	return token
}

func resumeWith(token string) lockCall {
	return func(ctx context.Context, locker *redlock.Locker, opts ...redlock.LockOption) (*redlock.Lock, error) {
		return locker.Resume(ctx, token, opts...)
	}
}

func TestDetachedLockPassesToAnotherProcess(t *testing.T) {
	forEveryKind(t, func(t *testing.T, s *stage, kind pairing) {
		a, b, rival := s.start(), s.start(), s.start()
		held := s.begin(a, kind.holder, redlock.Label("upload")).granted(patience)
		if len(kind.keys) > 1 {
			_, err := held.Detach()
			wantError(t, err, redlock.ErrInvalid, "one name")
			must(t, held.Extend(t.Context()))
			return
		}
		fence, before := fenceOf(t, held), statusOf(t, a, "job").Holders[0]
		token := detach(t, held)
		wantError(t, held.Context().Err(), context.Canceled)
		wantError(t, held.Extend(t.Context()), redlock.ErrLost)
		unlock(t, held) // does nothing
		must(t, a.Close())
		kind.wantRivalRefused(t, rival, redlock.ErrHeld)

		resumed := s.begin(b, resumeWith(" "+token+"\r\n")).granted(patience)
		wantRising(t, fence, fenceOf(t, resumed))
		must(t, resumed.Extend(t.Context()))
		if after := statusOf(t, b, "job").Holders; len(after) != 1 || after[0].ID == before.ID ||
			after[0].Kind != before.Kind || after[0].Label != "upload" || after[0].Permit != before.Permit {
			t.Errorf("%+v was resumed as %+v", before, after)
		}
		_, err := rival.Resume(t.Context(), token)
		wantError(t, err, redlock.ErrLost, "has been used")
		kind.wantRivalRefused(t, rival, redlock.ErrHeld)
		unlock(t, resumed)
		s.awaitKeys()
	})
}

func TestDetachStopsRenewalAndResumeStartsIt(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		const lease = 2 * shortLease
		a, b := s.start(redlock.WithTTL(lease)), s.start(redlock.WithTTL(lease))
		forgotten := detach(t, take(t, a.Locker, "forgotten"))
		resumed, err := b.Resume(t.Context(), detach(t, take(t, a.Locker, "job")))
		must(t, err)
		time.Sleep(lease + lease/10)
		s.awaitKeys("job")
		wantHeld(t, resumed)

		_, err = b.Resume(t.Context(), forgotten)
		wantError(t, err, redlock.ErrLost, "expired")
		next := take(t, a.Locker, "forgotten")
		_, err = b.Resume(t.Context(), forgotten)
		wantError(t, err, redlock.ErrLost, "expired")
		must(t, next.Extend(t.Context()))
	})
}

func TestTokenWorksOnceAmongRacingProcesses(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		a := s.start()
		racers := []*process{s.start().cutOff(0), s.start().cutOff(2), s.start()}
		for _, name := range jobNames(s.size(2, 10)) {
			token := detach(t, take(t, a.Locker, name, redlock.Shared()))
			var calls []*waiter
			for _, p := range racers {
				calls = append(calls, s.begin(p, resumeWith(token)))
			}
			won := 0
			for _, call := range calls {
				if _, err := call.result(patience); err == nil {
					won++
				} else {
					wantError(t, err, redlock.ErrLost)
				}
			}
			if won > 1 {
				t.Fatalf("%d processes resumed with one token", won)
			}
		}
	})
}

func TestResumeRefusesBadTokensAndKeepsTheLock(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		a := s.start()
		token := detach(t, take(t, a.Locker, "job"))
		for _, bad := range []string{"", "job", token[:len(token)/2], token[1:]} {
			_, err := a.Resume(t.Context(), bad)
			wantError(t, err, redlock.ErrInvalid, "token")
		}
		for _, opt := range []redlock.LockOption{redlock.Shared(), redlock.Permits(2), redlock.Wait(time.Second), redlock.TTL(time.Hour)} {
			_, err := a.Resume(t.Context(), token, opt)
			wantError(t, err, redlock.ErrInvalid)
		}
		_, err := a.cutOff().Resume(t.Context(), token)
		wantError(t, err, redlock.ErrNoQuorum)
		a.reconnect()

		// None of that reached a node, so the token is still good.
		_, err = a.Resume(t.Context(), token, redlock.Label("new"))
		must(t, err)
		wantHolders(t, statusOf(t, a, "job").Holders, "exclusive new 0/0")
	})
}

func TestDetachNeedsALockOfItsOwn(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		a := s.start()
		outer := take(t, a.Locker, "job")
		inner := join(t, a, outer, "job")
		for _, lock := range []*redlock.Lock{outer, inner} {
			_, err := lock.Detach()
			wantError(t, err, redlock.ErrInvalid, "re-entrant")
		}
		unlock(t, inner)
		token := detach(t, outer)
		for _, lock := range []*redlock.Lock{outer, inner} {
			_, err := lock.Detach()
			wantError(t, err, redlock.ErrLost)
		}

		must(t, a.ForceUnlock(t.Context(), "job"))
		_, err := a.Resume(t.Context(), token)
		wantError(t, err, redlock.ErrLost)
	})
}
