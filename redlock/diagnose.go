package redlock

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/quorumlock/quorumlock/redlock/internal/node"
)

// NodeState says whether a node can vote and, if not, the kind of reason.
type NodeState string

// The states of a node.
const (
	NodeReady       = NodeState(node.Ready)
	NodeUnreachable = NodeState(node.Unreachable)
	NodeWaiting     = NodeState(node.Waiting) // it may have forgotten a lock
	NodeReplica     = NodeState(node.Replica)
	NodeDuplicate   = NodeState(node.Duplicate) // the same server as an earlier node
	NodeEvicting    = NodeState(node.Evicting)
	NodeDenied      = NodeState(node.Denied) // by a password or an ACL
	NodeTooOld      = NodeState(node.TooOld)
	NodeFailing     = NodeState(node.Failing) // any other error, such as OOM or LOADING
)

// NodeHealth is what [Locker.Diagnose] found out about one node. For a Redis
// Cluster it describes the shard that is worst off.
type NodeHealth struct {
	Node  string
	State NodeState
	Err   error // the cause and the remedy; nil if it is ready

	// These are zero if the node did not answer.
	Version     string
	Latency     time.Duration
	ClockOffset time.Duration // of its clock from the locker's
	WaitLeft    time.Duration // until it votes, if it is waiting
	Wakeups     bool          // it lets this user publish and subscribe, so waiters need not poll
}

// Diagnose tells for each node whether it can vote, and if not, why. Like any
// first use, it admits nodes that can show that they have lost nothing.
func (l *Locker) Diagnose(ctx context.Context) []NodeHealth {
	_ = l.admit(ctx, l.assumeNew) // why it fails shows below
	health := make([]NodeHealth, len(l.nodes))
	servers := make([][]string, len(l.nodes))
	l.eachNode(func(n *node.Node) { health[n.Index], servers[n.Index] = l.examine(ctx, n) })

	for index := range health {
		h := &health[index]
		fault, _ := errors.AsType[*node.Fault](h.Err)
		for other, ids := range servers {
			switch {
			case fault != nil && fault.Group != "" && slices.Contains(ids, fault.Group):
				h.Err = fmt.Errorf("is a replica of %s, and one replication group is one vote; list independent masters only", health[other].Node)
			case other < index && h.State != NodeDuplicate && slices.ContainsFunc(servers[index], func(id string) bool { return slices.Contains(ids, id) }):
				h.State, h.Err = NodeDuplicate, node.DuplicateOf(health[other].Node)
			}
		}
	}
	return health
}

// examine also returns the ids of the node's servers.
func (l *Locker) examine(ctx context.Context, n *node.Node) (health NodeHealth, servers []string) {
	health = NodeHealth{Node: n.Name, State: NodeReady}
	defer func() {
		if fault, ok := errors.AsType[*node.Fault](health.Err); ok {
			health.State, health.WaitLeft = NodeState(fault.State), fault.WaitLeft
		} else if health.Err != nil {
			health.State = NodeUnreachable
		}
	}()
	records, err := n.Census(ctx)
	if err != nil {
		health.Err = err
		return health, nil
	}
	start := l.clock.Now()
	surveys, err := n.Survey(ctx, records)
	if err != nil {
		health.Err = err
		return health, nil
	}
	halfway := start.Add(l.clock.Since(start) / 2)
	health.Latency, health.Wakeups = n.RoundTrip(), n.CanListen(ctx, l.id)

	var worst *node.Fault
	for _, record := range records {
		if record.Waiting != nil && (worst == nil || record.Waiting.WaitLeft > worst.WaitLeft) {
			worst = record.Waiting
		}
	}
	for _, s := range surveys {
		if s.ID != "" {
			servers = append(servers, s.ID)
		}
		if s.Flaw != nil {
			worst = s.Flaw
		}
		if offset := time.UnixMicro(s.Time).Sub(halfway); offset.Abs() > health.ClockOffset.Abs() {
			health.ClockOffset = offset
		}
		health.Version, health.Wakeups = s.Version, health.Wakeups && s.MayPublish
	}
	if worst != nil {
		health.Err = worst
	}
	return health, servers
}
