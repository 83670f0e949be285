package node

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/jonboulle/clockwork"
)

const (
	// maxBatch keeps one script from stalling a server, and within Lua's stack.
	maxBatch = 512
	// maxWorkers is above maxFlying, as some may be stuck on batches that were given up.
	maxWorkers = 24
	// buckets is how finely keys are told apart when keeping their order.
	buckets = 1 << 14
	// minPrune is the queue length below which needless operations are let be.
	minPrune = 1024
)

// ErrClosed is the cause of the failures that closing a node brings.
var ErrClosed = errors.New("the locker is closed")

var (
	closedReply = failure(&Fault{State: Unreachable, Err: ErrClosed, unsent: true})
	stuckReply  = failure(&Fault{State: Unreachable, Err: errors.New("has not answered on any connection"), unsent: true})
)

// lane queues a node's operations and sends them in batches. Operations on one
// key are sent in order, and never in two awaited batches at once.
type lane struct {
	mu      sync.Mutex
	queue   []*Op
	pruneAt int
	carrier [buckets]uint8 // the worker whose awaited batch has such a key, or 0

	workers  int
	parked   []*worker
	flying   int  // workers that are not parked or stuck
	summoned bool // a worker is on its way to the queue

	awaited  []*worker       // whose batches are out and not given up, oldest first
	deadline clockwork.Timer // set while it is due to look at them

	roundTrip roundTrip
	closed    bool
	onIdle    []chan struct{}
}

type worker struct {
	id     uint8
	wake   chan struct{}
	ctx    context.Context // ends when its batch is given up
	cancel context.CancelFunc

	// Its batch; these change under the lane's mutex.
	items []item
	shard uint16
	start time.Time
}

// Submit queues an operation. It never waits for the network, and the
// operation is answered within about twice the timeout.
func (n *Node) Submit(op *Op) {
	l := &n.lane
	var refusal *Reply
	var needless []*Op
	l.mu.Lock()
	switch {
	case l.closed:
		refusal = closedReply
	case l.flying == 0 && len(l.parked) == 0 && l.workers == maxWorkers:
		refusal = stuckReply
	default:
		l.queue = append(l.queue, op)
		if len(l.queue) >= max(l.pruneAt, minPrune) {
			needless = n.extract(func(old *Op) bool { return old.needless(n.bit) || old.outdated(op.Made) })
			l.pruneAt = 2 * len(l.queue)
		}
		n.summon()
	}
	l.mu.Unlock()
	if refusal != nil {
		n.answer(op, refusal)
	}
	n.answerAll(needless, spared)
}

// extract takes the operations that match out of the queue.
func (n *Node) extract(match func(*Op) bool) (taken []*Op) {
	n.lane.queue = slices.DeleteFunc(n.lane.queue, func(op *Op) bool {
		if !match(op) {
			return false
		}
		taken = append(taken, op)
		return true
	})
	return taken
}

// summon gets a worker to look at the queue, if one more may fly.
func (n *Node) summon() {
	l := &n.lane
	if l.summoned || l.flying >= n.flightLimit()*n.layouts.current.Load().size() || !n.ripe() {
		return
	}
	if last := len(l.parked) - 1; last >= 0 {
		l.parked[last].wake <- struct{}{}
		l.parked = l.parked[:last]
	} else if l.workers < maxWorkers {
		l.workers++
		w := &worker{id: uint8(l.workers), wake: make(chan struct{}, 1)}
		n.cfg.Group.Go(func() error { n.work(w); return nil })
	} else {
		return
	}
	l.flying++
	l.summoned = true
}

func (n *Node) work(w *worker) {
	for open := true; open; _, open = <-w.wake {
		for {
			items, needless, parked := n.take(w)
			n.answerAll(needless, spared)
			if parked {
				break
			}
			if len(items) > 0 {
				n.fly(w)
			}
		}
	}
}

// take fills a batch from the queue, or parks the worker if nothing can go.
func (n *Node) take(w *worker) (items []item, needless []*Op, parked bool) {
	l := &n.lane
	l.mu.Lock()
	defer l.mu.Unlock()
	l.summoned = false
	if n.ripe() {
		items, needless = n.gather(w)
	}
	if len(items)+len(needless) > 0 {
		return items, needless, false
	}
	if l.closed {
		close(w.wake)
	} else {
		l.parked = append(l.parked, w)
	}
	l.land()
	return nil, nil, true
}

// gather moves what can go now, for one shard, from the queue into a worker's
// batch. The lane's mutex is held.
func (n *Node) gather(w *worker) (items []item, needless []*Op) {
	l, layout := &n.lane, n.layouts.current.Load()
	seen, left, others := 0, 0, false
	for ; seen < len(l.queue) && len(items) < maxBatch; seen++ {
		op := l.queue[seen]
		shard, carrier := layout.shard(op), &l.carrier[op.Claim.bucket]
		switch {
		case op.needless(n.bit):
			needless = append(needless, op)
			continue
		case *carrier != 0 && *carrier != w.id:
		case items != nil && shard != w.shard:
			others = true
		case items == nil && l.awaitedFrom(shard) >= n.flightLimit():
		default:
			if items == nil {
				items, w.shard = make([]item, 0, min(len(l.queue)-seen, maxBatch)), shard
			}
			fresh := op.Verb.stores() && op.Claim.touched.Or(n.bit)&n.bit == 0
			items = append(items, item{op: op, first: *carrier == 0, fresh: fresh})
			*carrier = w.id
			continue
		}
		l.queue[left] = op
		left++
	}
	l.queue = slices.Delete(l.queue, left, seen)
	l.pruneAt = min(l.pruneAt, 2*len(l.queue))
	if items != nil {
		n.launch(w, items)
	}
	if others || len(items) == maxBatch {
		n.summon()
	}
	return items, needless
}

func (l *lane) awaitedFrom(shard uint16) (batches int) {
	for _, w := range l.awaited {
		if w.shard == shard {
			batches++
		}
	}
	return batches
}

// land counts a worker out, and tells those who wait for the lane to be idle.
func (l *lane) land() {
	l.flying--
	if l.flying == 0 && len(l.queue) == 0 {
		for _, idle := range l.onIdle {
			close(idle)
		}
		l.onIdle = nil
	}
}

// idle returns a channel that is closed once nothing is queued or awaited.
func (n *Node) idle() <-chan struct{} {
	l := &n.lane
	idle := make(chan struct{})
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.flying == 0 && len(l.queue) == 0 {
		close(idle)
	} else {
		l.onIdle = append(l.onIdle, idle)
	}
	return idle
}

func (n *Node) closeLane() {
	l := &n.lane
	l.mu.Lock()
	l.closed = true
	if l.deadline != nil && len(l.awaited) == 0 {
		l.deadline.Stop()
	}
	for _, w := range l.parked {
		close(w.wake)
	}
	queued := l.queue
	l.parked, l.queue = nil, nil
	l.mu.Unlock()
	n.answerAll(queued, closedReply)
}
