package redlock

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/jonboulle/clockwork"
)

type holdSet = map[*hold]struct{}

// registry has a locker's live holds, for Close to end. It also starts their
// timers within topUpDelay: most holds are gone by then, and setting a timer
// can cost a system call.
type registry struct {
	clock clockwork.Clock

	mu           sync.Mutex
	young, timed holdSet
	sweep        clockwork.Timer // set while a sweep is due
	added        uint64
	closed       bool
}

// add reports false if the locker is closed.
func (r *registry) add(h *hold) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return false
	}
	r.added++
	h.serial = r.added
	r.young[h] = struct{}{}
	if r.sweep == nil {
		r.sweep = r.clock.AfterFunc(topUpDelay, r.startTimers)
	}
	return true
}

func (r *registry) remove(h *hold) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.young, h)
	delete(r.timed, h)
}

func (r *registry) startTimers() {
	r.mu.Lock()
	young := slices.SortedFunc(maps.Keys(r.young), func(a, b *hold) int { return cmp.Compare(a.serial, b.serial) })
	maps.Copy(r.timed, r.young)
	r.young, r.sweep = holdSet{}, nil
	r.mu.Unlock()
	for _, h := range young {
		h.watch()
	}
}

// close returns the holds, and refuses any more.
func (r *registry) close() []*hold {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
	if r.sweep != nil {
		r.sweep.Stop()
	}
	return slices.AppendSeq(slices.Collect(maps.Keys(r.young)), maps.Keys(r.timed))
}
