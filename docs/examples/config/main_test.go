package main

import (
	"testing"

	"github.com/quorumlock/quorumlock/docs/examples/internal/demo"
)

func TestReadersNeverSeeHalfAChange(t *testing.T) {
	demo.Check(t, run, `6 readers reached version 5 in \d+ reads; half-written reads: 0
`)
}
