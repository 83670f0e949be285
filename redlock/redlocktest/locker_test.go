package redlocktest_test

import (
	"errors"
	"testing"
	"time"

	"github.com/quorumlock/quorumlock/redlock"
	"github.com/quorumlock/quorumlock/redlock/redlocktest"
)

func TestNewLockerIsReadyAndTakesOptions(t *testing.T) {
	options := []redlock.Option{redlock.WithPrefix("app:"), redlock.WithNodeTimeout(10 * time.Second)}
	locker, nodes := redlocktest.NewLocker(t, options...)
	if _, err := locker.Lock(t.Context(), "job"); err != nil {
		t.Fatal(err)
	}
	if !nodes[0].Redis().Exists("app:job") && !nodes[1].Redis().Exists("app:job") {
		t.Error("no majority has the key")
	}
	rival := nodes.Locker(t, options...)
	if _, err := rival.TryLock(t.Context(), "job"); !errors.Is(err, redlock.ErrHeld) {
		t.Errorf("a second locker got %v, want ErrHeld", err)
	}

	nodes[0].Restart()
	nodes[1].Restart()
	if _, err := rival.TryLock(t.Context(), "job"); !errors.Is(err, redlock.ErrNoQuorum) {
		t.Errorf("after a majority restarted: got %v, want ErrNoQuorum", err)
	}
}
