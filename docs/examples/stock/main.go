// Stock sells 20 items to 30 buyers and never oversells, although one seller
// stalls until its lock has passed to others. The lock keeps sellers apart, and
// the store's check of the fencing token stops the one that stalled.
//
// One sale is Sell, in ../internal/inventory/sell.go.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/quorumlock/quorumlock/docs/examples/internal/demo"
	"github.com/quorumlock/quorumlock/docs/examples/internal/inventory"
	"github.com/quorumlock/quorumlock/redlock"
)

const items, buyers = 20, 30

func main() { demo.Main(run) }

func run(ctx context.Context, out io.Writer, instances []*redlock.Locker) error {
	row := inventory.NewRow(items, time.Millisecond)

	// This seller reads the count and stalls. NoRenew stands in for a pause of
	// its whole process, which would stop the renewals too.
	stalled, err := instances[0].Lock(ctx, "stock:42", redlock.TTL(time.Second), redlock.NoRenew())
	if err != nil {
		return err
	}
	staleToken, err := stalled.Fence(ctx)
	if err != nil {
		return err
	}
	staleCount, err := row.Read(staleToken)
	if err != nil {
		return err
	}

	var sold, turnedAway atomic.Int64
	var sales errgroup.Group
	for buyer := range buyers {
		sales.Go(func() error {
			switch err := inventory.Sell(ctx, instances[buyer%len(instances)], "stock:42", row); {
			case err == nil:
				sold.Add(1)
			case errors.Is(err, inventory.ErrSoldOut):
				turnedAway.Add(1)
			default:
				return err
			}
			return nil
		})
	}
	if err := sales.Wait(); err != nil {
		return err
	}
	fmt.Fprintf(out, "sold %d of %d items; turned away %d buyers\n", sold.Load(), items, turnedAway.Load())
	fmt.Fprintf(out, "the stalled seller wakes and writes %d: %v\n", staleCount-1, row.Write(staleToken, staleCount-1))
	return nil
}
