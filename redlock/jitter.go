package redlock

import (
	"math/rand/v2"
	"sync"
	"time"
)

// jitter is a locker's source of chance, for all but the values of its locks.
type jitter struct {
	mu     sync.Mutex
	source rand.PCG
	permit uint64
}

func (j *jitter) next() uint64 {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.source.Uint64()
}

func (j *jitter) below(n int) int { return int(j.next() % uint64(n)) }

// upTo returns a pause above 0 and at most d.
func (j *jitter) upTo(d time.Duration) time.Duration { return time.Duration(j.next()%uint64(d)) + 1 }

// nextPermit counts on from a random start, so that callers of one locker try
// different permits first, and so, mostly, do different lockers.
func (j *jitter) nextPermit(permits int) int {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.permit == 0 {
		j.permit = j.source.Uint64() >> 1
	}
	j.permit++
	return int(j.permit%uint64(permits)) + 1
}
