// Segments measures what splitting one hot product gains. Under one lock, sales
// go one at a time however fast the lock is. With the stock split into rows that
// each have a lock, as many go at once as there are rows.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/quorumlock/quorumlock/docs/examples/internal/demo"
	"github.com/quorumlock/quorumlock/docs/examples/internal/inventory"
	"github.com/quorumlock/quorumlock/redlock"
)

const (
	buyers       = 32
	storeLatency = 5 * time.Millisecond // for each of a sale's read and write
)

var (
	items    = flag.Uint("items", 320, "items to sell")
	segments = flag.Uint("segments", 8, "rows to split them into")
)

func main() {
	flag.Parse()
	demo.Main(run)
}

func run(ctx context.Context, out io.Writer, instances []*redlock.Locker) error {
	if *segments < 1 || *segments > *items {
		return fmt.Errorf("-segments must be from 1 to the number of items, %d", *items)
	}
	var rates []float64
	for _, count := range []int{1, int(*segments)} {
		sold, took, err := sellOut(ctx, instances, split(int(*items), count))
		if err != nil {
			return err
		}
		rate := float64(sold) / took.Seconds()
		rates = append(rates, rate)
		fmt.Fprintf(out, "segments: %d, sold: %d of %d, sales a second: %.0f\n", count, sold, *items, rate)
	}
	fmt.Fprintf(out, "gain: %.1f times\n", rates[1]/rates[0])
	return nil
}

func split(items, count int) []*inventory.Row {
	rows := make([]*inventory.Row, count)
	for i := range rows {
		rows[i] = inventory.NewRow((items+i)/count, storeLatency)
	}
	return rows
}

// sellOut has each buyer buy from its own row until that is empty, then from the
// next: the product is only sold out when every row is. took ends at the last sale.
func sellOut(ctx context.Context, instances []*redlock.Locker, rows []*inventory.Row) (sold int64, took time.Duration, err error) {
	var sales, lastSale atomic.Int64
	empty := make([]atomic.Bool, len(rows))
	var group errgroup.Group
	start := time.Now()
	for buyer := range buyers {
		group.Go(func() error {
			for step := range rows {
				for i := (buyer + step) % len(rows); !empty[i].Load(); {
					switch err := inventory.Sell(ctx, instances[buyer%len(instances)], fmt.Sprint("stock:42:", i), rows[i]); {
					case err == nil:
						sales.Add(1)
						lastSale.Store(int64(time.Since(start)))
					case errors.Is(err, inventory.ErrSoldOut):
						empty[i].Store(true)
					default:
						return err
					}
				}
			}
			return nil
		})
	}
	err = group.Wait()
	return sales.Load(), time.Duration(lastSale.Load()), err
}
