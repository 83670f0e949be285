//go:build unix

package job

import (
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// terminal is the controlling terminal, which the wrapper lends to the job's process group. Without one, fd is -1
// and no group is ever in the foreground.
type terminal struct {
	fd    int
	group int         // the wrapper's own
	modes *term.State // as they were when the terminal was first lent
}

func openTerminal() *terminal {
	fd, err := unix.Open("/dev/tty", unix.O_RDWR|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		fd = -1
	}
	// Or taking the terminal back would stop us.
	signal.Ignore(syscall.SIGTTOU)
	group, _ := unix.Getpgid(0)
	return &terminal{fd: fd, group: group}
}

func (t *terminal) close() { _ = unix.Close(t.fd) }

func (t *terminal) exists() bool { return t.fd >= 0 }

// foregroundOf returns the foreground group, or 0 if fd is not the controlling terminal.
func foregroundOf(fd int) int {
	group, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP)
	if err != nil {
		return 0
	}
	return group
}

func (t *terminal) isWith(group int) bool { return t.exists() && foregroundOf(t.fd) == group }

func (t *terminal) isOurs() bool { return t.isWith(t.group) }

// isShared tells whether another process may need the terminal, such as a pager at the end of a pipeline.
func (t *terminal) isShared() bool {
	return foregroundOf(syscall.Stdin) == 0 || foregroundOf(syscall.Stdout) == 0
}

func (t *terminal) saveModes() {
	if t.modes == nil {
		t.modes, _ = term.GetState(t.fd)
	}
}

// restoreModes cleans up after a job that had no chance to. The shell will not: it sees the wrapper exit normally.
func (t *terminal) restoreModes() {
	if t.modes != nil && t.isOurs() {
		_ = term.Restore(t.fd, t.modes)
	}
}

func (t *terminal) lend(group int) {
	if t.isOurs() {
		t.saveModes()
		t.setForeground(group)
	}
}

// takeBack tells whether the job had the terminal. It leaves the terminal with a shell that has taken it meanwhile.
func (t *terminal) takeBack(group int) bool {
	holder := foregroundOf(t.fd)
	if t.modes == nil || holder == 0 || holder != group && !groupIsEmpty(holder) {
		return false
	}
	t.setForeground(t.group)
	return true
}

func (t *terminal) setForeground(group int) {
	_ = unix.IoctlSetPointerInt(t.fd, unix.TIOCSPGRP, group) // Fails only after a hang-up or the group's end.
}

// hasJobControl tells whether a shell could continue us after a stop. Under "ssh -t" or "docker run -it" none can.
func (t *terminal) hasJobControl() bool {
	session, _ := unix.Getsid(0)
	return t.exists() && session != t.group
}

// suspend stops this process, and first its whole group if that missed the terminal's own signal.
func suspend(wholeGroup bool, caught chan<- os.Signal) {
	if wholeGroup {
		signal.Ignore(syscall.SIGTSTP)
		_ = syscall.Kill(0, syscall.SIGTSTP)
		signal.Notify(caught, syscall.SIGTSTP)
	}
	// Go cannot give SIGTSTP its default action back once it has been caught.
	_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP)
}
