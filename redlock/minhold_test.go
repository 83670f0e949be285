package redlock_test

import (
	"context"
	"testing"
	"time"

	"github.com/quorumlock/quorumlock/redlock"
)

func TestCronJobOnThreeHostsRunsOnce(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		pace := time.Duration(s.size(1000, 50)) * time.Millisecond
		runs := 0
		for host := range 3 {
			p := s.start()
			err := p.Do(t.Context(), "job", func(context.Context) error {
				runs++
				time.Sleep(pace)
				return nil
			}, redlock.Wait(0), redlock.MinHold(10*time.Second))
			if host == 0 {
				must(t, err)
			} else {
				wantError(t, err, redlock.ErrHeld)
			}
			must(t, p.Close())
			time.Sleep(2 * pace)
		}
		if runs != 1 {
			t.Fatalf("the job ran %d times", runs)
		}
	})
}

func TestMinHoldEndsOnTimeAfterAnEarlyUnlock(t *testing.T) {
	forEveryKind(t, func(t *testing.T, s *stage, kind pairing) {
		const minHold = shortLease / 2
		a, b := s.start(), s.start()
		start := time.Now()
		held := s.begin(a, kind.holder, redlock.MinHold(minHold)).granted(patience)
		w := s.begin(b, kind.rival)
		s.awaitQueue(1)
		b.awaitListening(t)
		s.settle()
		unlock(t, held)
		wantError(t, held.Context().Err(), context.Canceled)
		unlock(t, w.granted(minHold+2*atOnce))
		if after := w.at.Sub(start); after < minHold {
			t.Errorf("the rival got in after %v", after)
		}
		s.awaitKeys()
	})
}

func TestMinHoldOutlastsADeadHoldersTTL(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		a, b := s.start(), s.start()
		start := time.Now()
		take(t, a.Locker, "job", redlock.TTL(shortLease/4), redlock.MinHold(shortLease))
		a.cutOff()
		w := s.begin(b, lockOf("job"))
		w.granted(shortLease + atOnce)
		if after := w.at.Sub(start); after < shortLease {
			t.Errorf("the rival got in after %v", after)
		}
	})
}

func TestMinHoldThatHasPassedDelaysNothing(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		a := s.start()
		held := take(t, a.Locker, "job", redlock.MinHold(atOnce))
		time.Sleep(atOnce)
		unlock(t, held)
		_, err := a.TryLock(t.Context(), "job")
		must(t, err)
	})
}
