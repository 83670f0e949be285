package node

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
)

const (
	// maxBatch keeps one script from stalling a server, and within Lua's stack.
	maxBatch = 512
	// maxFlying bounds the batches awaited at once. One is best on a short
	// link, where batches then grow; a long one gets another for each
	// flightPerRoundTrip that a round trip takes.
	maxFlying          = 16
	flightPerRoundTrip = 500 * time.Microsecond
	// maxWorkers also counts those stuck on batches that were given up.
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
	limit    int  // on flying
	summoned bool // a worker is on its way to the queue

	roundTrip roundTrip
	closed    bool
	onIdle    []chan struct{}
}

type worker struct {
	id   uint8
	wake chan struct{}
}

type batch struct {
	items   []item
	start   time.Time
	cancel  context.CancelFunc
	settled bool // under the lane's mutex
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
			needless = n.extract(func(op *Op) bool { return op.needless(n.bit) })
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
	if l.summoned || l.flying >= l.limit || len(l.queue) == 0 {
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
				n.fly(items)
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
	if l.flying <= l.limit && len(l.queue) > 0 {
		items = make([]item, 0, min(len(l.queue), maxBatch))
		seen, blocked := 0, 0
		for ; seen < len(l.queue) && len(items) < maxBatch; seen++ {
			op := l.queue[seen]
			switch carrier := &l.carrier[op.Claim.bucket]; {
			case op.needless(n.bit):
				needless = append(needless, op)
			case *carrier != 0 && *carrier != w.id:
				l.queue[blocked] = op
				blocked++
			default:
				fresh := op.Verb.stores() && op.Claim.touched.Or(n.bit)&n.bit == 0
				items = append(items, item{op: op, first: *carrier == 0, fresh: fresh})
				*carrier = w.id
			}
		}
		l.queue = slices.Delete(l.queue, blocked, seen)
		l.pruneAt = min(l.pruneAt, 2*len(l.queue))
		if len(items) == maxBatch {
			n.summon()
		}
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

// fly sends a batch. go-redis cannot be relied on to return in time, so the
// batch is given up by a timer while its worker stays behind.
func (n *Node) fly(items []item) {
	l := &n.lane
	ctx, cancel := context.WithCancel(n.ctx)
	defer cancel()
	b := &batch{items: items, start: n.cfg.Clock.Now(), cancel: cancel}
	timer := n.cfg.Clock.AfterFunc(n.cfg.Timeout, func() { n.giveUp(b) })
	fault, known := n.send(ctx, items, b.start)
	timer.Stop()
	latency := n.cfg.Clock.Since(b.start)

	l.mu.Lock()
	if b.settled {
		l.flying++
		l.mu.Unlock()
		return
	}
	for i := range items {
		n.track(&items[i], items[i].reply)
	}
	l.settle(b)
	if fault == nil || fault.State != Unreachable {
		l.limit = min(max(int(l.roundTrip.note(latency, b.start)/flightPerRoundTrip), 1), maxFlying)
	}
	l.mu.Unlock()

	if known {
		n.cfg.OnBatch(n, fault, latency)
	}
	for i := range items {
		n.answer(items[i].op, items[i].reply)
	}
}

func (l *lane) settle(b *batch) {
	b.settled = true
	for i := range b.items {
		l.carrier[b.items[i].op.Claim.bucket] = 0
	}
}

// giveUp fails a batch that has had no reply in time, along with what has been
// queued for as long.
func (n *Node) giveUp(b *batch) {
	l := &n.lane
	reply := failure(&Fault{State: Unreachable, Err: fmt.Errorf("did not answer within %v", n.cfg.Timeout)})
	l.mu.Lock()
	if b.settled {
		l.mu.Unlock()
		return
	}
	ops := make([]*Op, len(b.items))
	for i := range b.items {
		ops[i] = b.items[i].op
		n.track(&item{op: ops[i]}, reply)
	}
	l.settle(b)
	stuck := l.flying == 1 && len(l.parked) == 0 && l.workers == maxWorkers
	ops = append(ops, n.extract(func(op *Op) bool { return stuck || !op.Made.After(b.start) })...)
	l.land()
	n.summon()
	l.mu.Unlock()

	b.cancel()
	n.answerAll(ops, reply)
	n.cfg.OnBatch(n, reply.Fault, n.cfg.Timeout)
}

// track notes what a reply tells of where a claim is, before the next
// operation on its key is taken.
func (n *Node) track(it *item, reply *Reply) {
	claim := it.op.Claim
	switch {
	case !it.op.Verb.stores():
	case reply.Code == Done:
		claim.touched.Or(n.bit)
		claim.confirmed.Or(n.bit)
		if it.op.Verb == Acquire {
			claim.granted.Or(n.bit)
		}
	case reply.Code == Failed && !reply.Fault.unsent:
		claim.touched.Or(n.bit)
		claim.unsure.Or(n.bit)
	case it.fresh:
		claim.touched.And(^n.bit)
	}
}

func (n *Node) answer(op *Op, reply *Reply) {
	if reply.Code != Done && op.Verb.cleans() {
		n.considerRetry(op, reply)
	}
	if op.Sink != nil {
		op.Sink.Answer(n.Index, reply)
	}
}

func (n *Node) answerAll(ops []*Op, reply *Reply) {
	for _, op := range ops {
		n.answer(op, reply)
	}
}

// idle returns a channel that is closed once nothing is queued or awaited.
func (n *Node) idle() <-chan struct{} {
	l := &n.lane
	idle := make(chan struct{})
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.flying == 0 {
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
	for _, w := range l.parked {
		close(w.wake)
	}
	queued := l.queue
	l.parked, l.queue = nil, nil
	l.mu.Unlock()
	n.answerAll(queued, closedReply)
}

// RoundTrip returns the node's best recent latency, or 0 before any reply.
func (n *Node) RoundTrip() time.Duration {
	n.lane.mu.Lock()
	defer n.lane.mu.Unlock()
	return n.lane.roundTrip.best
}
