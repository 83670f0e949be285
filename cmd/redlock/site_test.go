package main

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/quorumlock/quorumlock/redlock"
	"github.com/quorumlock/quorumlock/redlock/redlocktest/realnode"
)

// patience bounds every wait in these tests. Only a failing test uses it up.
const patience = 30 * time.Second

// site is a working directory and an environment in which tests run the program.
type site struct {
	t   *testing.T
	dir string
	env []string
}

func newSite(t *testing.T, nodes []string, env ...string) *site {
	inherited := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "REDLOCK_") })
	// The long timeout is for loaded machines.
	own := []string{"REDLOCK_NODES=" + strings.Join(nodes, ","), "REDLOCK_NODE_TIMEOUT=5s"}
	return &site{t: t, dir: t.TempDir(), env: slices.Concat(inherited, own, env)}
}

// admittedNodes starts three real servers that can vote.
func admittedNodes(t *testing.T) realnode.Nodes {
	t.Helper()
	nodes := realnode.Run(t, 3)
	if err := dialNodes(t, nodes.Addrs()).AdmitNewNodes(t.Context()); err != nil {
		t.Fatal(err)
	}
	return nodes
}

func dialNodes(t *testing.T, urls []string, opts ...redlock.Option) *redlock.Locker {
	t.Helper()
	defaults := []redlock.Option{redlock.WithLogger(slog.New(slog.DiscardHandler)), redlock.WithNodeTimeout(5 * time.Second)}
	locker, err := redlock.Dial(urls, append(defaults, opts...)...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { locker.Close() })
	return locker
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited %v for %s", patience, what)
		}
	}
}

// transcript collects output that a test reads while it is being written.
type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *transcript) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *transcript) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// program is a process that a test has started. It is killed when the test ends.
type program struct {
	*exec.Cmd
	t              *testing.T
	stdout, stderr transcript
}

func (s *site) command(name string, args ...string) *program {
	ctx, cancel := context.WithTimeout(s.t.Context(), 2*patience)
	p := &program{Cmd: exec.CommandContext(ctx, name, args...), t: s.t}
	p.Dir, p.Env, p.Stdout, p.Stderr, p.WaitDelay = s.dir, s.env, &p.stdout, &p.stderr, patience
	s.t.Cleanup(func() {
		cancel()
		_ = p.Wait()
		if s.t.Failed() {
			s.t.Logf("%q\nstdout: %s\nstderr: %s", p.Args, &p.stdout, &p.stderr)
		}
	})
	return p
}

func (p *program) start() *program {
	p.t.Helper()
	if err := p.Start(); err != nil {
		p.t.Fatal(err)
	}
	return p
}

func (s *site) redlock(args ...string) *program {
	s.t.Helper()
	return s.command("redlock", args...).start()
}

// status waits for the program's end.
func (p *program) status() int {
	p.t.Helper()
	if err := p.Wait(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		p.t.Fatal(err)
	}
	return p.ProcessState.ExitCode()
}

func (p *program) exits(want int) *program {
	p.t.Helper()
	if got := p.status(); got != want {
		p.t.Fatalf("%q: %v, want exit status %d", p.Args, p.ProcessState, want)
	}
	return p
}

// says waits until the program has printed the text, on either stream.
func (p *program) says(text string) *program {
	p.t.Helper()
	eventually(p.t, "the output "+text, func() bool { return strings.Contains(p.stdout.String()+p.stderr.String(), text) })
	return p
}

func requirePrograms(t *testing.T, names ...string) {
	t.Helper()
	for _, name := range names {
		if _, err := exec.LookPath(name); err != nil {
			if os.Getenv("CI") != "" {
				t.Fatal(err)
			}
			t.Skip(err)
		}
	}
}
