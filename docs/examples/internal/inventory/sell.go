package inventory

import (
	"context"
	"errors"

	"github.com/quorumlock/quorumlock/redlock"
)

// ErrSoldOut means that a row has no items left.
var ErrSoldOut = errors.New("sold out")

// Sell takes one item from a row, under the lock called name.
func Sell(ctx context.Context, locker *redlock.Locker, name string, row *Row) error {
	lock, err := locker.Lock(ctx, name)
	if err != nil {
		return err
	}
	// Whether the sale counts is the store's decision, so Unlock's result adds nothing.
	defer func() { _ = lock.Unlock(ctx) }()

	token, err := lock.Fence(ctx)
	if err != nil {
		return err
	}
	left, err := row.Read(token)
	if err != nil {
		return err
	}
	if left == 0 {
		return ErrSoldOut
	}
	return row.Write(token, left-1)
}
