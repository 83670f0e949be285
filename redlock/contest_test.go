package redlock_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/quorumlock/quorumlock/redlock"
	"github.com/quorumlock/quorumlock/redlock/redlocktest/realnode"
)

// contest has lockers take one name in turn until the test ends. It fails the
// test if two hold it at once, or if their fencing tokens do not rise.
type contest struct {
	t *testing.T

	mu     sync.Mutex
	holder *redlock.Lock
	token  int64
	turns  []int   // of each locker
	errs   []error // the last of each locker
}

func startContest(t *testing.T, name string, lockers ...*redlock.Locker) *contest {
	c := &contest{t: t, turns: make([]int, len(lockers)), errs: make([]error, len(lockers))}
	var players sync.WaitGroup
	t.Cleanup(players.Wait)
	for player, locker := range lockers {
		players.Go(func() {
			for t.Context().Err() == nil {
				lock, err := locker.Lock(t.Context(), name, redlock.Wait(time.Second))
				if err == nil {
					c.enter(player, lock)
					time.Sleep(20 * time.Millisecond)
					_ = lock.Unlock(t.Context())
				} else if !errors.Is(err, context.DeadlineExceeded) && t.Context().Err() == nil {
					t.Errorf("locker %d gave up waiting: %v", player, err)
					return
				}
				c.mu.Lock()
				c.errs[player] = err
				c.mu.Unlock()
			}
		})
	}
	c.awaitProgress()
	return c
}

func (c *contest) enter(player int, lock *redlock.Lock) {
	token, err := lock.Fence(c.t.Context())
	c.mu.Lock()
	defer c.mu.Unlock()
	earlierHeld := c.holder != nil && c.holder.Held()
	if !lock.Held() {
		return
	}
	if earlierHeld {
		c.t.Errorf("locker %d got a lock that is still held", player)
	}
	c.holder = lock
	if err == nil {
		if token <= c.token {
			c.t.Errorf("locker %d got the token %d after %d", player, token, c.token)
		}
		c.token = token
		c.turns[player]++
	}
}

// awaitProgress waits until each locker has had two more turns.
func (c *contest) awaitProgress() {
	c.t.Helper()
	c.mu.Lock()
	clear(c.turns)
	c.mu.Unlock()
	progressed := within(2*patience, func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		return slices.Min(c.turns) >= 2
	})
	c.mu.Lock()
	defer c.mu.Unlock()
	if !progressed {
		c.t.Fatalf("the lockers had %v turns, and last got %v", c.turns, c.errs)
	}
}

// failoverTTL is the MaxTTL of tests that wait out a failover.
const failoverTTL = 3 * time.Second

// checkFailover has master grant name without passing that on, and calls failOver.
// The promoted replica must then grant nothing until the lease is over. The two
// lockers have master's group as their only vote.
func checkFailover(t *testing.T, master, replica *realnode.Node, name string, failOver func(), lockers ...*redlock.Locker) {
	t.Helper()
	ctx := t.Context()
	contest := startContest(t, name+":contested", lockers...)

	must(t, replica.CatchUp(master))
	must(t, replica.Client().ConfigSet(ctx, "masterauth", "wrong").Err())
	must(t, master.Client().ClientKillByFilter(ctx, "TYPE", "replica").Err())
	lock := take(t, lockers[0], name)
	token, err := lock.Fence(ctx)
	must(t, err)
	failed := time.Now()
	failOver()
	if keys := replica.Client().Keys(ctx, "*"+name); keys.Err() != nil || len(keys.Val()) > 0 {
		t.Fatalf("the replica did not lag: %v", keys)
	}

	next, err := lockers[1].Lock(ctx, name, redlock.Wait(2*patience))
	must(t, err)
	if waited := time.Since(failed); waited < failoverTTL || lock.Held() {
		t.Errorf("the lock was granted again after %v, and the first holder's Held is %v", waited, lock.Held())
	}
	nextToken, err := next.Fence(ctx)
	must(t, err)
	wantRising(t, token, nextToken)
	contest.awaitProgress()
}
