// Package demo gives the examples their nodes and lockers.
package demo

import (
	"context"
	"io"
	"log"
	"os"
	"time"

	"github.com/quorumlock/quorumlock/redlock"
	"github.com/quorumlock/quorumlock/redlock/redlocktest"
)

// Example is a program for three instances of a service. Their lockers share
// nothing but the nodes, as if each were in a process of its own.
type Example func(ctx context.Context, out io.Writer, instances []*redlock.Locker) error

// Main runs an example on the nodes in REDLOCK_NODES, or else on embedded ones.
func Main(example Example) {
	if err := run(example, os.Stdout, redlock.SplitNodes(os.Getenv("REDLOCK_NODES"))); err != nil {
		log.Fatal(err)
	}
}

func run(example Example, out io.Writer, urls []string) error {
	if len(urls) == 0 {
		nodes, err := redlocktest.Start(3)
		if err != nil {
			return err
		}
		defer nodes.Close()
		urls = nodes.Addrs()
	}
	instances := make([]*redlock.Locker, 3)
	for i := range instances {
		// AssumeNewNodes spares servers that have just started their wait, for
		// this prefix only. It is not for production.
		locker, err := redlock.Dial(urls, redlock.WithPrefix("quorumlock-example:"), redlock.AssumeNewNodes())
		if err != nil {
			return err
		}
		defer locker.Close()
		instances[i] = locker
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	return example(ctx, out, instances)
}
