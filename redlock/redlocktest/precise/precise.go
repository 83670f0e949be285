// Package precise sleeps for short times accurately. On Linux a Go timer fires
// up to a millisecond late, which would turn a 7 ms link into an 8 ms one, and a
// lock held for 1 ms into one held for nearly 2.
package precise

import (
	"context"
	"time"

	"github.com/jonboulle/clockwork"
)

// lastStretch is the end of a wait, which is left to the clock's Sleep and so
// cannot be cancelled.
const lastStretch = 5 * time.Millisecond

// Clock is the real clock, with an accurate Sleep.
var Clock clockwork.Clock = accurateClock{clockwork.NewRealClock()}

type accurateClock struct{ clockwork.Clock }

// Wait sleeps on clock for d, or until a few milliseconds after ctx ends.
func Wait(ctx context.Context, clock clockwork.Clock, d time.Duration) {
	if d > lastStretch {
		due := clock.Now().Add(d)
		timer := clock.NewTimer(d - lastStretch)
		defer timer.Stop()
		select {
		case <-timer.Chan():
		case <-ctx.Done():
		}
		d = clock.Until(due)
	}
	if d > 0 && ctx.Err() == nil {
		clock.Sleep(d)
	}
}
