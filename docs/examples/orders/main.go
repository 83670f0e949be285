// Orders creates each order once, although its request arrives several times and
// at different instances, as after a double click or a retry. The lock is per
// user, so users never wait for each other.
//
// Where the database can enforce a unique key, add one: it also stops an instance
// that was paused between the look-up and the insert.
package main

import (
	"context"
	"fmt"
	"io"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/quorumlock/quorumlock/docs/examples/internal/demo"
	"github.com/quorumlock/quorumlock/redlock"
)

// request is what a client sends. It keeps its key when it is sent again.
type request struct{ user, key string }

// createOrder returns the number of the request's order, new or not.
func createOrder(ctx context.Context, locker *redlock.Locker, db *database, req request) (number int, err error) {
	err = locker.Do(ctx, "orders:"+req.user, func(ctx context.Context) (err error) {
		if number = db.find(req); number == 0 {
			number, err = db.insert(ctx, req)
		}
		return err
	}, redlock.Wait(10*time.Second), redlock.Label(req.key))
	return number, err
}

func main() { demo.Main(run) }

func run(ctx context.Context, out io.Writer, instances []*redlock.Locker) error {
	requests := []request{{"user-1", "cart-1"}, {"user-1", "cart-2"}, {"user-2", "cart-1"}}
	answers := make([][6]int, len(requests))
	var db database
	var group errgroup.Group
	for i, req := range requests {
		for repeat := range answers[i] {
			group.Go(func() (err error) {
				answers[i][repeat], err = createOrder(ctx, instances[repeat%len(instances)], &db, req)
				return err
			})
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for i, req := range requests {
		fmt.Fprintf(out, "%s sent %s six times and got orders %v\n", req.user, req.key, answers[i])
	}
	fmt.Fprintf(out, "orders in the database: %d\n", len(db.orders))
	return nil
}
