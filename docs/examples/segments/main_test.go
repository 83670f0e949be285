package main

import (
	"testing"

	"github.com/quorumlock/quorumlock/docs/examples/internal/demo"
)

func TestEveryItemIsSoldOnceHoweverItIsSplit(t *testing.T) {
	*items, *segments = 21, 4
	demo.Check(t, run, `segments: 1, sold: 21 of 21, sales a second: \d+
segments: 4, sold: 21 of 21, sales a second: \d+
gain: \d+\.\d times
`)
}
