package node

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/redis/go-redis/v9"
)

// restartedCluster reports each record as just rewritten, and fails one batch.
type restartedCluster struct {
	*redis.ClusterClient

	mu      sync.Mutex
	batches int
	records map[any]bool
}

func (*restartedCluster) MasterForKey(context.Context, string) (*redis.Client, error) {
	return nil, errors.ErrUnsupported
}

func (*restartedCluster) ReloadState(context.Context) {}

func (*restartedCluster) DialHook(next redis.DialHook) redis.DialHook { return next }

func (c *restartedCluster) answer(_ context.Context, cmds []redis.Cmder) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.batches++
	for _, cmd := range cmds {
		if c.batches == 5 {
			cmd.SetErr(errors.New("lost"))
			continue
		}
		since := "0"
		if record := cmd.Args()[3]; !c.records[record] {
			c.records[record], since = true, "1000"
		}
		cmd.(sentOnce).SetVal([]any{"", "id " + since + "  ", "1", "0"})
	}
	return nil
}

func (c *restartedCluster) ProcessHook(redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		_ = c.answer(ctx, []redis.Cmder{cmd})
		return cmd.Err()
	}
}

func (c *restartedCluster) ProcessPipelineHook(redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return c.answer
}

func TestSweepReachesEverySlotPastAFailedBatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := &restartedCluster{ClusterClient: redis.NewClusterClient(&redis.ClusterOptions{Dialer: refuse}), records: map[any]bool{}}
		cluster.AddHook(cluster)
		n := startNode(t, cluster)
		if _, err := n.Ask(t.Context(), Op{Verb: Inspect, Claim: NewClaim("job", "")}); err != nil {
			t.Fatal(err)
		}
		synctest.Wait()
		if got := len(cluster.records); got != clusterSlots {
			t.Errorf("%d slots have a record, want %d", got, clusterSlots)
		}
	})
}
