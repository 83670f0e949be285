package redlock

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/quorumlock/quorumlock/drift"
	"github.com/quorumlock/quorumlock/redlock/internal/node"
	"github.com/quorumlock/quorumlock/redlock/internal/vote"
)

// topUpDelay is when a hold that some node has not granted is first repaired.
// Most locks are gone by then, and never pay for it.
const topUpDelay = 100 * time.Millisecond

// arm sets the hold's one timer for the next thing that it must do. The notice
// is always among them, so it never waits for a renewal. mu is held.
func (h *hold) arm(now time.Time) {
	if h.ended != nil {
		return
	}
	wait := h.lease.Left(now) - noticeMargin(h.ttl)
	for _, at := range [...]time.Time{h.due, h.limit} {
		if !at.IsZero() {
			wait = min(wait, at.Sub(now))
		}
	}
	if h.timer == nil {
		h.timer = h.locker.clock.AfterFunc(wait, h.tick)
	} else {
		h.timer.Reset(wait)
	}
}

// schedule makes the next renewal due a third into the lease, or a little
// before: on a grid, so that many locks share a batch. mu is held.
func (h *hold) schedule() {
	h.due = time.Time{}
	if !h.noRenew {
		due := h.lease.Start().Add(h.ttl / 3)
		h.due = due.Add(-(due.Sub(h.locker.born) % min(h.ttl/48, 100*time.Millisecond)))
	}
}

func (h *hold) tick() {
	now := h.locker.clock.Now()
	h.mu.Lock()
	if cause := h.overdue(now); cause != nil {
		h.mu.Unlock()
		h.end(cause)
		return
	}
	everywhere := h.claim.Confirmed() == 1<<len(h.locker.nodes)-1
	if !h.toppedUp && everywhere {
		h.schedule()
	}
	start := !h.due.IsZero() && !now.Before(h.due)
	if start {
		h.due = time.Time{}
	}
	h.toppedUp = h.toppedUp || start || everywhere
	extend := !h.noRenew
	h.arm(now)
	h.mu.Unlock()
	if start {
		h.renew(extend).done()
	}
}

// renew asks the nodes to confirm the hold and, with extend, for a new lease.
// Once a majority has, the key is put back on those that lack it.
func (h *hold) renew(extend bool) *round {
	l := h.locker
	lease := drift.Begin(l.clock, h.ttl, l.driftFactor)
	op := node.Op{Verb: node.Keep, Claim: h.claim, Made: lease.Start()}
	if extend {
		op.TTL = h.ttl
	}
	h.mu.Lock()
	op.Kind = h.kind
	h.mu.Unlock()

	var concluded sync.Once
	var repaired atomic.Uint32
	return l.ask(vote.Kept, op, func(count *vote.Count) {
		concluded.Do(func() { h.conclude(count, lease, extend) })
		if count.Won() && count.Missing != 0 {
			h.repair(count.Missing &^ repaired.Or(count.Missing))
		}
	})
}

// conclude acts on a decided renewal.
func (h *hold) conclude(count *vote.Count, lease drift.Lease, extend bool) {
	l := h.locker
	var trouble error
	if !count.Won() {
		trouble = l.noQuorum(count)
	}
	now := l.clock.Now()
	h.mu.Lock()
	active, margin := h.ended == nil, h.lease.Left(now)
	// A majority that comes after the old lease proves nothing: it had a gap.
	cause := h.overdue(now)
	switch {
	case cause != nil:
	case count.Gone():
		cause = h.gone()
	case trouble != nil:
		h.trouble = trouble
		if h.due.IsZero() && !h.noRenew {
			h.due = lease.Start().Add(min(h.ttl/48, 250*time.Millisecond))
		}
	default:
		if extend && lease.Until().After(h.lease.Until()) {
			h.lease = lease
		}
		h.trouble = nil
		h.schedule()
	}
	if cause == nil {
		h.arm(now)
	}
	h.mu.Unlock()

	if cause != nil {
		h.end(cause)
		trouble = cause
	}
	if active && extend && l.observer != nil {
		l.observer.Renewed(RenewEvent{Name: h.name, Margin: margin, Err: trouble})
	}
}

func (h *hold) gone() error {
	return lost(h.name, "is no longer on a majority of the nodes: it was forced open, or they lost their data")
}

// repair stores the claim on nodes for what is left of its TTL.
func (h *hold) repair(nodes node.Set) {
	now := h.locker.clock.Now()
	h.mu.Lock()
	op := &node.Op{Verb: node.Repair, Claim: h.claim, Kind: h.kind, TTL: h.ttl - h.lease.Elapsed(now), Made: now}
	valid := h.overdue(now) == nil
	h.mu.Unlock()
	for index, n := range h.locker.nodes {
		if valid && nodes>>index&1 != 0 {
			n.Submit(op)
		}
	}
}
