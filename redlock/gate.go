package redlock

import (
	"context"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
)

// gates queue a locker's own callers for a name, first come first served, so
// that only as many as could hold it talk to the nodes.
type gates struct {
	mu     sync.Mutex
	byName map[string]*gate
}

type gate struct {
	name    string
	permits int
	room    *semaphore.Weighted
	users   int                   // inside or waiting; under the mutex of gates
	reason  atomic.Pointer[error] // why those inside are still waiting
}

// pass waits for a turn, which lasts until leave. A caller that differs from
// those present on the number of permits gets no gate: the nodes will judge it.
func (g *gates) pass(ctx context.Context, name string, permits int) (*gate, error) {
	g.mu.Lock()
	found := g.byName[name]
	switch {
	case found == nil:
		if g.byName == nil {
			g.byName = map[string]*gate{}
		}
		found = &gate{name: name, permits: permits, room: semaphore.NewWeighted(int64(max(permits, 1)))}
		g.byName[name] = found
	case found.permits != permits:
		g.mu.Unlock()
		return nil, nil
	}
	found.users++
	g.mu.Unlock()

	if found.room.TryAcquire(1) || found.room.Acquire(ctx, 1) == nil {
		return found, nil
	}
	g.forget(found)
	if reason := found.reason.Load(); reason != nil {
		return nil, gaveUp(ctx, *reason)
	}
	return nil, gaveUp(ctx, &heldError{name: name})
}

func (g *gates) leave(passed *gate) {
	passed.room.Release(1)
	g.forget(passed)
}

func (g *gates) forget(passed *gate) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if passed.users--; passed.users == 0 {
		delete(g.byName, passed.name)
	}
}

// waiting returns how many callers stand before the gate of a name.
func (g *gates) waiting(name string) int {
	g.mu.Lock()
	defer g.mu.Unlock()
	if found := g.byName[name]; found != nil {
		return max(found.users-max(found.permits, 1), 0)
	}
	return 0
}

// explain tells those outside why they wait; nil means that the lock is held
// here. The gate may be nil.
func (g *gate) explain(reason error) {
	switch {
	case g == nil:
	case reason == nil:
		g.reason.Store(nil)
	default:
		g.reason.Store(new(reason))
	}
}
