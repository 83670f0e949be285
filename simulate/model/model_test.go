package model

import (
	_ "embed"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

//go:embed redlock.pml
var source []byte

var deep = flag.Bool("deep", false, "add a search that needs half a minute and 1 GB")

// The model's assertions, as the verifier prints them when they fail.
var (
	twoHolders = regexp.MustCompile(`assertion violated .*\.phase!=.*`)
	staleToken = regexp.MustCompile(`assertion violated .*>lastToken.*`)
)

func TestProtocolIsSafe(t *testing.T) {
	exhausted := regexp.MustCompile(`errors: 0\s+(\d+) states, stored`)
	cutShort := regexp.MustCompile(`Search not completed|too small|out of memory`)
	cases := []struct{ name, settings string }{
		{"exclusion", "TTL=4 WINDOW=2"},
		{"fencing with slow attempts", "TTL=2 WINDOW=2 FENCES=1"},
		{"fencing on a waiting node", "TTL=2 WINDOW=1 FENCES=2"},
		{"fencing needs no clocks while data is kept", "TTL=3 WINDOW=2 FENCES=1 SKEW=6 DATA_LOSS=0"},
	}
	if *deep {
		cases = append(cases, struct{ name, settings string }{"fencing with both", "TTL=3 WINDOW=2 FENCES=1"})
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			report := search(t, c.settings)
			states := exhausted.FindStringSubmatch(report)
			if states == nil || cutShort.MatchString(report) {
				t.Fatalf("%s is not shown to be safe:\n%s", c.settings, report)
			}
			t.Logf("%s: %s states", c.settings, states[1])
		})
	}
}

func TestEachSafeguardIsNeeded(t *testing.T) {
	for _, c := range []struct {
		name, settings string
		want           *regexp.Regexp
	}{
		{"no restart guard", "GRANT_WAIT=0", twoHolders},
		{"a guard shorter than the TTL", "TTL=3 GRANT_WAIT=2", twoHolders},
		{"no renewal wait", "RENEWAL_WAIT=0", twoHolders},
		{"no attempt window", "TTL=4 WINDOW=4 RENEWAL_WAIT=2", twoHolders},
		{"no write-back", "TTL=2 FENCES=1 WRITE_BACK=0", staleToken},
		{"a write-back that counts every node", "TTL=2 FENCES=1 FENCE_WAIT=0", staleToken},
		{"clocks further apart than MaxTTL", "TTL=2 WINDOW=1 FENCES=1 SKEW=3", staleToken},
	} {
		t.Run(c.name, func(t *testing.T) {
			if report := search(t, c.settings); !c.want.MatchString(report) {
				t.Fatalf("%s gives no counterexample that matches %q:\n%s", c.settings, c.want, report)
			}
		})
	}
}

// search builds a verifier for the model with settings, and returns its report.
func search(t *testing.T, settings string) string {
	t.Helper()
	for _, program := range []string{"spin", "gcc"} {
		if _, err := exec.LookPath(program); err != nil {
			if os.Getenv("CI") != "" {
				t.Fatal(err)
			}
			t.Skip(err)
		}
	}
	t.Parallel()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "redlock.pml"), source, 0o600); err != nil {
		t.Fatal(err)
	}
	run := func(program string, args ...string) string {
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Dir = dir
		output, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %v\n%s", cmd, err, output)
		}
		return string(output)
	}
	var defines []string
	for setting := range strings.FieldsSeq(settings) {
		defines = append(defines, "-D"+setting)
	}
	run("spin", append(defines, "-a", "redlock.pml")...)
	// Every step touches shared state, so partial order reduction gains nothing.
	run("gcc", "-O1", "-w", "-DSAFETY", "-DNOREDUCE", "-o", "pan", "pan.c")
	return run("./pan", "-n", "-m300000", "-w24")
}
