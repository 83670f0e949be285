package redlock_test

import (
	"fmt"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/quorumlock/quorumlock/redlock"
)

// cycle locks, extends and unlocks a free name.
func cycle(t *testing.T, locker *redlock.Locker, name string) {
	t.Helper()
	lock, err := locker.TryLock(t.Context(), name)
	must(t, err)
	must(t, lock.Extend(t.Context()))
	must(t, lock.Unlock(t.Context()))
}

func TestSilentOrSlowMinorityCostsNoLatency(t *testing.T) {
	const trip = 10 * time.Millisecond
	for name, spoil := range map[string]func(*wire){
		"silent": func(w *wire) { sever(true, w) },
		"slow":   func(w *wire) { delayReplies(400*time.Millisecond, w) },
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, 3, func(t *testing.T, b *bubble) {
				locker, wires := b.wired()
				cycle(t, locker, "job")
				synctest.Wait()
				delayReplies(trip, wires...)
				spoil(wires[0])
				for round := range 50 {
					start := time.Now()
					cycle(t, locker, "job")
					if took := time.Since(start); took != 3*trip {
						t.Fatalf("round %d took %v, want three round trips of %v", round, took, trip)
					}
				}
			})
		})
	}
}

// Not parallel, as it counts the goroutines of the process.
func TestSilentNodeCostsBoundedResources(t *testing.T) {
	f := realFleet(t, 3).admit()
	links, addrs := f.links()
	links[0].BlackHole()
	locker, idle := dial(t, []string{addrs[0], f.addrs[1], f.addrs[2]}, redlock.WithNodeTimeout(500*time.Millisecond)), runtime.NumGoroutine()

	// It goes on through several node timeouts.
	for round, start := 0, time.Now(); round < 200 || time.Since(start) < 1200*time.Millisecond; round++ {
		cycle(t, locker, fmt.Sprint("job", round))
		if goroutines, sockets := runtime.NumGoroutine()-idle, links[0].Connections(); goroutines > 50 || sockets > 5 {
			t.Fatalf("round %d has %d more goroutines and %d sockets to the silent node", round, goroutines, sockets)
		}
	}

	links[0].Heal()
	take(t, locker, "last")
	f.awaitKeys("last")
	if sets := f.clients[0].InfoMap(t.Context(), "commandstats").Item("Commandstats", "cmdstat_set"); !fewCalls(sets, 10) {
		t.Errorf("the node was sent a backlog of acquires: %s", sets)
	}
}

func fewCalls(commandStats string, most int) bool {
	var calls int
	_, err := fmt.Sscanf(commandStats, "calls=%d", &calls)
	return err == nil && calls <= most
}

func TestNodeThatIsDownAtFirstIsUsedLater(t *testing.T) {
	onBoth(t, 3, func(t *testing.T, f *fleet) {
		links, addrs := f.links()
		links[0].Refuse()
		locker := dial(t, addrs)
		for range 12 {
			cycle(t, locker, "job")
		}

		links[1].Refuse()
		_, err := locker.TryLock(t.Context(), "job")
		wantError(t, err, redlock.ErrNoQuorum, "2 of 3", addrs[0], addrs[1])

		links[0].Heal()
		cycle(t, locker, "job")
	})
}

func TestDeadNodeVotesAgainAfterItsWait(t *testing.T) {
	onBoth(t, 3, func(t *testing.T, f *fleet) {
		f.kill(0)
		locker := f.locker(redlock.WithMaxTTL(time.Second))
		for range 12 {
			cycle(t, locker, "job")
		}
		f.restart(0)
		f.kill(1)
		take(t, locker, "job")
	})
}

func TestRefusalsByTwoNodesAreNoQuorum(t *testing.T) {
	refusals := []string{
		"READONLY You can't write against a read only replica.",
		"NOAUTH Authentication required.",
		"LOADING Redis is loading the dataset in memory",
		"OOM command not allowed when used memory > 'maxmemory'.",
	}
	for i, first := range refusals {
		t.Run(first[:3], func(t *testing.T) {
			t.Parallel()
			f, second := embeddedFleet(t, 3).admit(), refusals[(i+1)%len(refusals)]
			f.embedded[0].Emulation().SetError(first)
			f.embedded[1].Emulation().SetError(second)

			locker := f.locker()
			_, err := locker.TryLock(t.Context(), "job")
			wantError(t, err, redlock.ErrNoQuorum, f.addrs[0], first, f.addrs[1], second)
			wantOnly(t, err, redlock.ErrNoQuorum)
			must(t, locker.Close())
			if keys := f.keys(2); len(keys) > 0 {
				t.Errorf("the third node keeps %q", keys)
			}
		})
	}
}

func TestLostRepliesCostNoTTL(t *testing.T) {
	onBoth(t, 3, func(t *testing.T, f *fleet) {
		locker, links := f.linked()
		settle := func() {
			_, err := locker.Inspect(t.Context(), "job")
			must(t, err)
		}
		dropReplies := func() {
			settle()
			for _, l := range links {
				l.DropNextReply()
			}
		}
		dropReplies()
		lock, err := locker.TryLock(t.Context(), "job")
		must(t, err)
		dropReplies()
		must(t, lock.Extend(t.Context()))
		dropReplies()
		_, err = lock.Fence(t.Context())
		must(t, err)
		dropReplies()
		must(t, lock.Unlock(t.Context()))
		f.awaitKeys()
	})
}
