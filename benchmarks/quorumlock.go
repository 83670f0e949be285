package main

import (
	"context"
	"errors"

	"github.com/quorumlock/quorumlock/redlock"
	"github.com/quorumlock/quorumlock/simulate/load"
)

const ourName = "Quorumlock"

// use is one way of calling a locker.
type use func(ctx context.Context, locker *redlock.Locker, caller int, name string) (load.Held, error)

var quorumlock = quorumlockWith(plain())

var pingFloor = library{name: "PING floor", connect: dialing(func(locker *redlock.Locker) load.Lock {
	return load.Floor(locker.Ping)
})}

func quorumlockWith(take use) library {
	return library{name: ourName, ours: true, connect: dialing(func(locker *redlock.Locker) load.Lock {
		return func(ctx context.Context, caller int, name string) (load.Held, error) {
			return take(ctx, locker, caller, name)
		}
	})}
}

// dialing always uses default options.
func dialing(lockOn func(*redlock.Locker) load.Lock) func(*servers, int) (session, error) {
	return func(on *servers, _ int) (session, error) {
		locker, err := redlock.Dial(on.urls)
		if err != nil {
			return session{}, err
		}
		return session{lockOn(locker), func() { locker.Close() }}, nil
	}
}

func plain(options ...redlock.LockOption) use {
	return func(ctx context.Context, locker *redlock.Locker, _ int, name string) (load.Held, error) {
		return locker.Lock(ctx, name, options...)
	}
}

func fenced(ctx context.Context, locker *redlock.Locker, _ int, name string) (load.Held, error) {
	lock, err := locker.Lock(ctx, name)
	if err != nil {
		return nil, err
	}
	if _, err := lock.Fence(ctx); err != nil {
		return nil, errors.Join(err, lock.Unlock(ctx))
	}
	return lock, nil
}

// reentered takes the lock, and once more within it.
func reentered(ctx context.Context, locker *redlock.Locker, _ int, name string) (load.Held, error) {
	outer, err := locker.Lock(ctx, name, redlock.Reentrant())
	if err != nil {
		return nil, err
	}
	inner, err := locker.Lock(outer.Context(), name, redlock.Reentrant())
	if err == nil {
		err = inner.Unlock(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, outer.Unlock(ctx))
	}
	return outer, nil
}

// twoNames has every other caller list the names the other way round.
func twoNames(ctx context.Context, locker *redlock.Locker, caller int, name string) (load.Held, error) {
	names := []string{name + ":a", name + ":b"}
	if caller%2 == 1 {
		names[0], names[1] = names[1], names[0]
	}
	return locker.LockAll(ctx, names)
}

// readersThenWriters makes the first callers read, as load.Workload expects.
func readersThenWriters(readers int) use {
	read, write := plain(redlock.Shared()), plain()
	return func(ctx context.Context, locker *redlock.Locker, caller int, name string) (load.Held, error) {
		if caller < readers {
			return read(ctx, locker, caller, name)
		}
		return write(ctx, locker, caller, name)
	}
}
