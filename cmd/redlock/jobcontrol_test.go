//go:build unix

package main

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/creack/pty"
)

// console is a pseudo-terminal. Since it echoes, tests wait for text that differs from what they type.
type console struct {
	*program
	keyboard *os.File
	seen     int
}

func (s *site) console(name string, args ...string) *console {
	s.t.Helper()
	p := s.command(name, args...)
	p.Stdout, p.Stderr = nil, nil
	p.Env = append(p.Env, "PS1=prompt> ", "TERM=dumb", "HISTFILE=", "LC_ALL=C")
	keyboard, err := pty.Start(p.Cmd)
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { keyboard.Close() })
	go func() { _, _ = io.Copy(&p.stdout, keyboard) }()
	return &console{program: p, keyboard: keyboard}
}

func (s *site) interactiveShell() *console {
	requirePrograms(s.t, "bash")
	return s.console("bash", "--norc", "--noprofile", "--noediting", "-i", "-b").press("", "prompt>")
}

// press types the keys and waits for each text in turn.
func (c *console) press(keys string, texts ...string) *console {
	c.t.Helper()
	if _, err := c.keyboard.WriteString(keys); err != nil {
		c.t.Fatal(err)
	}
	for _, text := range texts {
		eventually(c.t, text, func() bool {
			at := strings.Index(c.stdout.String()[c.seen:], text)
			if at >= 0 {
				c.seen += at + len(text)
			}
			return at >= 0
		})
	}
	return c
}

const (
	ctrlC = "\x03"
	ctrlZ = "\x1a"
	// asker prints "asks 1", and "got" with each line that it reads, until "end".
	asker = `sh -c 'echo asks $((1)); while read x </dev/tty && [ $x != end ]; do echo got $x; done'`
	// sleeper prints "sleeps 1".
	sleeper = `sh -c 'echo sleeps $((1)); exec sleep 60'`
)

func TestSuspendAndResume(t *testing.T) {
	s, holders := embeddedSite(t)
	c := s.interactiveShell().press("redlock run job -- "+asker+"\n", "asks 1").press("a\n", "got a")
	c.press(ctrlZ, "Stopped", "prompt>").press("echo shell $((2))\n", "shell 2")
	c.press("bg\n", "Stopped") // for reading the terminal
	if holders() < 2 {
		t.Error("released while the job is stopped")
	}
	c.press("fg\n", "redlock run").press("b\n", "got b").press("end\n", "prompt>").press("echo status $?\n", "status 0")
}

func TestSuspendedJobEndsWithTheLock(t *testing.T) {
	s, _ := embeddedSite(t)
	awaitGone := s.witness()
	c := s.interactiveShell().press(`redlock run --ttl 2s job -- sh -c 'exec 3>witness; echo runs $((1)); exec sleep 60'`+"\n", "runs 1")
	c.press(ctrlZ, "Stopped", "prompt>")
	awaitGone()
	c.press("fg\n", "the command was ended", "prompt>").press("echo status $?\n", "status 76")
}

func TestCtrlCEndsTheCallingScript(t *testing.T) {
	for name, redirect := range map[string]string{"job has the terminal": "", "wrapper has the terminal": "</dev/null"} {
		t.Run(name, func(t *testing.T) {
			s, holders := embeddedSite(t)
			s.env = append(s.env, "SCRIPT=redlock run job -- "+sleeper+redirect+"; exit 5")
			c := s.interactiveShell().press("bash -c \"$SCRIPT\"\n", "sleeps 1")
			c.press(ctrlC, "prompt>").press("echo status $?\n", "status 130")
			if n := holders(); n != 0 {
				t.Errorf("%d nodes still have the lock", n)
			}
		})
	}
}

func TestScriptIsSuspendedWithItsJobAndGetsTheTerminalBack(t *testing.T) {
	s, _ := embeddedSite(t)
	s.env = append(s.env, "SCRIPT=redlock run job -- "+asker+"; read y; echo script read $y")
	c := s.interactiveShell().press("sh -c \"$SCRIPT\"\n", "asks 1").press(ctrlZ, "Stopped", "prompt>")
	c.press("fg\n", "sh -c").press("a\n", "got a").press("end\nb\n", "script read b")
}

func TestPagerKeepsTheTerminal(t *testing.T) {
	s, _ := embeddedSite(t)
	c := s.interactiveShell().press("redlock run job -- "+sleeper+" | (read x; "+asker+"; cat)\n", "asks 1").press("a\n", "got a")
	c.press(ctrlZ, "Stopped", "prompt>").press("fg\n", "redlock run").press("b\n", "got b").press(ctrlC, "prompt>")
}

func TestJobInAPipelineGetsTheTerminalWhenItAsks(t *testing.T) {
	s, _ := embeddedSite(t)
	c := s.interactiveShell().press("redlock run job -- "+asker+" | cat\n", "asks 1").press("a\n", "got a")
	c.press(ctrlZ, "Stopped", "prompt>").press("fg\n", "redlock run").press("b\n", "got b").press("end\n", "prompt>")
}

func TestNestedRunsSuspendAsOne(t *testing.T) {
	s, _ := embeddedSite(t)
	c := s.interactiveShell().press("redlock run outer -- redlock run inner -- "+asker+"\n", "asks 1").press(ctrlZ, "Stopped", "prompt>")
	c.press("fg\n", "redlock run").press("a\n", "got a").press(ctrlC, "prompt>").press("echo status $?\n", "status 130")
}

func TestJobMayBeAShellWithJobControl(t *testing.T) {
	s, _ := embeddedSite(t)
	c := s.interactiveShell().press("PS1='inner$((1))>' redlock run job -- bash --norc --noediting -i\n", "inner1>")
	c.press(asker+"\n", "asks 1").press(ctrlZ, "Stopped", "inner1>").press("fg\n", "sh -c").press("end\n", "inner1>")
	c.press("exit 4\n", "prompt>").press("echo status $?\n", "status 4")
}

func TestCtrlZWithoutAShellDoesNothing(t *testing.T) {
	s, _ := embeddedSite(t)
	c := s.console("redlock", "run", "job", "--", "sh", "-c", "echo asks; read x; echo got $x").press("", "asks")
	c.press(ctrlZ, "^Z").press("a\n", "got a").exits(0)
}

func TestTerminalModesAreRestoredAfterAKill(t *testing.T) {
	s, _ := embeddedSite(t)
	s.console("sh", "-c", `before=$(stty -g); redlock run job -- sh -c 'stty raw -echo; kill -KILL $$'; [ "$(stty -g)" = "$before" ]`).exits(0)
}
