package redlock_test

import (
	"context"
	"fmt"
	"regexp"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2/server"
	"github.com/jonboulle/clockwork"
	"golang.org/x/sync/errgroup"

	"github.com/quorumlock/quorumlock/drift"
	"github.com/quorumlock/quorumlock/redlock"
)

// overtakeAfter is how long a plain waiter leaves a free lock to an earlier one.
const overtakeAfter = 50 * time.Millisecond

func TestReleaseSendsAHintOnlyIfSomeoneWaits(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		a, b := s.start(), s.start()
		held := take(t, a.Locker, "job")
		w := s.enqueue(1, b)
		b.awaitListening(t)
		unlock(t, take(t, a.Locker, "other"))
		w.wantWaiting()
		if _, hints, _ := b.traffic(); hints != 0 {
			t.Fatalf("%d hints came before the release", hints)
		}
		unlock(t, held)
		w.granted(atOnce)
		eventually(t, "a hint has come", func() bool { _, hints, _ := b.traffic(); return hints > 0 })
		if _, _, connections := a.traffic(); a.taps[0].listening.Load() {
			t.Errorf("a locker that never waited has subscribed, and made %d connections", connections)
		}
	})
}

func TestReleaseBeforeTheSubscription(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		a, b := s.start(), s.start()
		for _, tap := range b.taps {
			tap.noSubscribe.Store(true)
		}
		held := take(t, a.Locker, "job")
		w := s.enqueue(1, b)
		unlock(t, held)
		for _, tap := range b.taps {
			tap.noSubscribe.Store(false)
		}
		w.granted(onePoll)
	})
}

var queueEntry = regexp.MustCompile(`acquire .* w\d{16}p`)

func TestReleaseBetweenTheRefusalAndJoiningTheQueue(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		a, b := s.start(), s.start()
		held := take(t, a.Locker, "job")
		s.enqueue(1, b).giveUp() // so that subscribing does not wake it later
		b.awaitListening(t)
		s.awaitKeys("job")

		joining, released := make(chan struct{}, len(b.taps)), make(chan struct{})
		for _, tap := range b.taps {
			var joined atomic.Bool
			tap.hold.Store(new(func(args []any) {
				if queueEntry.MatchString(fmt.Sprint(args)) && !joined.Swap(true) {
					joining <- struct{}{}
					<-released
				}
			}))
		}
		w := s.begin(b, lockOf("job"))
		<-joining
		err := held.Unlock(t.Context())
		s.settle()
		close(released)
		must(t, err)
		w.granted(atOnce)
	})
}

func TestLostHintCostsOneSleep(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		a, b := s.start(), s.start()
		held := take(t, a.Locker, "job")
		w := s.enqueue(1, b)
		b.awaitListening(t)
		for _, tap := range b.taps {
			tap.loseHints.Store(true)
		}
		w.wantWaiting()
		unlock(t, held)
		w.granted(oneSleep)
	})
}

func TestHintsComeAgainAfterABrokenSubscription(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		a, b := s.start(), s.start()
		held := take(t, a.Locker, "job")
		w := s.enqueue(1, b)
		b.awaitListening(t)
		b.cutOff().reconnect()
		b.awaitListening(t)
		w.wantWaiting()
		unlock(t, held)
		w.granted(atOnce)
	})
}

func TestSilentSubscriptionIsReplaced(t *testing.T) {
	inBubble(t, 3, func(t *testing.T, nodes *bubble) {
		s := &stage{fleet: &nodes.fleet, bubble: nodes}
		a, b := s.start(), s.start()
		held := take(t, a.Locker, "job")
		w := s.enqueue(1, b)
		b.awaitListening(t)
		for _, tap := range b.taps {
			tap.silence()
		}
		time.Sleep(oneSleep + patience) // the latter is the node timeout
		b.awaitListening(t)
		w.wantWaiting()
		unlock(t, held)
		w.granted(atOnce)
	})
}

func TestWaiterIsWokenWithANodeDown(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		a, b := s.start().cutOff(0), s.start().cutOff(0)
		held := take(t, a.Locker, "job")
		w := s.begin(b, lockOf("job"))
		s.awaitQueue(1, 1, 2)
		b.awaitListening(t, 1, 2)
		w.wantWaiting()
		unlock(t, held)
		w.granted(atOnce)
	})
}

func TestForeignHolderCostsOnePoll(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		for _, client := range s.clients {
			must(t, client.SetNX(t.Context(), "job", "redsync's value", time.Minute).Err())
		}
		w := s.enqueue(1, s.start())
		time.Sleep(2 * onePoll) // until its polls are at their slowest
		w.wantWaiting()
		for _, client := range s.clients {
			must(t, client.Del(t.Context(), "job").Err())
		}
		w.granted(onePoll)
	})
}

func TestUserWithoutChannelsPolls(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		start := func() *process { return s.start(redlock.WithPrefix("app:"), redlock.AssumeNewNodes()) }
		for node, client := range s.clients {
			if s.bubble == nil {
				must(t, client.Do(t.Context(), "ACL", "SETUSER", "default", "resetchannels", "resetkeys", "~app:*").Err())
				continue
			}
			emulation := s.bubble.nodes[node]
			emulation.Redis().Server().SetPreHook(func(peer *server.Peer, command string, args ...string) bool {
				if command != "SUBSCRIBE" && command != "PUBLISH" {
					return emulation.Hook(peer, command, args...)
				}
				peer.WriteError("NOPERM this user has no permissions to access one of the channels used as arguments")
				return true
			})
		}
		a, b := start(), start()
		for _, kind := range pairings {
			held := s.begin(a, kind.holder).granted(patience)
			w := s.begin(b, kind.rival)
			eventually(t, kind.name+" has a waiter", func() bool {
				return s.clients[0].Exists(t.Context(), "app:"+ownMark+"queue").Val() == 1
			})
			unlock(t, held)
			unlock(t, w.granted(onePoll))
			s.awaitKeys()
		}
		if _, hints, _ := b.traffic(); hints != 0 {
			t.Fatalf("%d hints came, so the user had channels", hints)
		}
	})
}

func TestWaiterOutlastsATotalOutage(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		a, b := s.start(redlock.WithMaxTTL(shortLease)), s.start(redlock.WithMaxTTL(shortLease))
		held := take(t, a.Locker, "job")
		w := s.enqueue(1, b)
		a.cutOff()
		b.cutOff()
		for node := range s.addrs {
			s.wipe(node)
		}
		time.Sleep(2 * onePoll)
		w.wantWaiting()

		back := time.Now()
		b.reconnect()
		w.granted(shortLease + 2*onePoll)
		if w.at.Sub(back) < shortLease || held.Held() {
			t.Fatalf("granted %v after the nodes came back empty", w.at.Sub(back))
		}
	})
}

func TestWaitThatEndsGivesBothReasons(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		a, b, isolated := s.start(), s.start(), s.start().cutOff(0, 1)
		take(t, a.Locker, "job")
		wantTimeout := func(p *process, reason error) {
			t.Helper()
			wait := time.Duration(s.size(100, 400)) * time.Millisecond
			start := time.Now()
			_, err := s.begin(p, lockOf("job"), redlock.Wait(wait)).result(wait + atOnce)
			wantError(t, err, context.DeadlineExceeded)
			wantError(t, err, reason)
			if took := time.Since(start); took < wait {
				t.Errorf("gave up after %v", took)
			}
		}
		wantTimeout(b, redlock.ErrHeld)
		s.awaitKeys("job")

		// These stand behind a caller of their own locker, and never talk to the nodes.
		s.enqueue(1, b)
		s.begin(isolated, lockOf("job")).wantWaiting()
		wantTimeout(a, redlock.ErrHeld)
		wantTimeout(b, redlock.ErrHeld)
		wantTimeout(isolated, redlock.ErrNoQuorum)
	})
}

func TestCloseEndsEveryWait(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		a, b := s.start(), s.start()
		take(t, a.Locker, "job")
		waiters := []*waiter{s.enqueue(1, b), s.begin(b, lockOf("job")), s.enqueue(2, b, redlock.Shared()), s.enqueue(3, b, redlock.Fair())}
		s.settle()
		must(t, b.Close())
		for _, w := range waiters {
			_, err := w.result(atOnce)
			wantError(t, err, redlock.ErrClosed)
		}
		s.awaitKeys("job")
	})
}

func TestCallersOfOneLockerAreServedInOrder(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		a := s.start()
		held := take(t, a.Locker, "job")
		var waiters []*waiter
		for place := range 4 {
			waiters = append(waiters, s.begin(a, lockOf("job")))
			eventually(t, "the caller waits", func() bool {
				status, err := a.Inspect(t.Context(), "job")
				return err == nil && status.Waiters == place+1
			})
		}
		waiters[1].giveUp()
		for _, w := range []*waiter{waiters[0], waiters[2], waiters[3]} {
			unlock(t, held)
			held = w.granted(atOnce)
		}
	})
}

func TestBusyProcessDoesNotStarveAnother(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		busy, other := s.start(), s.start()
		for _, tap := range other.taps {
			tap.delay.Store(int64(2 * time.Millisecond)) // so that it would lose any race
		}
		held := take(t, busy.Locker, "job")
		w := s.enqueue(1, other)
		other.awaitListening(t)

		var turns atomic.Int64
		var callers errgroup.Group
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		for range 4 {
			callers.Go(func() (err error) {
				for err == nil {
					err = busy.Do(ctx, "job", func(context.Context) error {
						turns.Add(1)
						time.Sleep(5 * time.Millisecond)
						return nil
					})
				}
				return err
			})
		}
		s.settle()
		unlock(t, held)
		w.granted(atOnce)
		// On a loaded machine the waiter can be slow enough to be taken for dead.
		if got := turns.Load(); got > int64(s.size(0, 50)) {
			t.Errorf("the busy process had %d more turns first", got)
		}
		stop()
		wantError(t, callers.Wait(), context.Canceled)
	})
}

func TestBusyProcessesDoNotStarveOneThatPolls(t *testing.T) {
	inBubble(t, 3, func(t *testing.T, b *bubble) {
		s := &stage{fleet: &b.fleet, bubble: b}
		busy, deaf := s.start(), s.start()
		for _, tap := range deaf.taps {
			tap.noSubscribe.Store(true)
		}
		held := take(t, busy.Locker, "job")
		w := s.enqueue(1, deaf)
		time.Sleep(2 * onePoll) // until its polls are at their slowest

		ctx, stop := context.WithCancel(t.Context())
		var callers sync.WaitGroup
		defer callers.Wait()
		defer stop()
		callers.Go(func() {
			for ctx.Err() == nil {
				_ = busy.Do(ctx, "job", func(context.Context) error { time.Sleep(20 * time.Millisecond); return nil })
			}
		})
		// Release just after a poll, so that the next comes too late.
		for before := deaf.requests(); deaf.requests() == before; {
			time.Sleep(time.Millisecond)
		}
		unlock(t, held)
		w.granted(4 * onePoll)
	})
}

func TestNodeWithAFastClockStarvesNobody(t *testing.T) {
	inBubble(t, 3, func(t *testing.T, b *bubble) {
		const hold, detour = 20 * time.Millisecond, int64(3 * time.Millisecond)
		s := &stage{fleet: &b.fleet, bubble: b}
		b.nodes[2].SetClock(drift.Skewed(clockwork.NewRealClock(), 10*time.Second, 1))
		ctx, stop := context.WithCancel(t.Context())
		var callers sync.WaitGroup
		defer callers.Wait()
		defer stop()
		// The busy processes hear from that node last, and the other one does not.
		for range 2 {
			busy := s.start()
			busy.taps[2].delay.Store(detour)
			for range 3 {
				callers.Go(func() {
					for ctx.Err() == nil {
						_ = busy.Do(ctx, "job", func(context.Context) error { time.Sleep(hold); return nil })
					}
				})
			}
		}
		time.Sleep(5 * hold)
		other := s.start()
		other.taps[0].delay.Store(detour)
		s.begin(other, lockOf("job")).granted(10 * hold)
	})
}

func TestDeadPlainWaitersCostLittle(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		count int
		kind  []redlock.LockOption
		die   func(*process)
		delay time.Duration
	}{
		"crashed":        {3, nil, func(p *process) { p.cutOff() }, overtakeAfter},
		"many crashed":   {10, nil, func(p *process) { p.cutOff() }, oneSleep + overtakeAfter},
		"crashed reader": {1, []redlock.LockOption{redlock.Shared()}, func(p *process) { p.cutOff() }, oneSleep + overtakeAfter},
		"frozen":         {2, nil, (*process).freeze, oneSleep + overtakeAfter},
	} {
		t.Run(name, func(t *testing.T) {
			onStage(t, func(t *testing.T, s *stage) {
				a, b := s.start(), s.start()
				held := take(t, a.Locker, "job")
				s.awaitKeys("job") // or a waiter could die while a node that granted it has no entry for it
				for place := range test.count {
					dead := s.start()
					s.enqueue(place+1, dead, test.kind...)
					dead.awaitListening(t)
					test.die(dead)
				}
				w := s.enqueue(test.count+1, b)
				b.awaitListening(t)
				w.wantWaiting()
				unlock(t, held)
				unlock(t, w.granted(test.delay+atOnce))

				// A call that does not wait takes a free lock, whoever is in line.
				s.settle()
				_, err := b.TryLock(t.Context(), "job")
				must(t, err)
			})
		})
	}
}

func TestWaitThatEndsJustAfterItsTurnCameKeepsTheReason(t *testing.T) {
	inBubble(t, 3, func(t *testing.T, b *bubble) {
		s := &stage{fleet: &b.fleet, bubble: b}
		take(t, s.start().Locker, "job")
		p := s.start()
		first := s.begin(p, lockOf("job"), redlock.Wait(time.Second))
		first.wantWaiting()
		for _, tap := range p.taps {
			tap.delay.Store(int64(atOnce))
		}
		// Its turn comes when the first gives up, too late for a round trip.
		second := s.begin(p, lockOf("job"), redlock.Wait(time.Second+atOnce/2))
		for _, w := range []*waiter{first, second} {
			_, err := w.result(2 * time.Second)
			wantError(t, err, context.DeadlineExceeded)
			wantError(t, err, redlock.ErrHeld)
		}
	})
}
