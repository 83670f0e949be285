package main

import (
	"testing"

	"github.com/quorumlock/quorumlock/docs/examples/internal/demo"
)

func TestStockIsNeverOversold(t *testing.T) {
	demo.Check(t, run, `sold 20 of 20 items; turned away 10 buyers
the stalled seller wakes and writes 19: the store has seen a higher fencing token
`)
}
