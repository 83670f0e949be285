package redlock_test

import (
	"context"
	"strings"
	"sync"
	"testing"
	"time"
)

func TestBusyLockersTakeBoundedTurns(t *testing.T) {
	for _, c := range []struct {
		hold time.Duration
		turn int
	}{{100 * time.Microsecond, 8}, {4 * time.Millisecond, 3}, {20 * time.Millisecond, 1}} {
		play := func(t *testing.T, b *bubble) {
			s := &stage{fleet: &b.fleet, bubble: b}
			first := take(t, s.start().Locker, "job")
			var mu sync.Mutex
			var order string
			var callers sync.WaitGroup
			for _, id := range []string{"a", "b", "c"} {
				p := s.start()
				for range 4 * c.turn {
					callers.Go(func() {
						err := p.Do(t.Context(), "job", func(context.Context) error {
							mu.Lock()
							order += id
							mu.Unlock()
							time.Sleep(c.hold)
							return nil
						})
						if err != nil {
							t.Error(err)
						}
					})
				}
				s.settle()
			}
			start := time.Now()
			unlock(t, first)
			callers.Wait()

			round := strings.Repeat("a", c.turn) + strings.Repeat("b", c.turn) + strings.Repeat("c", c.turn)
			if !strings.Contains(order, round+round) {
				t.Errorf("with holds of %v the order was %s, want turns of %d", c.hold, order, c.turn)
			}
			if idle := time.Since(start) - time.Duration(len(order))*c.hold; idle > 0 {
				t.Errorf("with holds of %v the lock stood idle for %v", c.hold, idle)
			}
			s.awaitKeys()
		}
		t.Run(c.hold.String(), func(t *testing.T) { inBubble(t, 3, play) })
	}
}
