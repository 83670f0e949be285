package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/quorumlock/quorumlock/redlock/redlocktest/realnode"
)

func TestSimulateScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{Dir: "testdata/simulate", Cmds: scriptCommands})
}

func TestAnInterruptedRealRunLeavesNoServer(t *testing.T) {
	t.Parallel()
	realnode.Require(t)
	temp := t.TempDir()
	servers := func() []string {
		dirs, _ := filepath.Glob(filepath.Join(temp, "redlock-node-*"))
		return dirs
	}
	run := newSite(t, nil, "TMPDIR="+temp).redlock("simulate", "pause", "--real", "--ttl", "10m", "--masters", "3", "--lock", "redlock")
	eventually(t, "the servers to start", func() bool { return len(servers()) == 3 })
	if err := run.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	run.exits(130).says("interrupt")
	if left := servers(); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestThePrintedCommandReplaysAViolation(t *testing.T) {
	t.Parallel()
	site := newSite(t, nil)
	violation := regexp.MustCompile(`(?s)Seed \d+ breaks.*?\n\n`)
	found := site.redlock("explore", "--lock", "single-node", "--seed", "1", "--runs", "200").exits(exitFailure).stdout.String()
	replay := regexp.MustCompile(`redlock (explore .* --faults .*)`).FindStringSubmatch(found)
	if replay == nil {
		t.Fatalf("no replay command in:\n%s", found)
	}
	site.redlock(strings.Fields(replay[1])...).exits(exitFailure).says(violation.FindString(found))
}
