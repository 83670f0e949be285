// Package link is a loopback TCP proxy that puts delay and network faults
// between a client and one server, for tests and benchmarks.
package link

import (
	"context"
	"fmt"
	"net"
	"sync"
	"testing"
	"time"
)

// Link forwards connections to a server. Its methods are safe for concurrent
// use, and apply to connections that are already open.
type Link struct {
	listener net.Listener
	running  sync.WaitGroup

	mu          sync.Mutex
	target      string
	faults      faults
	connections map[*connection]struct{}
}

type faults struct {
	requestDelay, replyDelay time.Duration
	refuse, blackHole        bool
	dropNextReply            bool
	stall                    chan struct{} // nil unless stalled; closed by Heal
}

// Start opens a healthy link to the server at target, a host:port. The caller
// closes it.
func Start(target string) (*Link, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("start a link to %s: %w", target, err)
	}
	l := &Link{listener: listener, target: target, connections: map[*connection]struct{}{}}
	l.running.Go(l.accept)
	return l, nil
}

// Run opens a link that is closed when the test ends.
func Run(tb testing.TB, target string) *Link {
	tb.Helper()
	l, err := Start(target)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(l.Close)
	return l
}

// Addr returns the host:port that clients connect to.
func (l *Link) Addr() string { return l.listener.Addr().String() }

// SetDelay adds roundTrip to every exchange, half of it in each direction. As
// on a long wire, messages in flight do not hold each other up.
func (l *Link) SetDelay(roundTrip time.Duration) {
	l.locked(func() { l.faults.requestDelay, l.faults.replyDelay = roundTrip/2, roundTrip/2 })
}

// SetReplyDelay sets the delay of replies alone: the server acts at once and
// the client hears of it late.
func (l *Link) SetReplyDelay(delay time.Duration) {
	l.locked(func() { l.faults.replyDelay = delay })
}

// BlackHole accepts connections and silently loses all that is sent either way.
func (l *Link) BlackHole() { l.locked(func() { l.faults.blackHole = true }) }

// Stall holds back all that is sent either way, and delivers it on Heal, even
// if the sender has given up by then. The server looks frozen.
func (l *Link) Stall() {
	l.locked(func() {
		if l.faults.stall == nil {
			l.faults.stall = make(chan struct{})
		}
	})
}

// Cut drops the open connections. New ones work.
func (l *Link) Cut() { l.locked(l.cutAll) }

// Refuse drops the open connections and closes new ones at once.
func (l *Link) Refuse() {
	l.locked(func() {
		l.faults.refuse = true
		l.cutAll()
	})
}

// DropNextReply loses the next reply on any connection and drops that
// connection: the request took effect, and the client cannot know.
func (l *Link) DropNextReply() { l.locked(func() { l.faults.dropNextReply = true }) }

// Heal ends every fault and delay; what is already in flight keeps its delay.
// Connections that lost bytes are dropped, since TCP never delivers a stream
// with a gap.
func (l *Link) Heal() {
	l.locked(func() {
		if l.faults.stall != nil {
			close(l.faults.stall)
		}
		l.faults = faults{}
		for c := range l.connections {
			if c.lostBytes {
				l.cut(c)
			}
		}
	})
}

// Retarget drops the open connections and leads new ones to another server.
func (l *Link) Retarget(target string) {
	l.locked(func() {
		l.target = target
		l.cutAll()
	})
}

// Connections returns how many connections clients have open.
func (l *Link) Connections() (open int) {
	l.locked(func() {
		for c := range l.connections {
			if !c.clientLeft {
				open++
			}
		}
	})
	return open
}

// Close drops every connection and waits for the link's goroutines.
func (l *Link) Close() {
	l.listener.Close()
	l.Refuse()
	l.running.Wait()
}

func (l *Link) accept() {
	for {
		client, err := l.listener.Accept()
		if err != nil {
			return
		}
		l.locked(func() {
			if l.faults.refuse {
				client.Close()
				return
			}
			ctx, cancel := context.WithCancel(context.Background())
			c, target := &connection{link: l, client: client, cancel: cancel}, l.target
			l.connections[c] = struct{}{}
			l.running.Go(func() {
				c.serve(ctx, target)
				l.locked(func() { l.cut(c) })
			})
		})
	}
}

func (l *Link) locked(fn func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	fn()
}

func (l *Link) cutAll() {
	for c := range l.connections {
		l.cut(c)
	}
}

func (l *Link) cut(c *connection) {
	c.cancel()
	c.client.Close()
	delete(l.connections, c)
}
