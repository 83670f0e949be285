package node

import (
	"context"
	"slices"
)

// launch notes that a worker has a batch to send. The lane's mutex is held.
//
// go-redis cannot be relied on to return in time, so a timer gives batches up
// while their workers stay behind. One timer serves them all and is seldom set.
func (n *Node) launch(w *worker, items []item) {
	l := &n.lane
	if w.ctx == nil || w.ctx.Err() != nil {
		w.ctx, w.cancel = context.WithCancel(n.ctx)
	}
	w.items, w.start = items, n.cfg.Clock.Now()
	l.awaited = append(l.awaited, w)
	if l.deadline == nil {
		l.deadline = n.cfg.Clock.AfterFunc(n.cfg.Timeout, n.giveUpOverdue)
	}
}

// fly sends a worker's batch and hands out the replies.
func (n *Node) fly(w *worker) {
	l, items := &n.lane, w.items
	fault, known := n.send(w.ctx, items, w.start)
	latency := n.cfg.Clock.Since(w.start)

	l.mu.Lock()
	awaited := l.settle(w)
	w.items = nil
	if !awaited {
		l.flying++
		l.mu.Unlock()
		return
	}
	for i := range items {
		n.track(&items[i], items[i].reply)
	}
	if fault == nil || fault.State != Unreachable {
		l.roundTrip.note(latency, w.start)
	}
	l.mu.Unlock()

	if known {
		n.noteBatch(fault, latency)
	}
	for i := range items {
		n.answer(items[i].op, items[i].reply)
	}
}

// settle stops awaiting a worker's batch and frees its keys. It reports false
// if that has been done.
func (l *lane) settle(w *worker) bool {
	at := slices.Index(l.awaited, w)
	if at < 0 {
		return false
	}
	l.awaited = slices.Delete(l.awaited, at, at+1)
	for i := range w.items {
		l.carrier[w.items[i].op.Claim.bucket] = 0
	}
	return true
}

// giveUpOverdue fails the batches that have had no reply in time, along with
// what has been queued for as long.
func (n *Node) giveUpOverdue() {
	l := &n.lane
	reply := failure(n.cfg.timedOut())
	var ops []*Op
	layout := n.layouts.current.Load()
	l.mu.Lock()
	l.deadline = nil
	for len(l.awaited) > 0 {
		w := l.awaited[0]
		if left := n.cfg.Timeout - n.cfg.Clock.Since(w.start); left > 0 {
			l.deadline = n.cfg.Clock.AfterFunc(left, n.giveUpOverdue)
			break
		}
		l.settle(w)
		w.cancel()
		for i := range w.items {
			ops = append(ops, w.items[i].op)
			n.track(&item{op: w.items[i].op}, reply)
		}
		stuck := l.flying == 1 && len(l.parked) == 0 && l.workers == maxWorkers
		ops = append(ops, n.extract(func(op *Op) bool {
			return stuck || layout.shard(op) == w.shard && !op.Made.After(w.start)
		})...)
		l.land()
	}
	n.summon()
	l.mu.Unlock()

	if len(ops) > 0 {
		n.answerAll(ops, reply)
		n.noteBatch(reply.Fault, n.cfg.Timeout)
	}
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
