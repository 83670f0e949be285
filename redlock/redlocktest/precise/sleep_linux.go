package precise

import (
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// maxSleepers bounds the file descriptors in use. Further sleepers get Go's timers.
const maxSleepers = 128

var (
	sleepers atomic.Int32
	// idleAlarms holds *alarm. The garbage collector closes those it drops.
	idleAlarms sync.Pool
)

// alarm is a timerfd, which wakes the runtime's poller on time.
type alarm struct {
	fd   int // File.Fd would make it blocking
	file *os.File
}

func (c accurateClock) Sleep(d time.Duration) {
	defer sleepers.Add(-1)
	if sleepers.Add(1) > maxSleepers || d <= 0 || sleepOnAlarm(d) != nil {
		c.Clock.Sleep(d)
	}
}

func sleepOnAlarm(d time.Duration) error {
	a, ok := idleAlarms.Get().(*alarm)
	if !ok {
		fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
		if err != nil {
			return err
		}
		a = &alarm{fd, os.NewFile(uintptr(fd), "timerfd")}
	}
	defer idleAlarms.Put(a)
	if err := unix.TimerfdSettime(a.fd, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(d))}, nil); err != nil {
		return err
	}
	var expirations [8]byte
	_, err := a.file.Read(expirations[:])
	return err
}
