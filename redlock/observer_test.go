package redlock_test

import (
	"context"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/quorumlock/quorumlock/redlock"
)

type observed struct {
	acquired []redlock.AcquireEvent
	released []redlock.ReleaseEvent
	renewed  []redlock.RenewEvent
	nodes    map[string]redlock.NodeEvent // the last of each
}

// recorder is an observer that keeps what it is told.
type recorder struct {
	mu   sync.Mutex
	seen observed
}

func (r *recorder) note(change func(*observed)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.seen)
}

func (r *recorder) Acquired(_ context.Context, e redlock.AcquireEvent) {
	r.note(func(o *observed) { o.acquired = append(o.acquired, e) })
}

func (r *recorder) Released(_ context.Context, e redlock.ReleaseEvent) {
	r.note(func(o *observed) { o.released = append(o.released, e) })
}

func (r *recorder) Renewed(e redlock.RenewEvent) {
	r.note(func(o *observed) { o.renewed = append(o.renewed, e) })
}

func (r *recorder) NodeAnswered(e redlock.NodeEvent) {
	r.note(func(o *observed) {
		if o.nodes == nil {
			o.nodes = map[string]redlock.NodeEvent{}
		}
		o.nodes[e.Node] = e
	})
}

// snapshot returns what has been seen since the last call.
func (r *recorder) snapshot() (seen observed) {
	r.note(func(o *observed) { seen, *o = *o, observed{} })
	return seen
}

func TestObserverSeesWaitsAndHolds(t *testing.T) {
	inBubble(t, 3, func(t *testing.T, b *bubble) {
		var events recorder
		locker := b.locker(redlock.WithObserver(&events))
		start, blocker := time.Now(), take(t, b.locker(), "job")
		time.AfterFunc(2*time.Second, func() { _ = blocker.Unlock(t.Context()) })

		wantRefused(t, locker, "job")
		lock := take(t, locker, "job", redlock.Shared())
		granted := time.Now()
		time.Sleep(3 * time.Second)
		for range 2 {
			must(t, lock.Unlock(t.Context()))
		}

		seen := events.snapshot()
		if len(seen.acquired) != 2 {
			t.Fatalf("two calls gave the events %+v", seen.acquired)
		}
		wantError(t, seen.acquired[0].Err, redlock.ErrHeld)
		if got, want := seen.acquired[1], (redlock.AcquireEvent{Name: "job", Kind: redlock.KindShared, Start: start, Waited: granted.Sub(start)}); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
		if want := []redlock.ReleaseEvent{{Name: "job", Kind: redlock.KindShared, Start: granted, Held: 3 * time.Second}}; !slices.Equal(seen.released, want) {
			t.Errorf("got %+v, want %+v", seen.released, want)
		}
	})
}

func TestObserverSeesRenewalsAndLoss(t *testing.T) {
	inBubble(t, 3, func(t *testing.T, b *bubble) {
		var events recorder
		locker, wires := b.wired(redlock.WithObserver(&events), redlock.WithTTL(3*time.Second))
		lock := take(t, locker, "job")
		time.Sleep(3500 * time.Millisecond)
		renewals := events.snapshot().renewed
		if len(renewals) != 3 {
			t.Fatalf("three periods gave the renewals %+v", renewals)
		}
		for _, e := range renewals {
			if e.Name != "job" || e.Err != nil || e.Margin < 1900*time.Millisecond || e.Margin > 2100*time.Millisecond {
				t.Errorf("got %+v, want a margin of two thirds of the TTL", e)
			}
		}

		sever(true, wires...)
		<-lock.Context().Done()
		_ = lock.Unlock(t.Context())
		seen := events.snapshot()
		if len(seen.renewed) == 0 || len(seen.released) != 1 {
			t.Fatalf("a loss gave the events %+v", seen)
		}
		wantError(t, seen.renewed[0].Err, redlock.ErrNoQuorum)
		wantError(t, seen.released[0].Err, redlock.ErrLost)
	})
}

func TestObserverSeesEachNode(t *testing.T) {
	inBubble(t, 5, func(t *testing.T, b *bubble) {
		var events recorder
		locker, wires := b.wired(redlock.WithObserver(&events))
		cycle(t, locker, "warm-up")
		synctest.Wait()
		delayReplies(7*time.Millisecond, wires...)
		sever(true, wires[3])
		b.forget(4)
		take(t, locker, "job")
		time.Sleep(2 * time.Second)

		nodes := events.snapshot().nodes
		for _, want := range []redlock.NodeEvent{
			{Node: "node0:6379", State: redlock.NodeReady, Latency: 7 * time.Millisecond},
			{Node: "node3:6379", State: redlock.NodeUnreachable, Latency: 500 * time.Millisecond},
			{Node: "node4:6379", State: redlock.NodeWaiting, Latency: 7 * time.Millisecond},
		} {
			if got := nodes[want.Node]; got != want {
				t.Errorf("got %+v, want %+v", got, want)
			}
		}
	})
}
