//go:build unix

package main

import (
	"context"
	"errors"
	"log/slog"

	"github.com/quorumlock/quorumlock/redlock"
)

type quorumlock struct{ *redlock.Locker }

// dialGuarded leaves all but the TTL at its default.
func dialGuarded(s clientSettings) (locker, error) { return dialQuorumlock(s) }

// dialUnguarded on one node is the usual SET NX PX lock, with renewal.
func dialUnguarded(s clientSettings) (locker, error) {
	return dialQuorumlock(s, redlock.WithoutNodeChecks())
}

func dialQuorumlock(s clientSettings, opts ...redlock.Option) (quorumlock, error) {
	l, err := redlock.Dial(s.Nodes, append(opts, redlock.WithMaxTTL(s.TTL), redlock.WithLogger(slog.New(slog.DiscardHandler)))...)
	return quorumlock{l}, err
}

func (q quorumlock) lock(ctx context.Context, j job) (lease, error) {
	var opts []redlock.LockOption
	switch {
	case j.fair:
		opts = append(opts, redlock.Fair())
	case j.shared:
		opts = append(opts, redlock.Shared())
	case j.permits > 0:
		opts = append(opts, redlock.Permits(j.permits))
	}
	lock, err := q.LockAll(ctx, j.names, opts...)
	if err == nil && j.reentrant {
		// The work goes on under the inner lock alone.
		outer := lock
		lock, err = q.Lock(outer.Context(), j.names[0], redlock.Reentrant())
		_ = outer.Unlock(ctx)
	}
	switch {
	case err == nil:
		return lock, nil
	case ctx.Err() != nil, errors.Is(err, redlock.ErrLost):
		return nil, nil
	default:
		return nil, err
	}
}
