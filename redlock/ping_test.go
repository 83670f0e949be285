package redlock_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/quorumlock/quorumlock/redlock"
)

func TestPingReturnsAtTheMajority(t *testing.T) {
	inBubble(t, 3, func(t *testing.T, b *bubble) {
		locker, wires := b.wired()
		must(t, locker.Ping(t.Context()))
		synctest.Wait()
		delayReplies(5*time.Millisecond, wires[0])
		delayReplies(20*time.Millisecond, wires[1])
		sever(true, wires[2])

		start := time.Now()
		must(t, locker.Ping(t.Context()))
		if took := time.Since(start); took != 20*time.Millisecond {
			t.Errorf("Ping took %v, want the second fastest node's 20ms", took)
		}

		sever(true, wires[1])
		start = time.Now()
		wantError(t, locker.Ping(t.Context()), redlock.ErrNoQuorum, "node1:6379", "node2:6379")
		if took := time.Since(start); took > time.Second {
			t.Errorf("Ping took %v to fail, with a node timeout of 500ms", took)
		}

		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		wantError(t, locker.Ping(ctx), context.DeadlineExceeded)
	})
}

func TestPingWritesNothing(t *testing.T) {
	t.Parallel()
	f := realFleet(t, 1)
	must(t, f.locker().Ping(t.Context()))
	f.wantUntouched()
}

// wantUntouched fails if any node has a key, even the library's own.
func (f *fleet) wantUntouched() {
	f.t.Helper()
	for node, client := range f.clients {
		if keys, err := client.Keys(f.t.Context(), "*").Result(); err != nil || len(keys) > 0 {
			f.t.Errorf("node %d has the keys %q (%v)", node, keys, err)
		}
	}
}
