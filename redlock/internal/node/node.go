// Package node talks to one voter: a Redis server, a Sentinel group or a whole
// Redis Cluster. It batches operations, runs them with the node check in one
// script, and reports what came back. It knows nothing of majorities.
package node

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"
)

// Config is what the nodes of one locker have in common.
type Config struct {
	Clock   clockwork.Clock
	Group   *errgroup.Group // runs every goroutine of the node
	Prefix  string
	Timeout time.Duration
	Checked bool
	Alone   bool // there is only one node
	Guard   Guard
	// Waking counts the callers that have their answer but have yet to run. Most
	// are about to ask again, so a batch that is not full waits for them. Whoever
	// brings it to 0 must call Flush on every node.
	Waking atomic.Int32
	// OnBatch learns how each batch went; fault is nil if the node could vote.
	// It is not called when a batch of clean-ups, which has no check, went well.
	OnBatch func(node *Node, fault *Fault, latency time.Duration)
}

// Node is one voter.
type Node struct {
	Index int
	Name  string

	cfg     *Config
	bit     Set
	client  redis.UniversalClient
	cluster clusterClient // nil unless the client is one
	ctx     context.Context
	cancel  context.CancelFunc

	keys      ownKeys
	vetting   vetting
	mayMaster atomic.Bool // being a replica may be a passing state
	sweep     sweep
	layouts   layouts

	lane    lane
	retries retries
}

type clusterClient interface {
	ForEachMaster(ctx context.Context, fn func(context.Context, *redis.Client) error) error
	Options() *redis.ClusterOptions
	MasterForKey(ctx context.Context, key string) (*redis.Client, error)
	ReloadState(ctx context.Context)
}

// sentinelAddr is the address that go-redis gives a client of a Sentinel group.
const sentinelAddr = "FailoverClient"

// New returns a node that uses client without changing or closing it. An empty
// name is replaced by the client's address.
func New(index int, name string, client redis.UniversalClient, cfg *Config) (*Node, error) {
	n := &Node{Index: index, cfg: cfg, bit: 1 << index, client: client, keys: keysAt(cfg.Prefix, "")}
	n.Name = fmt.Sprintf("node %d", index+1)
	switch c := client.(type) {
	case *redis.Client:
		n.client = c.WithTimeout(cfg.Timeout)
		if addr := c.Options().Addr; addr == sentinelAddr {
			n.mayMaster.Store(true)
		} else {
			n.Name = addr
		}
	case clusterClient:
		if _, tagged := hashTag(cfg.Prefix); !tagged && strings.Contains(cfg.Prefix, "{") {
			return nil, errors.New("on a Redis Cluster, a { in the prefix must open a whole hash tag, such as {app}")
		}
		n.cluster, n.vetting.manyRecords = c, true
		n.mayMaster.Store(true)
		if addrs := c.Options().Addrs; len(addrs) > 0 {
			n.Name = "cluster " + addrs[0]
		}
	case *redis.Ring:
		return nil, errors.New("a redis.Ring moves keys between servers without their data, so it cannot be a vote; pass each server's own client")
	}
	if name != "" {
		n.Name = name
	}
	n.ctx, n.cancel = context.WithCancel(context.Background())
	return n, nil
}

// WithTimeout returns a context that ends after the node timeout, with that as
// its cause.
func (c *Config) WithTimeout(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	timer := c.Clock.AfterFunc(c.Timeout, func() { cancel(c.timedOut()) })
	return ctx, func() { timer.Stop(); cancel(nil) }
}

func (c *Config) timedOut() *Fault {
	return &Fault{State: Unreachable, Err: fmt.Errorf("did not answer within %v", c.Timeout)}
}

// noteBatch reports a batch. After a failure it has a cluster's layout looked
// up again, which go-redis does only for commands that it may retry itself.
func (n *Node) noteBatch(fault *Fault, latency time.Duration) {
	if n.cluster != nil && fault != nil && (fault.State == Unreachable || fault.State == Failing || fault.State == Replica) {
		n.cluster.ReloadState(n.ctx)
	}
	n.cfg.OnBatch(n, fault, latency)
}

// Drain gives failed clean-ups one more try, and waits until the node has
// nothing left to do or ctx ends.
func (n *Node) Drain(ctx context.Context) {
	n.retries.stop()
	n.resubmit()
	n.awaitSweep(ctx)
	select {
	case <-n.idle():
	case <-ctx.Done():
	}
}

// Close fails what is still queued and tells the node's goroutines to end.
func (n *Node) Close() {
	n.retries.stop()
	n.closeLane()
	n.cancel()
}

// Ask sends operations to this node alone and waits for their replies.
func (n *Node) Ask(ctx context.Context, ops ...Op) ([]*Reply, error) {
	replies := make([]*Reply, 0, len(ops))
	// A batch at a time leaves room in the lane for others.
	for len(ops) > 0 {
		answers := make([]answer, min(len(ops), maxBatch))
		now := n.cfg.Clock.Now()
		for i := range answers {
			op := ops[i]
			answers[i] = make(answer, 1)
			op.Made, op.Sink = now, answers[i]
			n.Submit(&op)
		}
		ops = ops[len(answers):]
		for _, answer := range answers {
			select {
			case reply := <-answer:
				if reply.Code == Failed {
					return nil, reply.Fault
				}
				replies = append(replies, reply)
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		}
	}
	return replies, nil
}

// Ping sends a PING outside the lane.
func (n *Node) Ping(ctx context.Context) error {
	return read(ctx, n.client, redis.NewStatusCmd(ctx, "ping"))
}

type answer chan *Reply

func (a answer) Answer(_ int, reply *Reply) { a <- reply }
