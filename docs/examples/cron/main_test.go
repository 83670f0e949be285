package main

import (
	"testing"

	"github.com/quorumlock/quorumlock/docs/examples/internal/demo"
)

func TestEachTickRunsOnceOrIsSkipped(t *testing.T) {
	demo.Check(t, run, `tick 1: ran on instance \d
tick 2: ran on instance \d
tick 3: skipped
tick 4: ran on instance \d
`)
}
