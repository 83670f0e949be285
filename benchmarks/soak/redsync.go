//go:build unix

package main

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/go-redsync/redsync/v4"
	redsyncredis "github.com/go-redsync/redsync/v4/redis"
	"github.com/go-redsync/redsync/v4/redis/goredis/v9"
	"github.com/redis/go-redis/v9"
)

// timeoutsPerTTL gives a node 500 ms at the default TTL, as Quorumlock does. With
// redsync's own 100 ms, a busy machine sets off a storm of timeouts and new
// connections, which stalls the links of every variant.
const timeoutsPerTTL = 4

// redsyncLocker uses redsync with care: it renews each lock, and gives it up as
// soon as a renewal fails. redsync has one kind of lock, which stands in for all.
type redsyncLocker struct {
	*redsync.Redsync
	clients []*redis.Client
	ttl     time.Duration
}

func dialRedsync(s clientSettings) (locker, error) {
	l := &redsyncLocker{ttl: s.TTL}
	var pools []redsyncredis.Pool
	for _, addr := range s.Nodes {
		client := redis.NewClient(&redis.Options{Addr: addr, ContextTimeoutEnabled: true, MaxRetries: -1})
		l.clients, pools = append(l.clients, client), append(pools, goredis.NewPool(client))
	}
	l.Redsync = redsync.New(pools...)
	return l, nil
}

func (l *redsyncLocker) Close() (err error) {
	for _, client := range l.clients {
		err = errors.Join(err, client.Close())
	}
	return err
}

func (l *redsyncLocker) lock(ctx context.Context, j job) (lease, error) {
	var held redsyncLease
	for _, name := range j.names {
		mutex := l.NewMutex(name, redsync.WithExpiry(l.ttl), redsync.WithTimeoutFactor(1.0/timeoutsPerTTL))
		if mutex.LockContext(ctx) != nil {
			_ = held.Unlock(context.WithoutCancel(ctx))
			return nil, nil
		}
		held = append(held, renew(mutex, l.ttl))
	}
	return held, nil
}

// renewedMutex is a mutex that belongs to a goroutine, which unlocks it at the end.
type renewedMutex struct {
	until      atomic.Pointer[time.Time]
	stop, done chan struct{}
}

func renew(mutex *redsync.Mutex, ttl time.Duration) *renewedMutex {
	m := &renewedMutex{stop: make(chan struct{}), done: make(chan struct{})}
	m.until.Store(new(mutex.Until()))
	// redsync waits for every node, so a silent one must be timed out.
	briefly := func(call func(context.Context) (bool, error)) bool {
		ctx, cancel := context.WithTimeout(context.Background(), ttl/timeoutsPerTTL)
		defer cancel()
		ok, _ := call(ctx)
		return ok
	}
	go func() {
		defer close(m.done)
		for !await(context.Background(), m.stop, ttl/3) {
			if !briefly(mutex.ExtendContext) {
				m.until.Store(new(earlier(mutex.Until(), time.Now())))
				break
			}
			m.until.Store(new(mutex.Until()))
		}
		<-m.stop
		briefly(mutex.UnlockContext)
	}()
	return m
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}

type redsyncLease []*renewedMutex

func (l redsyncLease) Held() bool { return time.Now().Before(l.Until()) }

func (l redsyncLease) Until() time.Time {
	until := *l[0].until.Load()
	for _, m := range l[1:] {
		until = earlier(until, *m.until.Load())
	}
	return until
}

func (l redsyncLease) Unlock(context.Context) error {
	for _, m := range l {
		close(m.stop)
		<-m.done
	}
	return nil
}
