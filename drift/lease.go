// Package drift works out for how long a lease can be trusted when the clocks
// of a client and its nodes run at slightly different rates:
//
//	validity = TTL - elapsed - allowance
//
// It does no I/O and reads time only from the clock it is given.
package drift

import (
	"math"
	"time"

	"github.com/jonboulle/clockwork"
)

// rounding covers nodes that keep expiry times in whole milliseconds.
const rounding = 2 * time.Millisecond

// Allowance returns the part of ttl that is given up to clocks whose rates
// differ by the fraction factor.
func Allowance(ttl time.Duration, factor float64) time.Duration {
	return time.Duration(math.Ceil(float64(ttl)*factor)) + rounding
}

// Lease is the time for which keys written after its start are sure to last.
// The zero Lease is over.
type Lease struct {
	start    time.Time
	validity time.Duration
}

// Begin starts a lease now. Call it before any request is sent, so that no
// node can have started its TTL earlier.
func Begin(clock clockwork.Clock, ttl time.Duration, factor float64) Lease {
	return Lease{start: clock.Now(), validity: ttl - Allowance(ttl, factor)}
}

// Start returns when the lease began.
func (l Lease) Start() time.Time { return l.start }

// Until returns the end of validity.
func (l Lease) Until() time.Time { return l.start.Add(l.validity) }

// Elapsed returns the lease's age at now. The monotonic clock stops while a
// machine is suspended and the wall clock can be set back, so the larger of
// the two counts.
func (l Lease) Elapsed(now time.Time) time.Duration {
	return max(now.Sub(l.start), now.Round(0).Sub(l.start.Round(0)))
}

// Left returns the validity that remains at now, which is 0 once it is over.
func (l Lease) Left(now time.Time) time.Duration {
	if elapsed := l.Elapsed(now); elapsed < l.validity {
		return l.validity - elapsed
	}
	return 0
}
