// Package job runs a command that must not outlive a lease.
//
// On Unix three processes take part:
//
//	wrapper   holds and renews the lease, forwards signals, lends the terminal
//	└ guard   this executable again, in a process group of its own; knows the deadline
//	  └ job   the command, in a third process group
//
// The guard alone ends the job, so the deadline holds even if the wrapper is stopped or killed. It is the job's
// parent so that there is no moment at which the job runs and the guard does not know of it.
//
// On Windows a job object does the guard's work.
package job

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"strings"
	"time"

	"github.com/jonboulle/clockwork"
)

// Lease is the right to run, as a lock grants it.
type Lease interface {
	// Context ends when the lease is lost.
	Context() context.Context
	// Until is the end of validity. Renewals move it.
	Until() time.Time
}

// Config describes a job.
type Config struct {
	// Args is the command and its arguments.
	Args []string
	// TTL is the length of a fresh lease. The margins before its end are fractions of it.
	TTL   time.Duration
	Clock clockwork.Clock
	// Lingering is called once if processes of the job are still running a second after the command has exited.
	Lingering func()
}

const lingerNotice = time.Second

var (
	// ErrCutShort means that the job was ended because its lease was lost or about to run out.
	ErrCutShort = errors.New("the command was ended")
	// ErrUnguarded means that parts of the job may still run, so the lease must be left to expire.
	ErrUnguarded = errors.New("the process that guards the command was killed")
)

// StartError tells why a command could not be started.
type StartError struct {
	Command string
	Err     error
}

func (e *StartError) Error() string { return fmt.Sprintf("cannot run %q: %v", e.Command, e.Err) }

// Status is the exit status that a shell gives for the same failure.
func (e *StartError) Status() int {
	if errors.Is(e.Err, exec.ErrNotFound) || errors.Is(e.Err, fs.ErrNotExist) {
		return 127
	}
	return 126
}

// find resolves a command as a shell does, which includes a "." that the user has put in PATH.
func find(command string) (string, error) {
	path, err := exec.LookPath(command)
	if err == nil || errors.Is(err, exec.ErrDot) {
		return path, nil
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err) // The outer errors only repeat the name.
	}
	if errors.Is(err, exec.ErrNotFound) && strings.Contains(command, " ") {
		err = fmt.Errorf("%w (to run a shell command, put sh -c before it)", err)
	}
	return "", &StartError{Command: command, Err: err}
}
