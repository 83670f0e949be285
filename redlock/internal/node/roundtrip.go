package node

import "time"

const roundTripWindow = 5 * time.Second

// roundTrip is the least latency of the last one to two windows. An average
// would mistake a busy machine for a long link.
type roundTrip struct {
	best, inWindow time.Duration
	windowStart    time.Time
}

func (r *roundTrip) note(latency time.Duration, now time.Time) time.Duration {
	switch {
	case r.windowStart.IsZero():
		r.best, r.inWindow, r.windowStart = latency, latency, now
	case now.Sub(r.windowStart) >= roundTripWindow:
		r.best, r.inWindow, r.windowStart = r.inWindow, latency, now
	}
	r.best, r.inWindow = min(r.best, latency), min(r.inWindow, latency)
	return r.best
}
