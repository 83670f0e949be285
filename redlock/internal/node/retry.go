package node

import (
	"sync"
	"time"

	"github.com/jonboulle/clockwork"
)

const (
	retryPause = 200 * time.Millisecond
	// maxRetries bounds the memory that a dead node costs. What does not fit
	// is left to expire.
	maxRetries = 4096
)

// retries holds the clean-ups that are to be sent again.
type retries struct {
	mu      sync.Mutex
	ops     []*Op
	timer   clockwork.Timer // set while ops is not empty
	stopped bool
}

// considerRetry schedules a clean-up again if it failed, or if it may have
// overtaken a request that timed out.
func (n *Node) considerRetry(op *Op, reply *Reply) {
	switch reply.Code {
	case Failed:
		if reply.Fault.Lasting {
			return
		}
	case Missing:
		if op.Claim.unsure.And(^n.bit)&n.bit == 0 {
			return
		}
	default:
		return
	}
	if op.needless(n.bit) {
		return
	}
	r := &n.retries
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stopped || len(r.ops) == maxRetries {
		return
	}
	r.ops = append(r.ops, op)
	if r.timer == nil {
		r.timer = n.cfg.Clock.AfterFunc(retryPause, n.resubmit)
	}
}

func (n *Node) resubmit() {
	r := &n.retries
	r.mu.Lock()
	ops := r.ops
	r.ops, r.timer = nil, nil
	r.mu.Unlock()

	now := n.cfg.Clock.Now()
	for _, op := range ops {
		again, passed := *op, now.Sub(op.Made)
		again.Sink, again.Made, again.RetryFor, again.TTL = nil, now, op.RetryFor-passed, max(op.TTL-passed, 0)
		if again.Verb == Retract { // its waiter may have left by now
			again.Verb, again.TTL, again.Arg = Release, 0, ""
		}
		if again.RetryFor > 0 {
			n.Submit(&again)
		}
	}
}

func (r *retries) stop() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stopped = true
	if r.timer != nil {
		r.timer.Stop()
	}
}
