package main

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"time"

	"github.com/bsm/redislock"
	"github.com/go-redsync/redsync/v4"
	redsyncredis "github.com/go-redsync/redsync/v4/redis"
	"github.com/go-redsync/redsync/v4/redis/goredis/v9"
	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"
	"github.com/redis/rueidis/rueidislock"

	"github.com/quorumlock/quorumlock/simulate/load"
)

// library is one way of taking locks.
type library struct {
	name    string
	ours    bool
	connect func(on *servers, callers int) (session, error)
}

func (l library) named(suffix string) library {
	l.name += ", " + suffix
	return l
}

// session stands for one process that uses a library.
type session struct {
	lock  load.Lock
	close func()
}

// suitedPool is about the pool at which redsync is fastest with hundreds of
// callers on a small machine. More connections than that slow it down.
const suitedPool = 72

var (
	redsyncDefault  = redsyncWith("redsync", suitedPool)
	redsyncFailFast = redsyncWith("redsync, fail-fast", suitedPool, redsync.WithFailFast(true))
	// redsyncWidePool covers machines and networks where suitedPool is too few.
	redsyncWidePool = redsyncWith("redsync, fail-fast, wide pool", math.MaxInt, redsync.WithFailFast(true))
	// redsyncEager shows what redsync gains by polling 50 times as often.
	redsyncEager = redsyncWith("redsync, fail-fast, retry in 1-5 ms", suitedPool, redsync.WithFailFast(true),
		redsync.WithRetryDelayFunc(func(int) time.Duration { return time.Millisecond + rand.N(4*time.Millisecond) }))

	rueidisTracking = rueidisWith("rueidislock", false)
	rueidisPolling  = rueidisWith("rueidislock, no tracking", true)
)

func redsyncWith(name string, maxPool int, options ...redsync.Option) library {
	// Like the others it waits for as long as it takes, rather than failing at 32 tries.
	options = append(options, redsync.WithTries(math.MaxInt))
	return library{name: name, connect: func(on *servers, callers int) (session, error) {
		clients := on.clients(min(poolSize(callers), maxPool))
		pools := make([]redsyncredis.Pool, len(clients))
		for i, client := range clients {
			pools[i] = goredis.NewPool(client)
		}
		mutexes := redsync.New(pools...)
		lock := func(ctx context.Context, _ int, name string) (load.Held, error) {
			mutex := mutexes.NewMutex(name, options...)
			return redsyncLock{mutex}, mutex.LockContext(ctx)
		}
		return session{lock, func() { closeAll(clients) }}, nil
	}}
}

type redsyncLock struct{ *redsync.Mutex }

func (l redsyncLock) Unlock(ctx context.Context) error {
	if released, err := l.UnlockContext(ctx); !released {
		return cmp.Or(err, errors.New("no majority released the lock"))
	}
	return nil
}

// poolSize gives every caller a connection, and some to spare for the requests
// that a fail-fast caller leaves behind.
func poolSize(callers int) int { return callers + 8 }

var bsmRedislock = library{name: "bsm/redislock", connect: func(on *servers, callers int) (session, error) {
	clients := on.clients(poolSize(callers))
	locker := redislock.New(clients[0])
	lock := func(ctx context.Context, _ int, name string) (load.Held, error) {
		held, err := locker.Obtain(ctx, name, 30*time.Second, nil)
		return bsmLock{held}, err
	}
	return session{lock, func() { closeAll(clients) }}, nil
}}

type bsmLock struct{ *redislock.Lock }

func (l bsmLock) Unlock(ctx context.Context) error { return l.Release(ctx) }

// rueidisWith uses one key a lock where the default is three, which suits one
// node, and a timeout that a busy machine does not trip.
func rueidisWith(name string, disableTracking bool) library {
	return library{name: name, connect: func(on *servers, _ int) (session, error) {
		locker, err := rueidislock.NewLocker(rueidislock.LockerOption{
			ClientOption:   rueidis.ClientOption{InitAddress: on.urls, DisableCache: disableTracking},
			KeyMajority:    1,
			NoLoopTracking: true,
			TryNextAfter:   time.Second,
		})
		if err != nil {
			return session{}, err
		}
		lock := func(ctx context.Context, _ int, name string) (load.Held, error) {
			_, release, err := locker.WithContext(ctx, name)
			return load.UnlockFunc(func(context.Context) error { release(); return nil }), err
		}
		return session{lock, locker.Close}, nil
	}}
}

func closeAll(clients []redis.UniversalClient) {
	for _, client := range clients {
		client.Close()
	}
}

// connectMany opens count sessions, and deals the callers out among them.
func (l library) connectMany(on *servers, count, callers int) (session, error) {
	var sessions []session
	all := session{
		lock: func(ctx context.Context, caller int, name string) (load.Held, error) {
			return sessions[caller%count].lock(ctx, caller, name)
		},
		close: func() {
			for _, s := range sessions {
				s.close()
			}
		},
	}
	for range count {
		s, err := l.connect(on, (callers+count-1)/count)
		if err != nil {
			all.close()
			return session{}, err
		}
		sessions = append(sessions, s)
	}
	return all, nil
}
