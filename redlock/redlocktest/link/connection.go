package link

import (
	"bytes"
	"context"
	"net"
	"sync"
	"time"

	"github.com/quorumlock/quorumlock/redlock/redlocktest/precise"
)

const (
	readSize = 32 << 10
	// maxInFlight bounds the chunks under way in one direction. Past it the
	// sender feels back-pressure, as with a full TCP window.
	maxInFlight = 1024
)

type direction bool

const (
	request direction = false
	reply   direction = true
)

// connection is one client's path through the link.
type connection struct {
	link   *Link
	client net.Conn
	cancel context.CancelFunc

	lostBytes, clientLeft bool // guarded by link.mu
}

type chunk struct {
	data []byte
	due  time.Time
}

func (c *connection) serve(ctx context.Context, target string) {
	server, err := new(net.Dialer).DialContext(ctx, "tcp", target)
	if err != nil {
		return
	}
	defer server.Close()
	defer context.AfterFunc(ctx, func() { server.Close() })()

	requests, replies := make(chan chunk, maxInFlight), make(chan chunk, maxInFlight)
	var pumps sync.WaitGroup
	pumps.Go(func() {
		c.receive(ctx, c.client, request, requests)
		c.link.locked(func() { c.clientLeft = true })
	})
	pumps.Go(func() { c.receive(ctx, server, reply, replies) })
	pumps.Go(func() { c.deliver(ctx, requests, server) })
	pumps.Go(func() { c.deliver(ctx, replies, c.client) })
	pumps.Wait()
}

// receive reads one direction and stamps each chunk with its time of arrival at
// the far end.
func (c *connection) receive(ctx context.Context, from net.Conn, way direction, inFlight chan<- chunk) {
	defer close(inFlight)
	buffer := make([]byte, readSize)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		delay, passes := c.admit(way)
		if !passes {
			continue
		}
		select {
		case inFlight <- chunk{bytes.Clone(buffer[:n]), time.Now().Add(delay)}:
		case <-ctx.Done():
			return
		}
	}
}

// admit applies the link's faults to a chunk that enters it.
func (c *connection) admit(way direction) (delay time.Duration, passes bool) {
	c.link.mu.Lock()
	defer c.link.mu.Unlock()
	faults := &c.link.faults
	switch {
	case faults.blackHole:
		c.lostBytes = true
		return 0, false
	case way == request:
		return faults.requestDelay, true
	case faults.dropNextReply:
		faults.dropNextReply = false
		c.link.cut(c)
		return 0, false
	default:
		return faults.replyDelay, true
	}
}

// deliver writes each chunk when it is due, and passes on the end of the stream.
func (c *connection) deliver(ctx context.Context, inFlight <-chan chunk, to net.Conn) {
	defer to.Close()
	for chunk := range inFlight {
		precise.Wait(ctx, precise.Clock, time.Until(chunk.due))
		var stall <-chan struct{}
		c.link.locked(func() { stall = c.link.faults.stall })
		if stall != nil {
			select {
			case <-stall:
			case <-ctx.Done():
			}
		}
		if ctx.Err() != nil {
			return
		}
		// After a failed write the rest is still drained, so that receive can end.
		_, _ = to.Write(chunk.data)
	}
}
