package redlock_test

import (
	"net/url"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/quorumlock/quorumlock/redlock"
	"github.com/quorumlock/quorumlock/redlock/redlocktest/realnode"
)

func failoverOptions(g *realnode.SentinelGroup) *redis.FailoverOptions {
	return &redis.FailoverOptions{MasterName: realnode.MasterName, SentinelAddrs: []string{g.Sentinel.Addr()}}
}

func TestSentinelFailoverAsTheOnlyVote(t *testing.T) {
	t.Parallel()
	g := realnode.RunSentinelGroup(t)
	maxTTL := redlock.WithMaxTTL(failoverTTL)
	dialled := dial(t, []string{g.URL()}, maxTTL)
	borrowed := borrow(t, []redis.UniversalClient{closing(t, redis.NewFailoverClient(failoverOptions(g)))}, maxTTL)
	must(t, dialled.AdmitNewNodes(t.Context()))

	checkFailover(t, g.Master, g.Replica, "job", func() {
		g.Master.Kill()
		must(t, g.AwaitMaster(g.Replica))
	}, dialled, borrowed)
}

func TestSentinelFailoverAsOneVoteOfThree(t *testing.T) {
	t.Parallel()
	g, f := realnode.RunSentinelGroup(t, "--requirepass", "hunter2", "--masterauth", "hunter2"), realFleet(t, 2)
	options := failoverOptions(g)
	options.Password = "hunter2"
	groupURL := g.URL() + "&" + url.Values{"password": {options.Password}}.Encode()
	dialled := dial(t, append([]string{groupURL}, f.addrs...))
	borrowed := borrow(t, append(f.clientsWith(redis.Options{}), closing(t, redis.NewFailoverClient(options))))
	must(t, borrowed.AdmitNewNodes(t.Context()))

	contest, lock := startContest(t, "contested", dialled, borrowed), take(t, dialled, "held")
	g.Master.Kill()
	contest.awaitProgress()
	must(t, g.AwaitMaster(g.Replica))
	eventually(t, "the locker has found the new master", func() bool {
		health := dialled.Diagnose(t.Context())
		wantNoSecret(t, health)
		return health[0].State == redlock.NodeWaiting
	})
	contest.awaitProgress()

	// The new master cannot grant yet, but it soon counts for a lock that is held.
	eventually(t, "a renewal has made up for any write that the replica missed", func() bool {
		return lock.Extend(t.Context()) == nil && g.Replica.Client().Exists(t.Context(), "held").Val() == 1
	})
	f.kill(0)
	eventually(t, "the lock is renewed", func() bool { return lock.Extend(t.Context()) == nil })
}
