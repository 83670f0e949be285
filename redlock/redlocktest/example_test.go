package redlocktest_test

import (
	"context"
	"fmt"
	"log"
	"testing"

	"github.com/quorumlock/quorumlock/redlock"
	"github.com/quorumlock/quorumlock/redlock/redlocktest"
)

func ExampleNewLocker() {
	// The body of a test of yours:
	_ = func(t *testing.T) {
		locker, nodes := redlocktest.NewLocker(t, redlock.WithPrefix("shop:"))
		lock, err := locker.Lock(t.Context(), "stock:42")
		if err != nil {
			t.Fatal(err)
		}

		nodes[0].Kill()
		nodes[1].Kill()
		if lock.Extend(t.Context()) == nil {
			t.Error("extended a lock without a majority")
		}
	}
}

func ExampleStart() {
	nodes, err := redlocktest.Start(3)
	if err != nil {
		log.Panic(err)
	}
	defer nodes.Close()
	locker, err := redlock.Dial(nodes.Addrs())
	if err != nil {
		log.Panic(err)
	}
	defer locker.Close()

	fmt.Println(locker.Do(context.Background(), "report", func(context.Context) error {
		fmt.Println("holding the lock")
		return nil
	}))
	// Output:
	// holding the lock
	// <nil>
}
