package realnode

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/redis/go-redis/v9"
)

// MasterName is the name under which a SentinelGroup's master is monitored.
const MasterName = "locks"

// SentinelGroup is a master, its replica, and one sentinel that promotes the
// replica about a second after the master stops answering.
type SentinelGroup struct {
	// Master and Replica are the roles at the start.
	Master, Replica, Sentinel *Node
}

// StartSentinelGroup starts a group that is ready to fail over. config applies
// to the master and the replica.
func StartSentinelGroup(config ...string) (*SentinelGroup, error) {
	nodes, err := Start(2, config...)
	if err != nil {
		return nil, err
	}
	g := &SentinelGroup{Master: nodes[0], Replica: nodes[1]}
	if err := g.form(); err != nil {
		g.Close()
		return nil, err
	}
	return g, nil
}

// RunSentinelGroup is StartSentinelGroup for a test.
func RunSentinelGroup(tb testing.TB, config ...string) *SentinelGroup {
	tb.Helper()
	return run(tb, func() (*SentinelGroup, error) { return StartSentinelGroup(config...) })
}

func (g *SentinelGroup) form() (err error) {
	if err := g.Replica.Follow(g.Master); err != nil {
		return err
	}
	if g.Sentinel, err = startSentinel(g.Master); err != nil {
		return err
	}
	return await("the sentinel to know the replica", func(ctx context.Context) bool {
		replicas := redis.NewMapStringStringSliceCmd(ctx, "SENTINEL", "REPLICAS", MasterName)
		return g.Sentinel.client.Process(ctx, replicas) == nil &&
			slices.ContainsFunc(replicas.Val(), func(replica map[string]string) bool {
				return replica["flags"] == "slave" && replica["master-link-status"] == "ok"
			})
	})
}

func startSentinel(master *Node) (*Node, error) {
	n, err := newNode(1, "")
	if err != nil {
		return nil, err
	}
	path := filepath.Join(n.dir, "sentinel.conf")
	config := fmt.Sprintf(`sentinel monitor %[1]s %[2]s %[3]s 1
sentinel down-after-milliseconds %[1]s 1000
sentinel failover-timeout %[1]s 3000
`, MasterName, host, master.ports[0].number)
	if password := master.client.Options().Password; password != "" {
		config += fmt.Sprintf("sentinel auth-pass %s %q\n", MasterName, password)
	}
	if err := os.WriteFile(path, []byte(config), 0o600); err != nil {
		n.Close()
		return nil, err
	}
	return n.firstLaunch(append([]string{path, "--sentinel"}, n.args...))
}

// URL returns the group as one node for redlock.Dial.
func (g *SentinelGroup) URL() string {
	return "redis+sentinel://" + g.Sentinel.Addr() + "?" + url.Values{"master_name": {MasterName}}.Encode()
}

// AwaitMaster waits until the sentinel names node as the master.
func (g *SentinelGroup) AwaitMaster(node *Node) error {
	return await("the sentinel to name "+node.Addr(), func(ctx context.Context) bool {
		addr, _ := g.Sentinel.client.Do(ctx, "SENTINEL", "GET-MASTER-ADDR-BY-NAME", MasterName).StringSlice()
		return slices.Equal(addr, []string{host, node.ports[0].number})
	})
}

// Close ends the group's servers.
func (g *SentinelGroup) Close() { Nodes{g.Sentinel, g.Replica, g.Master}.Close() }
