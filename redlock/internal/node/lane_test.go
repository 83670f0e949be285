package node

import (
	"context"
	"errors"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"
)

// startNode returns a node that ends, along with its client, when the test does.
func startNode(t *testing.T, client redis.UniversalClient) *Node {
	var group errgroup.Group
	n, err := New(0, "", client, &Config{
		Clock: clockwork.NewRealClock(), Group: &group, Timeout: time.Second, OnBatch: func(*Node, *Fault, time.Duration) {},
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		n.Close()
		_ = group.Wait()
		_ = client.Close()
	})
	return n
}

func TestRenewalsDoNotPileUpOnANodeThatCannotKeepUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := redis.NewClient(&redis.Options{Addr: "127.0.0.1:1", Dialer: refuse})
		client.AddHook(slowServer{})
		n := startNode(t, client)
		const perSecond, ttl = 2000, 3 * time.Second
		claim := NewClaim("job", "value") // one key has one batch in flight
		for range 60 {
			for range perSecond {
				n.Submit(&Op{Verb: Keep, Claim: claim, TTL: ttl, Made: time.Now()})
			}
			time.Sleep(time.Second)
		}
		n.lane.mu.Lock()
		if queued := len(n.lane.queue); queued > 2*4*perSecond {
			t.Errorf("%d renewals are queued, where a TTL brings %d", queued, 3*perSecond)
		}
		n.lane.mu.Unlock()
	})
}

// slowServer answers every command just in time.
type slowServer struct{}

func (slowServer) ProcessHook(redis.ProcessHook) redis.ProcessHook {
	return func(_ context.Context, cmd redis.Cmder) error {
		time.Sleep(900 * time.Millisecond)
		cmd.(sentOnce).SetVal([]any{"", "   ", "1", "0"})
		return nil
	}
}

func (slowServer) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

func (slowServer) DialHook(next redis.DialHook) redis.DialHook { return next }

func refuse(context.Context, string, string) (net.Conn, error) { return nil, errors.ErrUnsupported }
