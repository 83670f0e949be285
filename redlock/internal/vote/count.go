// Package vote says what the replies of the nodes add up to. It does no I/O.
package vote

import (
	"math/bits"

	"github.com/quorumlock/quorumlock/quorum"
	"github.com/quorumlock/quorumlock/redlock/internal/node"
)

// MaxNodes is the most nodes that a [Count] holds.
const MaxNodes = 15

// Question is what a round of requests is meant to settle.
type Question uint8

const (
	// Granted asks whether the lock is now ours. Only nodes that cannot have
	// forgotten another holder count.
	Granted Question = iota
	// Kept asks whether the lock is still ours.
	Kept
	// Released asks whether the lock is gone. Any node's word is good for that.
	Released
)

// Count is the replies to one round so far.
type Count struct {
	question Question
	nodes    int
	tally    quorum.Tally
	replies  [MaxNodes]*node.Reply

	// A node that has replied is in exactly one of these three.
	yes, no, unable node.Set
	// Missing holds the nodes that lack the claim, whether they count or not.
	Missing node.Set
}

// New returns a count with no replies.
func New(question Question, nodes int) Count {
	return Count{question: question, nodes: nodes, tally: quorum.NewTally(nodes)}
}

func size(s node.Set) int { return bits.OnesCount32(s) }

// Add counts a node's reply. Only its first counts.
func (c *Count) Add(index int, reply *node.Reply) {
	if c.replies[index] != nil {
		return
	}
	bit := node.Set(1) << index
	c.replies[index] = reply
	if reply.Code == node.Missing {
		c.Missing |= bit
	}
	_, twin := c.Twin(index)
	switch {
	case c.question == Released && reply.Code == node.Spared:
		c.yes |= bit
	case reply.Code == node.Spared, c.Fault(index) != nil, twin:
		c.unable |= bit
	case reply.Code == node.Done:
		c.yes |= bit
	default:
		c.no |= bit
	}
	c.tally.Record(index, c.yes&bit != 0)
}

// Reply returns a node's reply, or nil if there is none yet.
func (c *Count) Reply(index int) *node.Reply { return c.replies[index] }

// Fault returns what keeps a node's reply from counting, other than a twin.
func (c *Count) Fault(index int) *node.Fault {
	reply := c.replies[index]
	switch {
	case reply == nil:
		return nil
	case c.question == Granted:
		return reply.Unfit()
	case reply.Report == nil || c.question == Released:
		return reply.Fault
	case reply.Report.Flaw != nil:
		return reply.Report.Flaw
	default:
		return reply.Report.Unsettled
	}
}

// Twin returns the node that has already voted for the same server.
func (c *Count) Twin(index int) (other int, found bool) {
	reply := c.replies[index]
	if c.question == Released || reply == nil || reply.Report == nil || reply.Report.ID == "" || (c.yes|c.no)>>index&1 != 0 {
		return 0, false
	}
	for voted := c.yes | c.no; voted != 0; voted &= voted - 1 {
		if other := bits.TrailingZeros32(voted); c.replies[other].Report.ID == reply.Report.ID {
			return other, true
		}
	}
	return 0, false
}

func (c *Count) majority() int { return quorum.Majority(c.nodes) }

// blocks reports whether so many nodes leave too few for a majority.
func (c *Count) blocks(nodes int) bool { return c.nodes-nodes < c.majority() }

// Won reports whether a majority said yes.
func (c *Count) Won() bool { return c.tally.Outcome() == quorum.Won }

// Gone reports whether so many nodes lack the claim that no majority has it.
func (c *Count) Gone() bool { return c.blocks(size(c.Missing)) }

// Quorate reports whether a majority could vote, for or against.
func (c *Count) Quorate() bool { return size(c.yes|c.no) >= c.majority() }

// Decided reports whether further replies can add nothing of use.
func (c *Count) Decided() bool {
	pending := c.tally.Undecided()
	switch {
	case c.Won() || pending == 0:
		return true
	case c.tally.Outcome() == quorum.Pending:
		return false
	case c.question != Granted:
		return c.Gone() || !c.blocks(size(c.Missing)+pending) && (c.question == Kept || c.Quorate() || c.blocks(size(c.unable)))
	case c.blocks(size(c.unable)):
		return true
	default:
		_, votes := c.topRival()
		return votes >= c.majority()
	}
}

// Contested reports whether a majority has voted without deciding anything. A
// straggler could, but may never answer.
func (c *Count) Contested() bool { return c.question == Granted && c.Quorate() && !c.Decided() }

// latestSaneTime, in microseconds, is in the year 2112. A clock beyond it is
// wrong, and following it would use up the tokens below 2^53 for good.
const latestSaneTime = 1 << 52

// Floor returns a number that no earlier holder's fencing token is above: the
// highest of the counters and clocks that came with the yes votes. The counters
// are enough while nodes keep their data; a node that lost it waits until its
// clock has passed every token that it forgot.
func (c *Count) Floor() (floor int64) {
	for yes := c.yes; yes != 0; yes &= yes - 1 {
		report := c.replies[bits.TrailingZeros32(yes)].Report
		floor = max(floor, report.Fence)
		if report.Time < latestSaneTime {
			floor = max(floor, report.Time)
		}
	}
	return floor
}
