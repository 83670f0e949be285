package redlock

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/quorumlock/quorumlock/drift"
	"github.com/quorumlock/quorumlock/redlock/internal/node"
	"github.com/quorumlock/quorumlock/redlock/internal/vote"
)

const (
	// maxTies bounds the ties that a call that does not wait tries to break.
	maxTies = 12
	// A rival that outlasts so many tries is no attempt in passing. Less is
	// needed if it may have a majority among nodes that are silent.
	maxRepeats, maxHiddenRepeats = 5, 2
	maxTiePause                  = 100 * time.Millisecond
	// maxPermitTries bounds the other permits tried in one go.
	maxPermitTries = 64
)

// contender is one call's pursuit of one name, over any number of attempts.
type contender struct {
	locker *Locker
	want
	terms  *terms
	manner node.Manner
	reason error // why it does not have the lock yet

	permit       int
	triedPermits []int

	graces        int // how often its grace for stragglers has doubled
	ties, repeats int
	lastRival     string
	admissions    int

	crowded bool   // waiters of other lockers have been seen
	tail    int64  // behind all of them
	turn    *turn  // that it carries on, if any
	place   *place // in the nodes' queue; nil until it has to wait
	gate    *gate
}

// contend returns a hold on one name.
func (l *Locker) contend(ctx context.Context, w want, t *terms, waits bool, manner node.Manner) (h *hold, err error) {
	c := contender{locker: l, want: w, terms: t, manner: manner}
	if t.permitsSet {
		c.permit = l.jitter.nextPermit(t.permits)
	}
	if waits && !t.shared && !t.fair {
		if err := c.passGate(ctx); err != nil {
			return nil, err
		}
	}
	if last := c.gate.lastTurn(); last != nil {
		c.follow(last)
	}
	h, err = c.run(ctx, waits)
	if c.place != nil {
		c.leaveQueue(h)
	}
	if err != nil {
		l.gates.leave(c.gate)
	}
	return h, err
}

func (c *contender) run(ctx context.Context, waits bool) (*hold, error) {
	l := c.locker
	for {
		switch {
		case l.isClosed():
			return nil, ErrClosed
		case ctx.Err() != nil:
			return nil, gaveUp(ctx, c.reason)
		}
		entry := c.entry()
		if c.manner == node.Barge {
			entry = "" // it needs its place only if it is refused
		}
		h, miss := c.attempt(ctx, node.Acquire, entry)
		switch {
		case h != nil:
			return h, nil
		case miss.cut && c.reason != nil, errors.Is(miss.err, ErrClosed):
			continue
		}
		c.reason = miss.err
		if miss.cut || c.admitted(ctx, &miss) || c.tryOtherPermit(miss.Verdict) {
			continue
		}
		if miss.Hopeless || miss.Reason == vote.Mismatch {
			return nil, c.reason
		}
		if !waits || miss.Reason == vote.Split {
			c.graces++
		}
		if waits {
			c.crowded, c.tail = c.crowded || miss.Crowded, max(c.tail, miss.Ticket)
			c.gate.explain(c.reason)
			c.await(ctx, miss.Verdict)
		} else if !c.breakTie(ctx, miss) {
			return nil, c.reason
		}
	}
}

// miss is an attempt that failed.
type miss struct {
	vote.Verdict
	err   error
	start time.Time
	took  time.Duration
	cut   bool // by the context, so the verdict is on too few replies to act on
}

// attempt asks every node once, with a fresh value. If that fails, it takes
// back whatever it may have stored.
func (c *contender) attempt(ctx context.Context, verb node.Verb, arg string) (*hold, miss) {
	l, t := c.locker, c.terms
	claim := node.NewClaim(c.key, node.Value(l.id, l.attempts.Add(1), l.process, t.label))
	claim.Permit, claim.Permits = c.permit, t.permits
	kind := node.Kind(t.kind())

	lease := drift.Begin(l.clock, t.ttl, l.driftFactor)
	r := l.ask(vote.Granted, node.Op{Verb: verb, Claim: claim, Kind: kind, Manner: c.manner, TTL: t.ttl, Arg: arg, Made: lease.Start()}, nil)
	count, cut := r.wait(ctx, c.graces)
	now := l.clock.Now()

	m := miss{start: lease.Start(), took: lease.Elapsed(now), cut: cut != nil}
	switch {
	case m.cut || !count.Won():
		m.Verdict = count.Verdict()
		m.err = c.explain(&count, m.Verdict)
	case m.took > attemptWindow || lease.Left(now) <= noticeMargin(t.ttl):
		m.err = fmt.Errorf("%w in time: the grants took %v, and an attempt has %v or its TTL of %v, whichever is less",
			ErrNoQuorum, m.took.Round(time.Millisecond), attemptWindow, t.ttl)
	default:
		h := &hold{locker: l, name: c.name, claim: claim, ttl: t.ttl, kind: kind, lease: lease, floor: count.Floor()}
		h.gate.Store(c.gate)
		c.gate.granted(claim, c.turnOf(h))
		if h.begin(now) {
			return h, miss{}
		}
		m.err = ErrClosed
	}
	claim.Abandon()
	undo := node.Op{Verb: node.Release, Claim: claim, Kind: kind, Made: now, RetryFor: t.ttl}
	if entry := c.entry(); entry != "" {
		undo.Verb, undo.Arg, undo.TTL = node.Retract, entry, t.ttl
	}
	l.tell(&undo)
	return nil, m
}

func (c *contender) explain(count *vote.Count, v vote.Verdict) error {
	switch {
	case count.Won():
		return nil
	case v.Reason == vote.NoQuorum:
		return c.locker.noQuorum(count)
	case v.Reason == vote.Mismatch:
		return invalid("%q is in use with Permits(%s) and this call has Permits(%d); all its users must agree", c.name, v.Rival, c.terms.permits)
	default:
		return &heldError{name: c.name, reason: v.Reason, rival: v.Rival}
	}
}

// admitted reports whether the nodes were new and can now vote.
func (c *contender) admitted(ctx context.Context, m *miss) bool {
	if !m.FirstUse || c.admissions > 1 {
		c.admissions = 0
		return false
	}
	err := c.locker.admitOnFirstUse(ctx, m.start)
	if err == nil {
		c.admissions++
		return true
	}
	if quorumErr, ok := errors.AsType[*quorumError](m.err); ok {
		quorumErr.advice = adviceOn(err)
	}
	return false
}

// tryOtherPermit reports whether it has moved on to a permit that seems free.
func (c *contender) tryOtherPermit(v vote.Verdict) bool {
	spare := slices.DeleteFunc(v.Spare, func(permit int) bool { return slices.Contains(c.triedPermits, permit) })
	if len(spare) == 0 || len(c.triedPermits) == maxPermitTries {
		c.triedPermits = nil
		return false
	}
	c.triedPermits = append(c.triedPermits, c.permit)
	c.permit = spare[c.locker.jitter.below(len(spare))]
	return true
}

// breakTie reports whether nobody seems to have won, after a random pause that
// lets one of the contenders go first.
func (c *contender) breakTie(ctx context.Context, m miss) bool {
	if m.Rival != c.lastRival {
		c.lastRival, c.repeats = m.Rival, 0
	} else {
		c.repeats++
	}
	c.ties++
	tie := m.Reason == vote.Split || m.Reason == vote.Taken && m.Roomy
	if !tie || c.ties > maxTies || c.repeats >= maxRepeats || m.Hidden && c.repeats >= maxHiddenRepeats {
		return false
	}
	trip := c.locker.slowestRoundTrip()
	c.sleep(ctx, c.locker.jitter.upTo(min((trip+time.Millisecond)<<c.ties, maxTiePause+8*trip)))
	return true
}

// sleep pauses until d has passed, a hint comes, or there is no use in going on.
func (c *contender) sleep(ctx context.Context, d time.Duration) {
	var hints <-chan struct{}
	if c.place != nil {
		hints = c.place.hints
	}
	timer := c.locker.clock.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.Chan():
	case <-hints:
	case <-ctx.Done():
	case <-c.locker.closing:
	}
}
