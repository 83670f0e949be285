package redlock

import (
	"context"
	"errors"
	"strconv"

	"github.com/quorumlock/quorumlock/redlock/internal/node"
	"github.com/quorumlock/quorumlock/redlock/internal/vote"
)

// tokenLimit keeps tokens exact in Lua, JSON and JavaScript.
const tokenLimit = 1 << 53

// Fence returns the lock's fencing token: a number below 2^53 that is above the
// token of every earlier holder that this one excludes. Send it with each write,
// and have the store refuse any token lower than one that it has seen.
//
// The first successful call costs a round trip. Later calls return the same
// token, even after the lock is lost. After [Locker.LockAll] it is valid for each
// of the names.
func (l *Lock) Fence(ctx context.Context) (int64, error) {
	if token := l.fence.Load(); token != 0 {
		return token, nil
	}
	if err := l.usable(); err != nil {
		return 0, err
	}
	// The token depends only on what came with the grants, so concurrent and
	// repeated calls agree on it.
	token, stored := int64(0), int64(tokenLimit)
	for _, h := range l.holds {
		h.mu.Lock()
		token, stored = max(token, h.floor+1, h.token), min(stored, h.token)
		h.mu.Unlock()
	}
	if token >= tokenLimit {
		return 0, errors.New("redlock: a node's fence counter is at 2^53, which this library never writes")
	}
	if stored < token {
		if err := l.storeToken(ctx, token); err != nil {
			return 0, err
		}
	}
	l.fence.CompareAndSwap(0, token)
	return l.fence.Load(), nil
}

// storeToken raises the counter of a majority that still has each hold, so that
// the next holder's grants bring it along.
func (l *Lock) storeToken(ctx context.Context, token int64) error {
	rounds := make([]*round, len(l.holds))
	for i, h := range l.holds {
		rounds[i] = l.locker.ask(vote.Kept, node.Op{Verb: node.Fence, Claim: h.claim, Arg: strconv.FormatInt(token, 10)}, nil)
	}
	if err := l.confirm(ctx, rounds); err != nil {
		return err
	}
	for _, h := range l.holds {
		h.mu.Lock()
		h.token = max(h.token, token)
		h.mu.Unlock()
	}
	return nil
}
