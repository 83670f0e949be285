package drift

import (
	"fmt"
	"math"
	"time"

	"github.com/jonboulle/clockwork"
)

// Skewed returns a clock for simulations that starts offset away from base and
// runs rate times as fast: at 1.01 it gains a second in 100. Its timers wait
// by its own reckoning; the times sent on their channels are those of base. It
// panics unless rate is above 0.
func Skewed(base clockwork.Clock, offset time.Duration, rate float64) clockwork.Clock {
	if !(rate > 0) {
		panic(fmt.Sprintf("drift: clock rate %v, want above 0", rate))
	}
	return &skewed{base: base, origin: base.Now(), offset: offset, rate: rate}
}

type skewed struct {
	base   clockwork.Clock
	origin time.Time
	offset time.Duration
	rate   float64
}

func (s *skewed) Now() time.Time {
	run := time.Duration(math.Ceil(float64(s.base.Since(s.origin)) * s.rate))
	return s.origin.Add(s.offset + run)
}

// onBase rounds up, so that a wait is never cut to nothing.
func (s *skewed) onBase(d time.Duration) time.Duration {
	return time.Duration(math.Ceil(float64(d) / s.rate))
}

func (s *skewed) Since(t time.Time) time.Duration        { return s.Now().Sub(t) }
func (s *skewed) Until(t time.Time) time.Duration        { return t.Sub(s.Now()) }
func (s *skewed) Sleep(d time.Duration)                  { s.base.Sleep(s.onBase(d)) }
func (s *skewed) After(d time.Duration) <-chan time.Time { return s.base.After(s.onBase(d)) }

func (s *skewed) NewTimer(d time.Duration) clockwork.Timer {
	return skewedTimer{s.base.NewTimer(s.onBase(d)), s}
}

func (s *skewed) AfterFunc(d time.Duration, f func()) clockwork.Timer {
	return skewedTimer{s.base.AfterFunc(s.onBase(d), f), s}
}

func (s *skewed) NewTicker(d time.Duration) clockwork.Ticker {
	return skewedTicker{s.base.NewTicker(s.onBase(d)), s}
}

type skewedTimer struct {
	clockwork.Timer
	clock *skewed
}

func (t skewedTimer) Reset(d time.Duration) bool { return t.Timer.Reset(t.clock.onBase(d)) }

type skewedTicker struct {
	clockwork.Ticker
	clock *skewed
}

func (t skewedTicker) Reset(d time.Duration) { t.Ticker.Reset(t.clock.onBase(d)) }
