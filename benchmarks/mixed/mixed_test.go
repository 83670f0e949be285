package mixed

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/go-redsync/redsync/v4"
	redsyncredis "github.com/go-redsync/redsync/v4/redis"
	"github.com/go-redsync/redsync/v4/redis/goredis/v9"
	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/quorumlock/quorumlock/redlock"
	"github.com/quorumlock/quorumlock/redlock/redlocktest/realnode"
)

// A lock's key is the locker's prefix and its name, but redsync's name alone.
const prefix, name = "app:", "stock"

// lease is far longer than any test, so that none depends on the machine's speed.
const lease = 5 * time.Minute

type fleet struct {
	t       *testing.T
	nodes   realnode.Nodes
	redsync *redsync.Redsync
}

func newFleet(t *testing.T) fleet {
	t.Helper()
	f := fleet{t: t, nodes: realnode.Run(t, 3)}
	var pools []redsyncredis.Pool
	for _, node := range f.nodes {
		pools = append(pools, goredis.NewPool(node.Client()))
	}
	f.redsync = redsync.New(pools...)
	f.must(f.locker().AdmitNewNodes(t.Context()))
	return f
}

func (f fleet) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f fleet) locker() *redlock.Locker {
	f.t.Helper()
	locker, err := redlock.Dial(f.nodes.Addrs(), redlock.WithPrefix(prefix),
		redlock.WithMaxTTL(lease), redlock.WithTTL(lease), redlock.WithNodeTimeout(10*time.Second))
	f.must(err)
	f.t.Cleanup(func() { locker.Close() })
	return locker
}

func (f fleet) mutex() *redsync.Mutex {
	return f.redsync.NewMutex(prefix+name, redsync.WithExpiry(lease), redsync.WithTries(1<<30), redsync.WithRetryDelay(2*time.Millisecond))
}

func TestOneCounter(t *testing.T) {
	const workers, updates = 3, 40 // of each library, and by each worker
	f := newFleet(t)
	store := realnode.Run(t, 1)[0].Client()
	group, ctx := errgroup.WithContext(t.Context())

	update := func(library string) error {
		value, err := store.Get(ctx, "counter").Int()
		if err != nil && !errors.Is(err, redis.Nil) {
			return err
		}
		// The round trip in between gives a second holder its chance.
		return errors.Join(store.RPush(ctx, "turns", library).Err(), store.Set(ctx, "counter", value+1, 0).Err())
	}
	repeat := func(step func() error) {
		group.Go(func() (err error) {
			for i := 0; i < updates && err == nil; i++ {
				err = step()
				time.Sleep(rand.N(10 * time.Millisecond)) // or one library would keep the lock to itself
			}
			return err
		})
	}
	for range workers {
		locker, mutex := f.locker(), f.mutex()
		repeat(func() error {
			return locker.Do(ctx, name, func(context.Context) error { return update("quorumlock") })
		})
		repeat(func() error {
			if err := mutex.LockContext(ctx); err != nil {
				return err
			}
			err := update("redsync")
			_, unlockErr := mutex.UnlockContext(ctx)
			return errors.Join(err, unlockErr)
		})
	}
	f.must(group.Wait())

	got, err := store.Get(t.Context(), "counter").Int()
	f.must(err)
	if want := 2 * workers * updates; got != want {
		t.Errorf("the counter is %d after %d updates", got, want)
	}
	turns, err := store.LRange(t.Context(), "turns", 0, -1).Result()
	f.must(err)
	changes := len(slices.Compact(turns)) - 1
	t.Logf("the lock passed between the libraries %d times", changes)
	if changes < 2 {
		t.Error("the libraries did not contend")
	}
}

func TestEveryKindExcludesRedsync(t *testing.T) {
	for kind, opts := range map[string][]redlock.LockOption{
		"exclusive": nil,
		"fair":      {redlock.Fair()},
		"shared":    {redlock.Shared()},
		"permit":    {redlock.Permits(2)},
	} {
		t.Run(kind, func(t *testing.T) {
			f, ctx := newFleet(t), t.Context()
			locker, mutex := f.locker(), f.mutex()

			f.must(mutex.LockContext(ctx))
			if _, err := locker.TryLock(ctx, name, opts...); !errors.Is(err, redlock.ErrHeld) {
				t.Fatalf("under redsync's lock: got %v, want ErrHeld", err)
			}
			_, err := mutex.UnlockContext(ctx)
			f.must(err)

			_, err = locker.Lock(ctx, name, opts...)
			f.must(err)
			if _, taken := errors.AsType[*redsync.ErrTaken](mutex.TryLockContext(ctx)); !taken {
				t.Fatal("redsync did not find the lock taken")
			}
		})
	}
}

// The wait after data loss is up to the client that asks, whoever holds the lock.
func TestOnlyQuorumlockWaitsAfterRestarts(t *testing.T) {
	f, ctx := newFleet(t), t.Context()
	f.must(f.mutex().LockContext(ctx))
	f.must(errors.Join(f.nodes[0].Restart(), f.nodes[1].Restart()))

	locker := f.locker()
	if _, err := locker.TryLock(ctx, name); !errors.Is(err, redlock.ErrNoQuorum) {
		t.Errorf("got %v, want ErrNoQuorum", err)
	}
	f.must(f.mutex().LockContext(ctx)) // a second holder, within the first one's lease
}
