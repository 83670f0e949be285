package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/quorumlock/quorumlock/cmd/redlock/internal/job"
	"github.com/quorumlock/quorumlock/redlock"
)

// Exit statuses, numbered as in sysexits.h.
const (
	exitFailure  = 1
	exitUsage    = 64
	exitNoQuorum = 69
	exitHeld     = 75
	exitLost     = 76
)

// statusError gives an error its exit status. With a nil cause nothing is printed.
type statusError struct {
	status int
	cause  error
}

func (e *statusError) Error() string {
	if e.cause == nil {
		return ""
	}
	return e.cause.Error()
}

func (e *statusError) Unwrap() error { return e.cause }

func withStatus(status int, cause error) error {
	return &statusError{status: status, cause: cause}
}

// usageErrorf reports bad input on the command line.
func usageErrorf(format string, args ...any) error {
	return withStatus(exitUsage, fmt.Errorf(format, args...))
}

// exitMessage leaves out what the library's errors say for the sake of Go programs, and gives each node's trouble a line.
func exitMessage(err error) string {
	message := strings.TrimPrefix(err.Error(), "redlock: ")
	message = strings.Replace(message, ": redlock: ", ": ", 1)
	if errors.Is(err, redlock.ErrNoQuorum) {
		message = strings.ReplaceAll(message, "; ", "\n  ")
	}
	return message
}

func exitStatus(err error) int {
	if explicit, ok := errors.AsType[*statusError](err); ok {
		return explicit.status
	}
	if notStarted, ok := errors.AsType[*job.StartError](err); ok {
		return notStarted.Status()
	}
	switch {
	case errors.Is(err, redlock.ErrInvalid):
		return exitUsage
	case errors.Is(err, redlock.ErrLost):
		return exitLost
	case errors.Is(err, redlock.ErrHeld):
		return exitHeld
	case errors.Is(err, redlock.ErrNoQuorum):
		return exitNoQuorum
	default:
		return exitFailure
	}
}
