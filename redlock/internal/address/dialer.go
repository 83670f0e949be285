package address

import (
	"context"
	"errors"
	"net"
	"syscall"
	"time"

	"github.com/jonboulle/clockwork"
)

type dialer = func(ctx context.Context, network, addr string) (net.Conn, error)

// withDeferredErrors reports a failed dial at the first use of the connection.
// After enough failed dials go-redis would shun the node for a second, which
// can be longer than a lease has left, and print to the process-wide log.
func withDeferredErrors(dial dialer) dialer {
	return func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := dial(ctx, network, addr)
		if err == nil {
			return conn, nil
		}
		if failed, ok := errors.AsType[*net.OpError](err); !ok || failed.Op != "dial" {
			err = &net.OpError{Op: "dial", Net: network, Err: err}
		}
		return failedConn{err}, nil
	}
}

type failedConn struct{ err error }

func (c failedConn) Read([]byte) (int, error)       { return 0, c.err }
func (c failedConn) Write([]byte) (int, error)      { return 0, c.err }
func (failedConn) Close() error                     { return nil }
func (failedConn) LocalAddr() net.Addr              { return &net.TCPAddr{} }
func (failedConn) RemoteAddr() net.Addr             { return &net.TCPAddr{} }
func (failedConn) SetDeadline(time.Time) error      { return nil }
func (failedConn) SetReadDeadline(time.Time) error  { return nil }
func (failedConn) SetWriteDeadline(time.Time) error { return nil }

// liveFor is how long a reply vouches for its connection.
const liveFor = time.Millisecond

// withFewerTests spares a busy connection the system call with which go-redis
// tests it before each request. One that has closed since its last reply is
// found by the request, which is then sent again.
func withFewerTests(dial dialer, clock clockwork.Clock) dialer {
	return func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := dial(ctx, network, addr)
		if socket, ok := conn.(socket); ok {
			return &busyConn{socket: socket, clock: clock}, nil
		}
		return conn, err
	}
}

type socket interface {
	net.Conn
	syscall.Conn
}

// busyConn needs no mutex, as go-redis gives a connection one reader at a time.
type busyConn struct {
	socket
	clock    clockwork.Clock
	lastRead time.Time
}

func (c *busyConn) Read(p []byte) (int, error) {
	n, err := c.socket.Read(p)
	if err == nil {
		c.lastRead = c.clock.Now()
	}
	return n, err
}

// SyscallConn is how go-redis gets to peek at the socket.
func (c *busyConn) SyscallConn() (syscall.RawConn, error) {
	// A fake clock that stands still says nothing of how long it has been.
	if idle := c.clock.Since(c.lastRead); idle > 0 && idle < liveFor {
		return noPeek{}, nil
	}
	return c.socket.SyscallConn()
}

type noPeek struct{}

func (noPeek) Read(func(uintptr) bool) error  { return nil }
func (noPeek) Write(func(uintptr) bool) error { return errors.ErrUnsupported }
func (noPeek) Control(func(uintptr)) error    { return errors.ErrUnsupported }
