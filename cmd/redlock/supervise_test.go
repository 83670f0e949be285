//go:build unix

package main

import (
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/quorumlock/quorumlock/redlock/redlocktest"
	"github.com/quorumlock/quorumlock/redlock/redlocktest/link"
	"github.com/quorumlock/quorumlock/redlock/redlocktest/realnode"
)

// stubbornJob ignores SIGTERM, as do its child and grandchild. All hold the witness open.
const stubbornJob = `exec 3>witness; trap "" TERM; sleep 60 & sh -c 'sleep 60 & echo ready; wait' & wait`

// runScript starts "redlock run ... job -- sh -c script" without a terminal, and waits for the script to print "ready".
func (s *site) runScript(script string, flags ...string) *program {
	s.t.Helper()
	p := s.command("redlock", append(append([]string{"run"}, flags...), "job", "--", "sh", "-c", script)...)
	p.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return p.start().says("ready")
}

// witness makes a named pipe for a job to hold open. The returned function waits until all its processes are gone.
func (s *site) witness() (awaitGone func()) {
	path := filepath.Join(s.dir, "witness")
	if err := unix.Mkfifo(path, 0o600); err != nil {
		s.t.Fatal(err)
	}
	gone := make(chan error, 1)
	go func() {
		_, err := os.ReadFile(path)
		gone <- err
	}()
	return func() {
		s.t.Helper()
		select {
		case err := <-gone:
			if err != nil {
				s.t.Fatal(err)
			}
		case <-time.After(patience):
			s.t.Fatal("the job is still running")
		}
	}
}

func (p *program) signal(s syscall.Signal) *program {
	p.t.Helper()
	if err := p.Process.Signal(s); err != nil {
		p.t.Fatal(err)
	}
	return p
}

func realHolders(t *testing.T, nodes realnode.Nodes) (count int64) {
	for _, node := range nodes {
		count += node.Client().Exists(t.Context(), "job").Val()
	}
	return count
}

func embeddedSite(t *testing.T) (s *site, holders func() int) {
	t.Parallel()
	nodes := redlocktest.Run(t, 3)
	return newSite(t, nodes.Addrs()), func() (count int) {
		for _, node := range nodes {
			if node.Redis().Exists("job") {
				count++
			}
		}
		return count
	}
}

func TestJobIsGoneBeforeTheLockIs(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		script string
		linux  bool
		fault  func(*program, []*link.Link)
		status int
	}{
		"majority cut off": {script: stubbornJob, status: exitLost, fault: func(_ *program, links []*link.Link) {
			links[0].BlackHole()
			links[1].BlackHole()
		}},
		"wrapper stopped": {script: stubbornJob, status: exitLost, fault: func(p *program, _ []*link.Link) { p.signal(syscall.SIGSTOP) }},
		"wrapper's group killed": {script: stubbornJob, status: -1, fault: func(p *program, _ []*link.Link) {
			_ = syscall.Kill(-p.Process.Pid, syscall.SIGKILL)
		}},
		"children left the group": {
			script: `exec 3>witness; trap "" TERM; (setsid sh -c 'timeout 60 sh -c "echo ready; sleep 60"; :' &); sleep 60`,
			linux:  true, status: -1, fault: func(p *program, _ []*link.Link) { p.signal(syscall.SIGKILL) },
		},
	} {
		t.Run(name, func(t *testing.T) {
			if test.linux && runtime.GOOS != "linux" {
				t.Skip("needs a subreaper")
			}
			t.Parallel()
			nodes := admittedNodes(t)
			var links []*link.Link
			var addrs []string
			for _, node := range nodes {
				links = append(links, link.Run(t, node.Addr()))
				addrs = append(addrs, links[len(links)-1].Addr())
			}
			s := newSite(t, addrs)
			awaitGone := s.witness()
			p := s.runScript(test.script, "--ttl", "4s")

			test.fault(p, links)
			awaitGone()
			// The third node does not count: it may have been renewed, or released by now.
			if realHolders(t, nodes[:2]) == 0 {
				t.Error("the job outlived the lock")
			}
			_ = p.Process.Signal(syscall.SIGCONT)
			links[0].Heal()
			links[1].Heal()
			p.exits(test.status)
		})
	}
}

func TestJobIsAskedBeforeItIsKilled(t *testing.T) {
	s, _ := embeddedSite(t)
	p := s.runScript(`trap 'echo cleaned up; exit 0' TERM; (echo ready; exec sleep 60) & wait`)
	p.signal(syscall.SIGKILL).says("cleaned up")
}

func TestJobOutlastsItsTTL(t *testing.T) {
	s, holders := embeddedSite(t)
	s.runScript("echo ready; sleep 3", "--ttl", "2s").exits(0)
	if n := holders(); n != 0 {
		t.Errorf("%d nodes still have the lock", n)
	}
}

func TestSignalsReachTheJobWhichKeepsTheLock(t *testing.T) {
	s, holders := embeddedSite(t)
	p := s.runScript(`for s in HUP INT QUIT TERM USR1 ALRM WINCH; do trap "echo got SIG$s" $s; done; trap 'exit 7' USR2
		ulimit -c 0; echo ready; while :; do sleep 0.05; done`)
	for _, name := range []string{"SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM", "SIGUSR1", "SIGALRM", "SIGWINCH", "SIGTERM"} {
		p.signal(unix.SignalNum(name)).says("got " + name)
		if holders() < 2 {
			t.Fatalf("released on %s while the job runs", name)
		}
	}
	p.signal(syscall.SIGUSR2).exits(7)
	if n := holders(); n != 0 {
		t.Errorf("%d nodes still have the lock", n)
	}
}

func TestDeathBySignalIsReportedAsAShellWould(t *testing.T) {
	s, _ := embeddedSite(t)
	s.runScript("echo ready; exec sleep 60").signal(syscall.SIGTERM).exits(128 + int(syscall.SIGTERM))
}

func TestSignalEndsTheWait(t *testing.T) {
	s, _ := embeddedSite(t)
	s.runScript("echo ready; exec sleep 60")
	waiter := s.redlock("run", "job", "--", "echo", "ran").says("waiting for")
	if waiter.signal(syscall.SIGTERM).exits(128+int(syscall.SIGTERM)).stdout.String() != "" {
		t.Error("the command ran")
	}
}

func TestLockIsHeldUntilChildrenEnd(t *testing.T) {
	s, holders := embeddedSite(t)
	p := s.runScript("sleep 60 & echo ready; exit 3").says("left behind")
	if holders() < 2 {
		t.Error("released while a child runs")
	}
	p.signal(syscall.SIGINT).exits(3)
}

func TestDaemonOfAFinishedJobIsLeftAlone(t *testing.T) {
	requirePrograms(t, "setsid")
	s, _ := embeddedSite(t)
	p := s.runScript(`setsid sleep 60 >/dev/null 2>&1 & echo $! ready`).exits(0)
	daemon, _ := strconv.Atoi(strings.Fields(p.stdout.String())[0])
	if daemon <= 1 || syscall.Kill(daemon, syscall.SIGKILL) != nil {
		t.Error("the daemon was ended")
	}
}

func TestKilledGuardEndsTheJobAndLeavesTheLock(t *testing.T) {
	s, holders := embeddedSite(t)
	awaitGone := s.witness()
	s.runScript(`exec 3>witness; sleep 60 & echo ready; trap 'kill -KILL $PPID' USR1; echo armed; wait; wait`).
		says("armed").signal(syscall.SIGUSR1).exits(exitLost).says("left to expire")
	awaitGone()
	if holders() < 2 {
		t.Error("released although parts of the job might still run")
	}
}

func TestJobInheritsDescriptorsAndNohup(t *testing.T) {
	s, _ := embeddedSite(t)
	p := s.command("sh", "-c", `trap "" HUP; redlock run job -- sh -c 'kill -HUP $$; cat; echo three >&3; echo nine >&9' 3>&1 9>&1`)
	p.Stdin = strings.NewReader("\x00\xff\n")
	if got := p.start().exits(0).stdout.String(); got != "\x00\xff\nthree\nnine\n" {
		t.Errorf("got %q", got)
	}
}
