package main

import (
	"os"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/quorumlock/quorumlock/cmd/redlock/internal/job"
)

// TestMain puts this binary on PATH as "redlock", so that tests drive the real main, with the race detector if it is on.
func TestMain(m *testing.M) {
	job.GuardIfAsked()
	// A program built with -race otherwise sleeps for a second when it exits.
	os.Setenv("GORACE", "atexit_sleep_ms=0 "+os.Getenv("GORACE"))
	testscript.Main(m, map[string]func(){"redlock": main})
}
