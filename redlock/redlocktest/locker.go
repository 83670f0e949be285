package redlocktest

import (
	"testing"

	"github.com/quorumlock/quorumlock/redlock"
)

// lockerNodes is the fewest that can lose one.
const lockerNodes = 3

// NewLocker gives a test a ready locker and the three nodes it uses, all closed
// when the test ends. For another number, use Run and Nodes.Locker.
func NewLocker(tb testing.TB, opts ...redlock.Option) (*redlock.Locker, Nodes) {
	tb.Helper()
	nodes := Run(tb, lockerNodes)
	return nodes.Locker(tb, opts...), nodes
}

// Locker returns a new locker on the nodes, which is closed when the test ends.
// Each locker stands for a process of its own.
func (nodes Nodes) Locker(tb testing.TB, opts ...redlock.Option) *redlock.Locker {
	tb.Helper()
	locker, err := redlock.Dial(nodes.Addrs(), opts...)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if err := locker.Close(); err != nil {
			tb.Errorf("close the locker: %v", err)
		}
	})
	return locker
}
