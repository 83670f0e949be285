//go:build unix

package job

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Job is a command that is ready to run once. It must be closed.
type Job struct {
	config  Config
	path    string
	guard   *exec.Cmd
	conn    *os.File
	send    func(order)
	reports <-chan report

	terminal *terminal
	signals  chan os.Signal
	pid      int
	status   syscall.WaitStatus
	exited   bool

	wantsTerminal bool // It gets the terminal whenever the wrapper is brought to the foreground.
	hadTerminal   bool // at its exit
	interrupted   bool // The wrapper itself got SIGINT.
}

// Prepare finds the command and starts its guard, which then gets ready while the caller takes the lease.
// From here on SIGINT and SIGTERM are caught, so a caller that waits has to watch for them.
func Prepare(config Config) (*Job, error) {
	path, err := find(config.Args[0])
	if err != nil {
		return nil, err
	}
	guard, conn, err := startGuard()
	if err != nil {
		return nil, fmt.Errorf("starting the process that guards the command: %w", err)
	}
	j := &Job{
		config: config, path: path, guard: guard, conn: conn,
		send: sender[order](conn), reports: receive[report](conn),
		terminal: openTerminal(), signals: make(chan os.Signal, 16),
	}
	// A request to end that comes just too late to keep the job from starting is then passed on to it.
	signal.Notify(j.signals, syscall.SIGINT, syscall.SIGTERM)
	// A warning written to a closed pipe must not cost the job its lease. The guard has started, and inherits no more.
	signal.Ignore(syscall.SIGPIPE)
	return j, nil
}

func startGuard() (*exec.Cmd, *os.File, error) {
	self, err := ownExecutable()
	if err != nil {
		return nil, nil, err
	}
	// The guard inherits its end under the number it has here. As an extra file it would replace descriptor 3, which
	// may be one that the user passes to the command.
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, err
	}
	defer unix.Close(ends[1])
	unix.CloseOnExec(ends[0])
	_ = unix.SetNonblock(ends[0], true) // so that Close interrupts a read
	conn := os.NewFile(uintptr(ends[0]), "guard")

	guard := &exec.Cmd{
		Path: self, Args: []string{guardName, strconv.Itoa(ends[1])},
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
		SysProcAttr: &syscall.SysProcAttr{Setpgid: true},
	}
	if err := guard.Start(); err != nil {
		conn.Close()
		return nil, nil, err
	}
	return guard, conn, nil
}

// catchForwarded leaves ignored signals alone, so that nohup reaches the job.
func catchForwarded(to chan<- os.Signal) {
	for _, s := range []syscall.Signal{
		syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2,
		syscall.SIGALRM, syscall.SIGWINCH, syscall.SIGTSTP, syscall.SIGCONT,
	} {
		if !signal.Ignored(s) {
			signal.Notify(to, s)
		}
	}
}

// Run runs the job with the given environment and returns the command's exit status, as a shell reports it. Unless
// the error is ErrUnguarded, all of the job is gone. Signals stay caught until Close, so that none of them comes
// between the job's end and the release of the lease.
func (j *Job) Run(lease Lease, env []string) (status int, err error) {
	clock := j.config.Clock
	catchForwarded(j.signals)

	// A job that shares the terminal gets it only when it asks, by being stopped for using it.
	j.wantsTerminal = !j.terminal.isShared()
	foreground := j.wantsTerminal && j.terminal.isOurs()
	if foreground {
		j.terminal.saveModes()
	}
	until := lease.Until()
	j.send(order{
		Start:    &launch{Path: j.path, Args: j.config.Args, Env: env, TTL: j.config.TTL, Foreground: foreground},
		Validity: newValidity(until, clock.Now()),
	})

	poll := clock.NewTicker(renewalPoll(j.config.TTL))
	defer poll.Stop()
	lost := lease.Context().Done()
	var lingering <-chan time.Time
	for {
		select {
		case <-poll.Chan():
			if renewed := lease.Until(); lost != nil && renewed.After(until) {
				until = renewed
				j.send(order{Validity: newValidity(until, clock.Now())})
			}
		case <-lost:
			lost = nil
			j.send(order{End: true})
			_ = j.guard.Process.Signal(syscall.SIGCONT) // in case someone has stopped it
		case s := <-j.signals:
			j.forward(s.(syscall.Signal))
		case <-lingering:
			if lost != nil {
				j.config.Lingering()
			}
		case r := <-j.reports:
			switch {
			case r.Event == started:
				j.pid = r.PID
			case r.Event != changed:
				return j.conclude(r)
			case r.Status.Exited() || r.Status.Signaled():
				j.status, j.exited = r.Status, true
				j.hadTerminal = j.terminal.takeBack(j.pid)
				lingering = clock.After(lingerNotice)
			default:
				j.followStop(r.Status.StopSignal())
			}
		}
	}
}

func (j *Job) forward(s syscall.Signal) {
	switch {
	case s == syscall.SIGINT && j.exited:
		s = syscall.SIGTERM // What a shell starts in the background ignores SIGINT.
	case s == syscall.SIGINT:
		j.interrupted = true
	case s == syscall.SIGTSTP && j.exited:
		return // No stop would be reported, so the shell would never get the terminal back.
	case s == syscall.SIGCONT && j.wantsTerminal && j.pid != 0 && !j.exited:
		j.terminal.lend(j.pid)
	}
	j.send(order{Signal: s})
}

// followStop makes the wrapper and the job look like one process to the shell.
func (j *Job) followStop(cause syscall.Signal) {
	if cause == syscall.SIGTTIN || cause == syscall.SIGTTOU {
		j.wantsTerminal = true
		// The job may have been given the terminal since it was stopped.
		if j.terminal.isOurs() || j.terminal.isWith(j.pid) {
			j.forward(syscall.SIGCONT)
		} else if j.terminal.hasJobControl() {
			suspend(true, j.signals)
		}
		return
	}
	hadTerminal := j.terminal.takeBack(j.pid)
	switch {
	case !hadTerminal && (cause != syscall.SIGTSTP || !j.terminal.exists()):
		// Paused by someone who will continue it directly. Keep the lease for it.
	case j.terminal.hasJobControl():
		suspend(hadTerminal, j.signals)
	default:
		j.forward(syscall.SIGCONT)
	}
}

func (j *Job) conclude(last report) (status int, err error) {
	if last.Event == 0 && j.pid != 0 {
		_ = syscall.Kill(-j.pid, syscall.SIGKILL)
	}
	j.terminal.takeBack(j.pid)
	if last.Event != finished || j.status.Signaled() {
		j.terminal.restoreModes()
	}

	switch last.Event {
	case finished:
		if j.status.Signaled() {
			return 128 + int(j.status.Signal()), nil
		}
		return j.status.ExitStatus(), nil
	case cutShort:
		return 0, ErrCutShort
	case notStarted:
		return 0, &StartError{Command: j.config.Args[0], Err: explain(last.Errno)}
	default:
		return 0, ErrUnguarded
	}
}

// explain adds the usual reason why a file that was found cannot be executed.
func explain(errno syscall.Errno) error {
	if errors.Is(errno, syscall.ENOEXEC) || errors.Is(errno, syscall.ENOENT) {
		return fmt.Errorf("%w (if it is a script, check its #! line and its line endings)", errno)
	}
	return errno
}

// Close ends the guard. If Ctrl-C killed the command, it kills this process in the same way, because only then does
// a calling script or loop stop too. So release the lease first.
func (j *Job) Close() {
	j.conn.Close()
	_ = j.guard.Wait() // Its reports have said all.
	signal.Stop(j.signals)
	byKeyboard := j.terminal.isOurs() && (j.interrupted || j.hadTerminal)
	j.terminal.close()

	if byKeyboard && j.status.Signaled() && j.status.Signal() == syscall.SIGINT {
		target := os.Getpid()
		if !j.interrupted {
			target = 0 // The rest of our group missed it too.
		}
		signal.Reset(syscall.SIGINT)
		_ = syscall.Kill(target, syscall.SIGINT)
		j.config.Clock.Sleep(time.Second) // Another thread may be the one to take it.
	}
}
