package sweep

import (
	"context"
	"slices"
	"sync"

	"github.com/quorumlock/quorumlock/redlock"
	"github.com/quorumlock/quorumlock/simulate/load"
)

// NodeLatency is how long one node took to answer batches of requests.
type NodeLatency struct {
	Node, Version string
	// State is the last one seen; a node that never answered is unreachable.
	State   redlock.NodeState
	Batches load.Latency
}

// nodeWatcher is a redlock.Observer that ignores everything until watch.
type nodeWatcher struct {
	mu    sync.Mutex
	nodes []*watchedNode
}

type watchedNode struct {
	NodeLatency
	batches load.Recorder
}

func (w *nodeWatcher) watch(health []redlock.NodeHealth) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, h := range health {
		w.nodes = append(w.nodes, &watchedNode{NodeLatency: NodeLatency{Node: h.Node, Version: h.Version, State: redlock.NodeUnreachable}})
	}
}

func (w *nodeWatcher) NodeAnswered(e redlock.NodeEvent) {
	w.mu.Lock()
	defer w.mu.Unlock()
	i := slices.IndexFunc(w.nodes, func(n *watchedNode) bool { return n.Node == e.Node })
	if i < 0 {
		return
	}
	w.nodes[i].State = e.State
	if e.State != redlock.NodeUnreachable {
		w.nodes[i].batches.Record(e.Latency)
	}
}

func (w *nodeWatcher) latencies() (each []NodeLatency) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, n := range w.nodes {
		n.Batches = n.batches.Latency()
		each = append(each, n.NodeLatency)
	}
	return each
}

func (*nodeWatcher) Acquired(context.Context, redlock.AcquireEvent) {}
func (*nodeWatcher) Released(context.Context, redlock.ReleaseEvent) {}
func (*nodeWatcher) Renewed(redlock.RenewEvent)                     {}
