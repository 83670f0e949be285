package job

import "time"

// schedule says when a job is asked to end and when it is killed, unless a renewal comes first.
type schedule struct {
	term, kill time.Time
}

// scheduleFor plans the end of a job whose lease is valid until the given time. A healthy lease never has less than
// about two thirds of its TTL left, so the last fifth is reached only after renewals have failed for a long while.
func scheduleFor(until time.Time, ttl time.Duration) schedule {
	return schedule{
		term: until.Add(-ttl / 5),
		kill: until.Add(-min(ttl/10, time.Second)),
	}
}

// startingAt brings the schedule forward so that it begins no later than now. It never postpones the kill.
func (s schedule) startingAt(now time.Time) schedule {
	if early := s.term.Sub(now); early > 0 {
		return schedule{term: now, kill: s.kill.Add(-early)}
	}
	return s
}

// renewalPoll is how often a lease is checked for a new end of validity.
func renewalPoll(ttl time.Duration) time.Duration {
	return max(ttl/50, time.Millisecond)
}
