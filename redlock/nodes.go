package redlock

import (
	"context"
	"sync"

	"github.com/quorumlock/quorumlock/quorum"
	"github.com/quorumlock/quorumlock/redlock/internal/node"
)

func (l *Locker) majority() int { return quorum.Majority(len(l.nodes)) }

// eachNode calls fn for all nodes at once and waits for every call.
func (l *Locker) eachNode(fn func(*node.Node)) {
	var calls sync.WaitGroup
	for _, n := range l.nodes {
		calls.Go(func() { fn(n) })
	}
	calls.Wait()
}

// onNodes calls fn for each node, and fails unless need of the calls succeed.
func (l *Locker) onNodes(ctx context.Context, need int, fn func(*node.Node) error) error {
	errs := make([]error, len(l.nodes))
	l.eachNode(func(n *node.Node) { errs[n.Index] = fn(n) })
	var faults []nodeFault
	for index, err := range errs {
		if err != nil {
			faults = append(faults, nodeFault{l.nodes[index].Name, err})
		}
	}
	if len(l.nodes)-len(faults) >= need {
		return nil
	}
	err := &quorumError{need: need, nodes: len(l.nodes), faults: faults}
	if ctx.Err() != nil {
		return gaveUp(ctx, err)
	}
	return err
}
