package main

import (
	"os"
	"runtime"
	"strings"
	"testing"
)

func TestDevNodesAreReady(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	dev := s.redlock("dev", "--count", "3").says("\n").says("export REDLOCK_NODES=")
	s.env = append(s.env, strings.TrimSpace(strings.TrimPrefix(dev.stdout.String(), "export")))

	s.redlock("run", "-n", "job", "--", "redlock", "status").exits(0).says("exclusive")
	s.redlock("doctor").exits(0).says("3 of 3 nodes can vote")
	if runtime.GOOS != "windows" {
		if err := dev.Process.Signal(os.Interrupt); err != nil {
			t.Fatal(err)
		}
		dev.exits(0)
	}
}
