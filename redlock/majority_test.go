package redlock_test

import (
	"errors"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/quorumlock/quorumlock/redlock"
)

// wantOnly fails unless target is the one error of the library's that err matches.
func wantOnly(t *testing.T, err, target error) {
	t.Helper()
	for _, other := range []error{redlock.ErrHeld, redlock.ErrNoQuorum, redlock.ErrLost, redlock.ErrClosed, redlock.ErrInvalid} {
		if errors.Is(err, other) != errors.Is(target, other) {
			t.Fatalf("got the error %v, want one that matches only %v", err, target)
		}
	}
}

func TestMajorityOfEverySize(t *testing.T) {
	for size := 1; size <= redlock.MaxNodes; size++ {
		t.Run(fmt.Sprint(size, " nodes"), func(t *testing.T) {
			inBubble(t, size, func(t *testing.T, b *bubble) {
				need := size/2 + 1
				first, wires := b.wired()
				sever(true, wires[need:]...)
				lock := take(t, first, "job")
				must(t, lock.Extend(t.Context()))

				// This majority shares as few nodes with the first as it can.
				second, others := b.wired()
				sever(true, others[:size-need]...)
				wantRefused(t, second, "job")
				must(t, lock.Unlock(t.Context()))
				must(t, take(t, second, "job").Unlock(t.Context()))

				synctest.Wait()
				sever(true, wires[0])
				_, err := first.TryLock(t.Context(), "job")
				wantError(t, err, redlock.ErrNoQuorum, fmt.Sprintf("%d of %d", need, size))
			})
		})
	}
}

func TestEvenSplitEndsPromptlyAndCleansUp(t *testing.T) {
	inBubble(t, 4, func(t *testing.T, b *bubble) {
		for _, client := range b.clients[:2] {
			must(t, client.Set(t.Context(), "job", "rival", time.Minute).Err())
		}
		start := time.Now()
		wantRefused(t, b.locker(), "job")
		if took := time.Since(start); took > 100*time.Millisecond {
			t.Errorf("the refusal took %v", took)
		}
		synctest.Wait()
		for node, want := range []string{"rival", "rival", "", ""} {
			if got := b.clients[node].Get(t.Context(), "job").Val(); got != want {
				t.Errorf("node %d has %q, want %q", node, got, want)
			}
		}
	})
}

func TestSimultaneousTryLocksHaveOneWinner(t *testing.T) {
	t.Parallel()
	for _, size := range []int{3, 4, 5} {
		t.Run(fmt.Sprint(size, " nodes"), func(t *testing.T) {
			t.Parallel()
			f := realFleet(t, size).admit()
			lockers := make([]*redlock.Locker, 5)
			for i := range lockers {
				lockers[i] = f.locker()
			}
			for round := range 12 {
				start, errs := make(chan struct{}), make([]error, 2*len(lockers))
				var tries sync.WaitGroup
				for i := range errs {
					tries.Go(func() {
						<-start
						_, errs[i] = lockers[i/2].TryLock(t.Context(), fmt.Sprint("job", round))
					})
				}
				close(start)
				tries.Wait()
				wantOneWinner(t, errs)
			}
		})
	}
}

// Each caller is next to a node of its own, so every first attempt is a tie.
func TestTiedTryLocksHaveOneWinner(t *testing.T) {
	inBubble(t, 3, func(t *testing.T, b *bubble) {
		var lockers []*redlock.Locker
		for near := range b.nodes {
			locker, wires := b.wired(redlock.WithJitterSeed(uint64(near)))
			for node, w := range wires {
				if node != near {
					w.requestDelay.Store(int64(5 * time.Millisecond))
				}
			}
			must(t, locker.Ping(t.Context()))
			lockers = append(lockers, locker)
		}
		for round := range 10 {
			time.Sleep(100 * time.Millisecond)
			errs := make([]error, len(lockers))
			var tries sync.WaitGroup
			for i, locker := range lockers {
				tries.Go(func() { _, errs[i] = locker.TryLock(t.Context(), fmt.Sprint("job", round)) })
			}
			tries.Wait()
			wantOneWinner(t, errs)
		}
	})
}

func wantOneWinner(t *testing.T, errs []error) {
	t.Helper()
	winners := 0
	for _, err := range errs {
		if err == nil {
			winners++
		} else {
			wantOnly(t, err, redlock.ErrHeld)
		}
	}
	if winners != 1 {
		t.Fatalf("%d of %d callers won: %v", winners, len(errs), errs)
	}
}
