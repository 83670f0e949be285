//go:build unix

package main

import (
	"slices"
	"time"
)

// Hold is a stretch of time in which a client had been told that it held a lock.
// All processes are on one machine, so their clocks compare.
type Hold struct {
	Job      int
	From, To time.Time
	// Refused is set if the store turned its token down before To.
	Refused bool
}

// overlaps returns the holds that began while their lock had no room for them.
func overlaps(holds []Hold) (excess []Hold) {
	slices.SortFunc(holds, func(a, b Hold) int { return a.From.Compare(b.From) })
	var open []Hold
	for _, h := range holds {
		if !h.To.After(h.From) {
			continue // it had run out before the client learnt of it
		}
		open = slices.DeleteFunc(open, func(other Hold) bool { return !other.To.After(h.From) })
		rivals := 0
		for _, other := range open {
			if compete(jobs[h.Job], jobs[other.Job]) {
				rivals++
			}
		}
		if rivals >= max(jobs[h.Job].permits, 1) {
			excess = append(excess, h)
		}
		open = append(open, h)
	}
	return excess
}

func compete(a, b job) bool {
	return (!a.shared || !b.shared) && slices.ContainsFunc(a.names, func(name string) bool { return slices.Contains(b.names, name) })
}
