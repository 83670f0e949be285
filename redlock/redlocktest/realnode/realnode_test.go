package realnode_test

import (
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/quorumlock/quorumlock/redlock/redlocktest/realnode"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func set(t *testing.T, node *realnode.Node, key string) {
	t.Helper()
	must(t, node.Client().Set(t.Context(), key, "v", 0).Err())
}

func expectKeys(t *testing.T, node *realnode.Node, want string) {
	t.Helper()
	keys, err := node.Client().Keys(t.Context(), "*").Result()
	if got := strings.Join(keys, " "); err != nil || got != want {
		t.Fatalf("keys are %q (error %v), want %q", got, err, want)
	}
}

func listening(addr string) bool {
	conn, err := net.Dial("tcp", addr)
	if err == nil {
		conn.Close()
	}
	return err == nil
}

func TestRestartEmptyAndFromSnapshot(t *testing.T) {
	t.Parallel()
	node := realnode.Run(t, 1, "--requirepass", "secret")[0]
	set(t, node, "old")
	must(t, node.Snapshot())
	set(t, node, "new")
	node.Kill()
	if listening(node.Addr()) {
		t.Error("a killed node still listens")
	}
	must(t, node.Restart())
	expectKeys(t, node, "")
	must(t, node.RestartFromSnapshot())
	expectKeys(t, node, "old")
}

func TestFrozenNodeAnswersOnlyAfterThaw(t *testing.T) {
	t.Parallel()
	node := realnode.Run(t, 1)[0]
	err := node.Freeze()
	if errors.Is(err, errors.ErrUnsupported) {
		t.Skip(err)
	}
	must(t, err)
	impatient := redis.NewClient(&redis.Options{Addr: node.Addr(), ReadTimeout: 50 * time.Millisecond, MaxRetries: -1})
	defer impatient.Close()
	if impatient.Ping(t.Context()).Err() == nil {
		t.Error("a frozen node answered")
	}
	must(t, node.Thaw())
	must(t, node.Client().Ping(t.Context()).Err())
}

func TestPromotedReplicaHasOnlyWhatWasReplicated(t *testing.T) {
	t.Parallel()
	master := realnode.Run(t, 1)[0]
	replica := master.RunReplica(t)
	set(t, master, "early")
	must(t, replica.CatchUp(master))
	must(t, replica.Promote())
	set(t, master, "late")
	expectKeys(t, replica, "early")
	must(t, master.Follow(replica))
	expectKeys(t, master, "early")
}

func TestSentinelPromotesTheReplica(t *testing.T) {
	t.Parallel()
	group := realnode.RunSentinelGroup(t)
	must(t, group.AwaitMaster(group.Master))
	group.Master.Kill()
	must(t, group.AwaitMaster(group.Replica))
	set(t, group.Replica, "writable")
}

func TestClusterIsReadyOnReturn(t *testing.T) {
	t.Parallel()
	cluster := realnode.RunCluster(t, 3, 1)
	client := redis.NewClusterClient(&redis.ClusterOptions{Addrs: cluster.Masters.Addrs()})
	defer client.Close()
	for i := range 30 {
		must(t, client.Set(t.Context(), fmt.Sprint(i), "v", 0).Err())
	}
	for i, replica := range cluster.Replicas {
		must(t, replica.CatchUp(cluster.Masters[i]))
		if keys := replica.Client().DBSize(t.Context()).Val(); keys == 0 {
			t.Errorf("replica %d has no keys", i)
		}
	}
}

func TestBadConfigurationIsExplained(t *testing.T) {
	t.Parallel()
	realnode.Require(t)
	if _, err := realnode.Start(2, "--no-such-setting", "1"); err == nil || !strings.Contains(err.Error(), "no-such-setting") {
		t.Errorf("got %v", err)
	}
}

func TestMissingProgram(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	if _, err := realnode.Start(1); !errors.Is(err, realnode.ErrNotInstalled) {
		t.Errorf("got %v", err)
	}
}
