package precise_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/quorumlock/quorumlock/redlock/redlocktest/precise"
)

func TestWaitNeverEndsEarly(t *testing.T) {
	var sleepers sync.WaitGroup
	for i := range 500 {
		sleepers.Go(func() {
			d, start := time.Duration(i-1)*20*time.Microsecond, time.Now()
			precise.Wait(t.Context(), precise.Clock, d)
			if slept := time.Since(start); slept < d {
				t.Errorf("slept %v of %v", slept, d)
			}
		})
	}
	sleepers.Wait()
}

func TestWaitEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	start := time.Now()
	precise.Wait(ctx, precise.Clock, time.Minute)
	if slept := time.Since(start); slept > 30*time.Second {
		t.Errorf("slept %v", slept)
	}
}
