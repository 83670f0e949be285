//go:build unix

package job

import (
	"errors"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"github.com/jonboulle/clockwork"
)

// guardName is the guard's argv[0]. It does not contain the program's name, so that killing the wrapper by name
// spares the guard.
const guardName = "lock-guard"

const (
	// leftoverPoll is how often the guard looks for processes whose end sends it no SIGCHLD.
	leftoverPoll = 100 * time.Millisecond
	// killRepeat is how often SIGKILL is repeated, for process groups made since the last look.
	killRepeat = 5 * time.Millisecond
)

// GuardIfAsked never returns in a process that Prepare started as a guard. Call it first in main.
func GuardIfAsked() {
	if len(os.Args) != 2 || os.Args[0] != guardName {
		return
	}
	fd, err := strconv.Atoi(os.Args[1])
	if err != nil {
		os.Exit(2)
	}
	syscall.CloseOnExec(fd)
	wrapper := os.NewFile(uintptr(fd), "wrapper")

	// Caught rather than ignored, because the job would inherit "ignored".
	catchForwarded(make(chan os.Signal, 1))
	// The job's parent-death signal is tied to the thread that starts it.
	runtime.LockOSThread()
	adoptOrphans()

	g := guard{clock: clockwork.NewRealClock(), orders: receive[order](wrapper), send: sender[report](wrapper)}
	if first, ok := <-g.orders; ok {
		g.send(g.run(first))
	}
	os.Exit(0)
}

type guard struct {
	clock  clockwork.Clock
	orders <-chan order
	send   func(report)

	ttl      time.Duration
	schedule schedule
	family   family
	exited   bool // The command has been reaped.
	ending   bool // SIGTERM has been sent. From then on the schedule is final.
}

// run starts the job and returns the last report once all of the job is gone.
func (g *guard) run(first order) report {
	g.ttl = first.Start.TTL
	g.obey(first)
	if !g.clock.Now().Before(g.schedule.term) {
		return report{Event: cutShort}
	}

	children := make(chan os.Signal, 1)
	signal.Notify(children, syscall.SIGCHLD)
	pid, err := start(first.Start)
	if err != nil {
		errno, _ := errors.AsType[syscall.Errno](err)
		return report{Event: notStarted, Errno: errno}
	}
	g.family = family{leader: pid}
	g.send(report{Event: started, PID: pid})

	for {
		timer := g.clock.NewTimer(g.enforce())
		select {
		case next, ok := <-g.orders:
			if !ok {
				g.orders, next = nil, order{End: true} // Nobody renews any more.
			}
			g.obey(next)
		case <-children:
		case <-timer.Chan():
		}
		timer.Stop()

		childless := g.reap()
		if g.exited && (childless && adoptsOrphans || len(g.groups()) == 0) {
			if g.ending {
				return report{Event: cutShort}
			}
			return report{Event: finished}
		}
	}
}

func start(l *launch) (pid int, err error) {
	attributes := &syscall.SysProcAttr{Setpgid: true, Foreground: l.Foreground, Ctty: syscall.Stdin}
	dieWithParent(attributes)
	return syscall.ForkExec(l.Path, l.Args, &syscall.ProcAttr{Env: l.Env, Files: []uintptr{0, 1, 2}, Sys: attributes})
}

func (g *guard) obey(o order) {
	switch {
	case o.Signal != 0 && !g.exited:
		// As from a terminal. A command that makes groups of its own relays to them, and they should not get it twice.
		_ = syscall.Kill(-g.family.leader, o.Signal)
	case o.Signal != 0:
		g.signal(o.Signal)
	case g.ending:
	case o.End:
		g.schedule = g.schedule.startingAt(g.clock.Now())
	case o.Validity != nil:
		g.schedule = scheduleFor(o.Validity.until(g.clock.Now()), g.ttl)
	}
}

// enforce sends the signals that are due and returns how long the guard may sleep.
func (g *guard) enforce() time.Duration {
	now := g.clock.Now()
	next := g.schedule.term
	switch {
	case !now.Before(g.schedule.kill):
		g.ending = true
		g.signal(syscall.SIGKILL)
		return killRepeat
	case g.ending:
		next = g.schedule.kill
	case !now.Before(g.schedule.term):
		g.ending = true
		g.signal(syscall.SIGTERM, syscall.SIGCONT) // A stopped job has to run to act on it.
		next = g.schedule.kill
	}
	if g.exited {
		return min(g.clock.Until(next), leftoverPoll)
	}
	return g.clock.Until(next)
}

// groups lists the job's process groups. Daemons count only once the job is being ended: a job that finishes in time
// may leave a service running.
func (g *guard) groups() []int { return g.family.groups(g.ending) }

func (g *guard) signal(signals ...syscall.Signal) {
	for _, group := range g.groups() {
		for _, s := range signals {
			_ = syscall.Kill(-group, s) // It may have just ended.
		}
	}
}

// reap collects the command and adopted orphans, and tells whether no child is left.
func (g *guard) reap() (childless bool) {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG|syscall.WUNTRACED, nil)
		if pid <= 0 {
			return errors.Is(err, syscall.ECHILD)
		}
		if pid == g.family.leader && !g.exited {
			g.exited = status.Exited() || status.Signaled()
			g.send(report{Event: changed, Status: status})
		}
	}
}
