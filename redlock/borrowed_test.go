package redlock_test

import (
	"context"
	"reflect"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/quorumlock/quorumlock/redlock"
)

// clientsWith returns a new client for each node, made from the same options.
func (f *fleet) clientsWith(options redis.Options) (clients []redis.UniversalClient) {
	for _, options.Addr = range f.addrs {
		clients = append(clients, closing(f.t, redis.NewClient(new(options))))
	}
	return clients
}

// promptly fails if call takes as long as a default client's read timeout.
func promptly(t *testing.T, what string, call func()) {
	t.Helper()
	start := time.Now()
	call()
	if took := time.Since(start); took > 4*time.Second {
		t.Errorf("%s took %v", what, took)
	}
}

func settingsOf(client redis.UniversalClient) []any {
	o := client.(*redis.Client).Options()
	return []any{o.ReadTimeout, o.WriteTimeout, o.DialTimeout, o.MaxRetries, o.PoolSize, o.Protocol, o.ContextTimeoutEnabled}
}

func TestBorrowedClientsWithFrozenAndDeadNodes(t *testing.T) {
	t.Parallel()
	for name, options := range map[string]redis.Options{
		"default":                     {},
		"no timeouts, many retries":   {ReadTimeout: -1, WriteTimeout: -1, MaxRetries: 100},
		"one connection, no deadline": {PoolSize: 1, ReadTimeout: -2, WriteTimeout: -2, ContextTimeoutEnabled: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := realFleet(t, 5).admit()
			clients := f.clientsWith(options)
			before, locker := settingsOf(clients[0]), borrow(t, clients)
			must(t, f.real[0].Freeze())
			f.kill(1)

			promptly(t, "locking without a minority", func() {
				for range 3 {
					cycle(t, locker, "job")
				}
			})
			lock := take(t, locker, "held", redlock.TTL(2*time.Second))
			_, err := locker.Lock(t.Context(), "held", redlock.Fair(), redlock.Wait(50*time.Millisecond))
			wantError(t, err, context.DeadlineExceeded)

			must(t, f.real[2].Freeze())
			promptly(t, "failing without a majority", func() {
				_, err := locker.TryLock(t.Context(), "job")
				wantError(t, err, redlock.ErrNoQuorum)
			})
			promptly(t, "the notice", func() { <-lock.Context().Done() })
			promptly(t, "Ping", func() { wantError(t, locker.Ping(t.Context()), redlock.ErrNoQuorum) })
			promptly(t, "Close", func() { must(t, locker.Close()) })

			must(t, f.real[0].Thaw())
			for _, client := range []redis.UniversalClient{clients[0], clients[4]} {
				// This takes longer than the node timeout, which must not have stuck.
				must(t, client.Do(t.Context(), "WAIT", 1, 600).Err())
				if after := settingsOf(client); !reflect.DeepEqual(after, before) {
					t.Errorf("the client's settings went from %v to %v", before, after)
				}
			}
		})
	}
}

// instrumented stands for the wrappers that tracing libraries hand out.
type instrumented struct{ redis.UniversalClient }

func TestWrappedClientsWithAFrozenNode(t *testing.T) {
	t.Parallel()
	f := realFleet(t, 3).admit()
	clients := f.clientsWith(redis.Options{ReadTimeout: 15 * time.Second})
	for i, client := range clients {
		clients[i] = instrumented{client}
	}
	locker := borrow(t, clients, redlock.WithNodeTimeout(300*time.Millisecond))
	cycle(t, locker, "job")
	must(t, f.real[0].Freeze())
	promptly(t, "locking without a minority", func() { cycle(t, locker, "job") })
	must(t, f.real[1].Freeze())
	promptly(t, "failing without a majority", func() {
		_, err := locker.TryLock(t.Context(), "job")
		wantError(t, err, redlock.ErrNoQuorum)
	})
	promptly(t, "Ping", func() { wantError(t, locker.Ping(t.Context()), redlock.ErrNoQuorum) })
	promptly(t, "Names", func() { wantError(t, errorOf(locker.Names(t.Context())), redlock.ErrNoQuorum) })
	promptly(t, "Diagnose", func() { wantStates(t, locker, redlock.NodeUnreachable, redlock.NodeUnreachable, redlock.NodeReady) })
	promptly(t, "Close", func() { must(t, locker.Close()) })
}

func TestClientsClosedByTheirOwner(t *testing.T) {
	t.Parallel()
	clients := embeddedFleet(t, 3).admit().clientsWith(redis.Options{})
	locker := borrow(t, clients)
	for _, client := range clients {
		must(t, client.Close())
	}
	wantHopeless(t, locker, "client is closed")
}

// Over TLS, as here, go-redis cannot see that a server has closed an idle connection.
func TestPoolOfClosedConnectionsFailsNoCall(t *testing.T) {
	for name, call := range map[string]func(context.Context, *redlock.Locker) error{
		"TryLock": func(ctx context.Context, l *redlock.Locker) error { return errorOf(l.TryLock(ctx, "job")) },
		"Ping":    func(ctx context.Context, l *redlock.Locker) error { return l.Ping(ctx) },
		"Names":   func(ctx context.Context, l *redlock.Locker) error { return errorOf(l.Names(ctx)) },
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, 1, func(t *testing.T, b *bubble) {
				locker, wires := b.wired(redlock.WithNodeTimeout(5 * time.Second))
				delayReplies(time.Millisecond, wires...)
				var pings errgroup.Group
				for range 16 {
					pings.Go(func() error { return locker.Ping(t.Context()) })
				}
				must(t, pings.Wait())
				wires[0].hangUps.Add(1)
				must(t, call(t.Context(), locker))
			})
		})
	}
}
