// Package load drives any lock with many callers and measures it: throughput,
// latency, errors, and holders that overlap. "redlock bench" and the comparison
// with other libraries both use it, so their figures mean the same.
package load

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	// MaxCallers is the most callers that a Workload may have.
	MaxCallers = 100_000
	// MaxRate is the highest Rate that a Workload may ask for.
	MaxRate = 10_000_000

	defaultGrace = 5 * time.Second
)

// Held is a lock that a caller has taken.
type Held interface {
	Unlock(ctx context.Context) error
}

// UnlockFunc makes a Held of a function.
type UnlockFunc func(ctx context.Context) error

// Unlock calls f.
func (f UnlockFunc) Unlock(ctx context.Context) error { return f(ctx) }

// Lock takes the lock name on behalf of one caller, numbered from zero, and
// waits for it if need be. It must return soon after ctx ends.
type Lock func(ctx context.Context, caller int, name string) (Held, error)

// Workload says how callers use a lock. Each one repeats a cycle: lock, hold,
// unlock, think.
type Workload struct {
	Callers     int
	Hold, Think time.Duration

	// OneName makes all callers want the same name. Otherwise every cycle has a
	// name of its own, and holders cannot overlap.
	OneName bool
	// Permits is how many callers may hold the one name at once; zero means one.
	Permits int
	// Readers is how many of the callers, the lowest numbered, may share the one
	// name with each other.
	Readers int

	// Rate, if not zero, starts that many cycles a second on a fixed schedule.
	// A cycle's wait for a free caller then counts as acquire latency.
	Rate float64

	// Warmup precedes the measured Duration. Its errors and overlaps count.
	Warmup, Duration time.Duration
	// Grace is how long cycles may go on after Duration; zero means five seconds.
	Grace time.Duration
}

// Validate says what is wrong with the workload, if anything.
func (w Workload) Validate() error {
	switch {
	case w.Callers < 1 || w.Callers > MaxCallers:
		return fmt.Errorf("callers must be from 1 to %d, not %d", MaxCallers, w.Callers)
	case w.Duration <= 0:
		return fmt.Errorf("the duration must be above zero, not %v", w.Duration)
	case !(w.Rate >= 0 && w.Rate <= MaxRate):
		return fmt.Errorf("the rate must be from 0 to %d a second, not %v", MaxRate, w.Rate)
	case min(w.Hold, w.Think, w.Warmup, w.Grace) < 0:
		return errors.New("hold, think, warm-up and grace times cannot be negative")
	}
	return nil
}

// Result is what one run measured.
type Result struct {
	// Cycles counts the cycles that ended within the measured time, and
	// Throughput is that count per second.
	Cycles     int
	Throughput float64
	// Acquire and Release also cover the cycles that ended in the grace period,
	// since leaving those out would hide the longest waits.
	Acquire, Release Latency
	// FewestCycles is the Cycles of the least served caller; zero is starvation.
	FewestCycles int

	// Errors counts failed locks and unlocks.
	Errors     int
	FirstError error
	// Unserved counts cycles that had no lock yet when the grace period ended.
	Unserved int
	// Overlaps counts the times a caller got a lock that it should not have.
	Overlaps int
}
