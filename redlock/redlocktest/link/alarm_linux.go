package link

import (
	"context"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// preciseSpan is the last stretch of a wait, which cannot be cancelled.
const preciseSpan = 10 * time.Millisecond

// alarm waits on a timerfd. An idle Go program's own timers fire up to a
// millisecond late on Linux, which would turn a 7 ms link into an 8 ms one.
type alarm struct {
	fd   int
	file *os.File // nil until first needed
}

func (a *alarm) wait(ctx context.Context, d time.Duration) {
	due := time.Now().Add(d)
	sleep(ctx, d-preciseSpan)
	if left := time.Until(due); left > 0 && ctx.Err() == nil && a.waitPrecisely(left) != nil {
		sleep(ctx, time.Until(due))
	}
}

func (a *alarm) waitPrecisely(d time.Duration) error {
	if a.file == nil {
		fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
		if err != nil {
			return err
		}
		a.fd, a.file = fd, os.NewFile(uintptr(fd), "timerfd")
	}
	if err := unix.TimerfdSettime(a.fd, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(d))}, nil); err != nil {
		return err
	}
	var expirations [8]byte
	_, err := a.file.Read(expirations[:])
	return err
}

func (a *alarm) close() {
	if a.file != nil {
		a.file.Close()
	}
}
