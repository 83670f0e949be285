package drift_test

import (
	"testing"
	"time"

	"github.com/jonboulle/clockwork"
	"pgregory.net/rapid"

	"github.com/quorumlock/quorumlock/drift"
)

func TestSkewedTimersWaitByTheirOwnClock(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		base := clockwork.NewFakeClock()
		rate, offset := rapid.Float64Range(0.5, 2).Draw(t, "rate"), duration(t, "offset", -time.Hour, time.Hour)
		clock := drift.Skewed(base, offset, rate)
		start, wait := clock.Now(), duration(t, "wait", time.Millisecond, time.Hour)
		if got := start.Sub(base.Now()); got != offset {
			t.Fatalf("it starts %v away, want %v", got, offset)
		}
		reset, ticker := clock.NewTimer(3*wait), clock.NewTicker(wait)
		reset.Reset(wait)
		channels := []<-chan time.Time{clock.After(wait), clock.NewTimer(wait).Chan(), reset.Chan(), ticker.Chan()}

		base.Advance(time.Duration(float64(wait)/rate) - time.Microsecond)
		for i, c := range channels {
			if len(c) != 0 {
				t.Fatalf("timer %d fired after %v of %v", i, clock.Since(start), wait)
			}
		}
		base.Advance(2 * time.Microsecond)
		for i, c := range channels {
			if len(c) != 1 || clock.Since(start) < wait {
				t.Fatalf("timer %d had not fired after %v of %v", i, clock.Since(start), wait)
			}
		}
	})
}
