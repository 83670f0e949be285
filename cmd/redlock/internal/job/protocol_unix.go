//go:build unix

package job

import (
	"encoding/gob"
	"io"
	"syscall"
	"time"
)

// order goes from the wrapper to the guard. The first carries Start and Validity, the others one field each.
type order struct {
	Start    *launch
	Validity *validity
	Signal   syscall.Signal
	// End says that the lease is lost.
	End bool
}

type launch struct {
	Path      string
	Args, Env []string
	TTL       time.Duration
	// Foreground gives the job the terminal on standard input.
	Foreground bool
}

// validity carries the end of a lease to another process. Left alone would come out too late if the sender was
// stopped before it wrote, and Wall alone if the clock was set back, so the receiver takes the earlier.
type validity struct {
	Left time.Duration
	Wall int64 // Unix nanoseconds
}

func newValidity(until, now time.Time) *validity {
	left := until.Sub(now)
	return &validity{Left: left, Wall: now.Add(left).UnixNano()}
}

func (v *validity) until(now time.Time) time.Time {
	return now.Add(min(v.Left, time.Duration(v.Wall-now.UnixNano())))
}

// report goes from the guard to the wrapper.
type report struct {
	Event  event
	PID    int                // with started
	Errno  syscall.Errno      // with notStarted
	Status syscall.WaitStatus // with changed
}

type event int

const (
	started    event = iota + 1
	changed          // The command has stopped or exited.
	notStarted       // This and the following are last reports: nothing of the job runs.
	finished
	cutShort
)

// receive delivers messages until the other process is gone, and then closes the channel.
func receive[M order | report](from io.Reader) <-chan M {
	messages := make(chan M)
	go func() {
		defer close(messages)
		decoder := gob.NewDecoder(from)
		for {
			var message M
			if decoder.Decode(&message) != nil {
				return
			}
			messages <- message
		}
	}()
	return messages
}

// sender returns a function that writes messages. It drops errors, since receive notices a process that is gone.
func sender[M order | report](to io.Writer) func(M) {
	encoder := gob.NewEncoder(to)
	return func(message M) { _ = encoder.Encode(message) }
}
