package node

import (
	"slices"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"
)

func TestPassingALockOnIgnoresTheQueueButNotAHolder(t *testing.T) {
	for holder, want := range map[string]struct {
		release, acquire Code
		stored           string
	}{
		"ql1 old":   {Done, Done, "ql1 new"},
		"":          {Missing, Done, "ql1 new"},
		"ql1 new":   {Missing, Done, "ql1 new"}, // as when the batch is sent again
		"ql1 rival": {Missing, Held, "ql1 rival"},
	} {
		server := miniredis.RunT(t)
		n := startNode(t, redis.NewClient(&redis.Options{Addr: server.Addr()}))
		send := func(items ...item) {
			if fault, _ := n.send(t.Context(), items, time.Now()); fault != nil {
				t.Fatal(fault)
			}
		}
		op := func(verb Verb, value string, ttl time.Duration) *Op {
			return &Op{Verb: verb, Claim: NewClaim("job", value), Kind: Exclusive, Manner: Barge, TTL: ttl}
		}
		waiter := op(Retract, "ql1 waiter", time.Minute)
		waiter.Arg = Entry(Exclusive, 1, true, "other", "1")
		send(item{op: waiter, first: true})
		if holder != "" {
			send(item{op: op(Acquire, holder, time.Minute), first: true})
		}

		items := []item{{op: op(Release, "ql1 old", 0), first: true}, {op: op(Acquire, "ql1 new", time.Minute)}}
		if !n.partition(items, time.Now())[0].passesOn() {
			t.Fatal("the batch was not seen to pass a lock on")
		}
		send(items...)

		stored, _ := server.Get("job")
		if items[0].reply.Code != want.release || items[1].reply.Code != want.acquire || stored != want.stored || server.TTL("job") != time.Minute {
			t.Errorf("held by %q: release %v, acquire %v, left %q for %v; want %+v",
				holder, items[0].reply.Code, items[1].reply.Code, stored, server.TTL("job"), want)
		}
		if queue, _ := server.ZMembers("__quorumlock:queue"); !slices.Equal(queue, []string{"job__quorumlock:" + waiter.Arg}) {
			t.Errorf("held by %q: the queue is %q", holder, queue)
		}
	}
}
