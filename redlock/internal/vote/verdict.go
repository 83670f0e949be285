package vote

import (
	"iter"
	"slices"
	"time"

	"github.com/quorumlock/quorumlock/redlock/internal/node"
)

// Reason is why an attempt was not granted.
type Reason uint8

const (
	// NoQuorum means that no majority could vote.
	NoQuorum Reason = iota
	// Taken means that one rival is on a majority.
	Taken
	// Behind means that only an earlier waiter is in the way.
	Behind
	// Split means that no rival was seen on a majority.
	Split
	// Mismatch means that the name is in use with another number of permits.
	Mismatch
)

// Verdict explains a lost attempt and says what may help.
type Verdict struct {
	Reason Reason
	// Rival is what was in the way on most nodes.
	Rival string
	// Wait is the time until the first obstacle runs out; 0 if none does.
	Wait time.Duration

	// Hidden, for Split, is set if Rival may have its majority on silent nodes.
	Hidden bool
	// Foreign is set if some key in the way is not this library's.
	Foreign bool
	// Crowded is set if others are waiting too.
	Crowded bool
	// Ticket is a place behind every waiter that the voters know of.
	Ticket int64
	// Spare lists other permits that a majority may grant.
	Spare []int
	// Roomy is set if a majority has some permit free, if not the same one.
	Roomy bool

	// Hopeless, for NoQuorum, is set if no amount of waiting can help.
	Hopeless bool
	// FirstUse, for NoQuorum, is set if all the nodes may be new.
	FirstUse bool
}

// Verdict explains a count that was not won. Nodes that have not replied are
// taken to be silent.
func (c *Count) Verdict() Verdict {
	if !c.Quorate() {
		return c.withoutQuorum()
	}
	v := Verdict{Reason: Split, Spare: c.sparePermits()}
	var votes, queued, mismatched, roomy int
	var blocker, permits string
	v.Rival, votes = c.topRival()
	for reply := range c.of(c.yes | c.no) {
		v.Ticket = max(v.Ticket, reply.LastTicket+1, min(reply.Report.Time, latestSaneTime))
	}
	for reply := range c.of(c.no) {
		v.Crowded = v.Crowded || reply.Waiters > 0
		v.Foreign = v.Foreign || node.IsForeign(reply.Rival)
		if reply.Wait >= 0 {
			v.Wait = sooner(v.Wait, reply.Wait+time.Millisecond)
		}
		if len(reply.Spare) > 0 {
			roomy++
		}
		switch reply.Code {
		case node.Queued:
			queued++
			blocker = max(blocker, reply.Rival)
		case node.Mismatch:
			mismatched++
			permits = reply.Rival
		}
	}
	silent := c.nodes - size(c.yes|c.no)
	v.Roomy = roomy > 0 && roomy+size(c.yes)+c.tally.Undecided() >= c.majority()
	switch {
	case mismatched > 0 && mismatched+size(c.unable) >= c.majority(): // fewer may be leftovers, which a slow node can yet show
		v.Reason, v.Rival = Mismatch, permits
	case queued > 0 && queued+size(c.yes) >= c.majority():
		v.Reason, v.Rival = Behind, blocker
	case votes >= c.majority():
		v.Reason = Taken
	default:
		v.Hidden = votes+silent >= c.majority()
	}
	return v
}

func sooner(known, other time.Duration) time.Duration {
	if known == 0 {
		return other
	}
	return min(known, other)
}

func (c *Count) withoutQuorum() Verdict {
	v := Verdict{Reason: NoQuorum}
	lasting, allYoung := 0, true
	for index, reply := range c.replies[:c.nodes] {
		if reply == nil {
			continue
		}
		allYoung = allYoung && reply.Report != nil && reply.Report.Young
		fault := c.Fault(index)
		if _, twin := c.Twin(index); twin || fault != nil && fault.Lasting {
			lasting++
		} else if fault != nil && fault.State == node.Waiting {
			v.Wait = sooner(v.Wait, fault.WaitLeft)
		}
	}
	v.Hopeless = c.blocks(lasting)
	v.FirstUse = allYoung && v.Wait > 0
	return v
}

func (c *Count) of(nodes node.Set) iter.Seq[*node.Reply] {
	return func(yield func(*node.Reply) bool) {
		for index, reply := range c.replies[:c.nodes] {
			if nodes>>index&1 != 0 && !yield(reply) {
				return
			}
		}
	}
}

func (c *Count) topRival() (rival string, votes int) {
	for candidate := range c.of(c.no) {
		same := 0
		for reply := range c.of(c.no) {
			if reply.Rival == candidate.Rival {
				same++
			}
		}
		if same > votes {
			rival, votes = candidate.Rival, same
		}
	}
	return rival, votes
}

// sparePermits assumes the best of nodes that listed none because they granted
// or have yet to reply.
func (c *Count) sparePermits() (spare []int) {
	for lister := range c.of(c.no) {
		for _, permit := range lister.Spare {
			free := size(c.yes) + c.tally.Undecided()
			for reply := range c.of(c.no) {
				if slices.Contains(reply.Spare, permit) {
					free++
				}
			}
			if free >= c.majority() && !slices.Contains(spare, permit) {
				spare = append(spare, permit)
			}
		}
	}
	return spare
}
