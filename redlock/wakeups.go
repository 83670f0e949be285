package redlock

import (
	"strconv"
	"sync"
)

// wakeups passes the nodes' hints on to a locker's waiters. It implements
// node.Listener.
type wakeups struct {
	start sync.Once // the subscriptions, which a locker that never waits does without

	mu        sync.Mutex
	places    map[string]*place
	lastID    uint64
	listening int
}

func (l *Locker) listen() {
	for _, n := range l.nodes {
		n.Listen(l.id, &l.wakeups)
	}
}

func (w *wakeups) add() *place {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.places == nil {
		w.places = map[string]*place{}
	}
	w.lastID++
	p := &place{id: strconv.FormatUint(w.lastID, 36), hints: make(chan struct{}, 1)}
	w.places[p.id] = p
	return p
}

func (w *wakeups) remove(p *place) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.places, p.id)
}

func (w *wakeups) listeners() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.listening
}

// Listening wakes everyone: after subscribing, for hints that were missed, and
// after losing a subscription, to see whether they must now poll.
func (w *wakeups) Listening(on bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if on {
		w.listening++
	} else {
		w.listening--
	}
	for _, p := range w.places {
		p.hint()
	}
}

// Expecting reports whether anyone waits.
func (w *wakeups) Expecting() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.places) > 0
}

// Hint wakes one waiter.
func (w *wakeups) Hint(waiter string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if p := w.places[waiter]; p != nil {
		p.hint()
	}
}

func (p *place) hint() {
	select {
	case p.hints <- struct{}{}:
	default:
	}
}
