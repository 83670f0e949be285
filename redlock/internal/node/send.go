package node

import (
	"context"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// sentOnce keeps go-redis from resending by itself, which would hide from the
// caller that a command may have run twice, and outlast the node timeout.
type sentOnce struct{ *redis.Cmd }

func (sentOnce) NoRetry() bool { return true }

// exchange is a call on its way to the server and back.
type exchange struct {
	call
	args    []any
	cmd     *redis.Cmd
	resends resends
}

// send runs a batch and sets the reply of every item. It returns the worst
// fault that it met, and whether it learnt the node's state at all.
func (n *Node) send(ctx context.Context, items []item, now time.Time) (worst *Fault, known bool) {
	exchanges := n.partition(items, now)
	vetted := n.vetting.current(now)
	for _, x := range exchanges {
		x.check = x.chooseCheck(n.cfg.Checked, vetted)
		known = known || x.check != noCheck
		x.args = x.encode()
	}
	for pending := exchanges; len(pending) > 0; {
		n.process(ctx, pending)
		var again []*exchange
		for _, x := range pending {
			switch {
			case len(x.items) > 1 && keyDenied(x.cmd.Err()):
				for _, it := range x.items {
					single := &exchange{call: call{keys: x.keys, items: []*item{it}}, resends: x.resends}
					single.check = single.chooseCheck(n.cfg.Checked, vetted)
					single.args = single.encode()
					again = append(again, single)
				}
			case n.prepareResend(x) && ctx.Err() == nil:
				again = append(again, x)
			default:
				n.conclude(x)
			}
		}
		pending = again
	}
	for i := range items {
		if fault := items[i].reply.Unfit(); fault != nil {
			return fault, true
		}
	}
	return nil, known
}

// partition makes one call of a batch, or on a cluster one for each slot.
func (n *Node) partition(items []item, now time.Time) []*exchange {
	if n.cluster == nil {
		x := &exchange{call: call{keys: n.keys, items: make([]*item, len(items))}}
		for i := range items {
			x.items[i] = &items[i]
		}
		return []*exchange{x}
	}
	n.refreshLayout(now)
	var exchanges []*exchange
	bySlot := make(map[int]*exchange, len(items))
	for i := range items {
		slot := items[i].op.Claim.slot()
		x := bySlot[slot]
		if x == nil {
			x = &exchange{call: call{keys: keysAt(n.cfg.Prefix, slotTags()[slot])}}
			bySlot[slot] = x
			exchanges = append(exchanges, x)
		}
		x.items = append(x.items, &items[i])
	}
	return exchanges
}

// process leaves each command's result, or error, in the command.
func (n *Node) process(ctx context.Context, exchanges []*exchange) {
	for _, x := range exchanges {
		x.cmd = redis.NewCmd(ctx, x.args...)
	}
	if len(exchanges) == 1 {
		cmd := exchanges[0].cmd
		cmd.SetErr(n.client.Process(ctx, sentOnce{cmd}))
		return
	}
	pipeline := n.client.Pipeline()
	for _, x := range exchanges {
		_ = pipeline.Process(ctx, sentOnce{x.cmd})
	}
	_, _ = pipeline.Exec(ctx)
}

func (n *Node) prepareResend(x *exchange) bool {
	err := x.cmd.Err()
	switch {
	case err == nil:
		return false
	case x.args[0] == "evalsha" && redis.HasErrorPrefix(err, "NOSCRIPT"):
		x.args = append([]any{"eval", scriptSource}, x.args[2:]...)
		return true
	default:
		return x.resends.allow(n.client, err)
	}
}

// keyDenied spots an ACL refusing a call for one of its keys, which must not
// fail the operations on the others.
func keyDenied(err error) bool {
	return err != nil && redis.HasErrorPrefix(err, "NOPERM") && strings.Contains(err.Error(), " key")
}

// conclude turns a command's result into replies.
func (n *Node) conclude(x *exchange) {
	var report *Report
	result, err := x.cmd.Result()
	if err == nil {
		report, err = x.decode(result, n.cfg.Guard)
	}
	if err != nil {
		fault := classify(err)
		fault.unsent = fault.unsent && x.resends.made == 0
		fault.Lasting = fault.Lasting || fault.State == Replica && !n.mayMaster.Load()
		reply := failure(fault)
		for _, it := range x.items {
			it.reply = reply
		}
		return
	}
	if report.ID != "" {
		n.mayMaster.Store(true)
		n.vetting.note(report)
		n.sweepIfReset(report)
	}
	if x.resends.made == 0 {
		return
	}
	for _, it := range x.items {
		switch {
		case it.op.Verb == Release && it.reply.Code == Missing:
			it.reply = &Reply{Report: report} // the first try may have removed it
		case it.op.Verb.stores():
			it.fresh = false
			it.op.Claim.unsure.Or(n.bit)
		}
	}
}
