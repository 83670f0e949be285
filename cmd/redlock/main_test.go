package main

import (
	"context"
	"os"
	"strings"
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

func runInProcess(ctx context.Context, t *testing.T, wantStatus int, args ...string) (stdout, stderr string) {
	t.Helper()
	var out, errOut strings.Builder
	root := newRootCommand()
	root.SetOut(&out)
	root.SetErr(&errOut)
	root.SetArgs(args)
	if status := execute(ctx, root); status != wantStatus {
		t.Fatalf("%q: exit status %d, want %d\n%s%s", args, status, wantStatus, &out, &errOut)
	}
	return out.String(), errOut.String()
}
