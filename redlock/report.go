package redlock

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/quorumlock/quorumlock/redlock/internal/node"
)

// warningGap keeps a node that comes and goes from flooding the log.
const warningGap = 10 * time.Second

// health is what the log last said of each node.
type health struct {
	inUse atomic.Bool // some node has been able to vote
	twins atomic.Bool // have been reported
	nodes [MaxNodes]struct {
		voted, troubled atomic.Bool

		mu       sync.Mutex
		state    node.State
		warnedAt time.Time
	}
}

func (l *Locker) noteBatch(n *node.Node, fault *node.Fault, latency time.Duration) {
	state, seen := node.Ready, &l.health.nodes[n.Index]
	if fault != nil {
		state = fault.State
	}
	if l.observer != nil {
		l.observer.NodeAnswered(NodeEvent{Node: n.Name, State: NodeState(state), Latency: latency})
	}
	if fault == nil {
		if !seen.voted.Load() {
			seen.voted.Store(true)
			l.health.inUse.Store(true)
		}
		if seen.troubled.Load() && seen.troubled.Swap(false) {
			l.logger.Info("redlock: node can vote again", "node", n.Name)
		}
		return
	}
	// On first use all nodes wait, which admission explains if it lasts. They are
	// not admitted at the very same moment.
	justMet := !seen.voted.Load() && fault.WaitLeft > l.guard().Grants-attemptWindow
	if l.isClosed() || state == node.Waiting && (!l.health.inUse.Load() || justMet) {
		return
	}
	now := l.clock.Now()
	seen.mu.Lock()
	news := (!seen.troubled.Load() || state != seen.state) && (seen.warnedAt.IsZero() || now.Sub(seen.warnedAt) >= warningGap)
	if news {
		seen.state, seen.warnedAt = state, now
		seen.troubled.Store(true)
	}
	seen.mu.Unlock()
	if news {
		l.logger.Warn("redlock: node cannot vote", "node", n.Name, "state", string(state), "reason", fault.Error())
	}
}

func (l *Locker) noteTwins(one, other int) {
	if !l.health.twins.Swap(true) {
		l.logger.Warn("redlock: node cannot vote", "node", l.nodes[one].Name, "state", string(node.Duplicate),
			"reason", node.DuplicateOf(l.nodes[other].Name).Error())
	}
}

// noteEnd reports a lock that has ended; loss is nil if that was on purpose.
func (l *Locker) noteEnd(lock *Lock, loss error) {
	if l.observer != nil {
		l.observer.Released(lock.values, ReleaseEvent{Name: lock.Name(), Kind: lock.kind, Start: lock.since, Held: l.clock.Since(lock.since), Err: loss})
	}
	if loss != nil && !errors.Is(loss, ErrClosed) {
		l.logger.WarnContext(lock.values, "redlock: lock lost", "name", lock.Name(), "reason", loss.Error())
	}
}
