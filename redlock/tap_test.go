package redlock_test

import (
	"bytes"
	"context"
	"errors"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/quorumlock/quorumlock/redlock"
)

// process is a locker with a tap on its way to each node.
type process struct {
	*redlock.Locker
	taps []*tap
}

// cutOff parts the process from the nodes, or from all, which is how it dies.
func (p *process) cutOff(nodes ...int) *process {
	for _, tap := range pick(p.taps, nodes) {
		tap.cut.Store(true)
		tap.hangUp()
	}
	return p
}

// freeze stops the process but leaves its subscriptions, so it seems to listen.
func (p *process) freeze() {
	for _, tap := range p.taps {
		tap.cut.Store(true)
	}
}

func (p *process) reconnect() {
	for _, tap := range p.taps {
		tap.cut.Store(false)
	}
}

func (p *process) awaitListening(t *testing.T, nodes ...int) {
	t.Helper()
	for _, tap := range pick(p.taps, nodes) {
		eventually(t, "the waiter has subscribed", tap.listening.Load)
	}
}

// traffic sums up what has passed the taps.
func (p *process) traffic() (requests, hints, connections int64) {
	for _, tap := range p.taps {
		requests, hints, connections = requests+tap.requests.Load(), hints+tap.hints.Load(), connections+tap.dials.Load()
	}
	return requests, hints, connections
}

func (p *process) requests() int64 {
	requests, _, _ := p.traffic()
	return requests
}

// tap is a go-redis hook that counts and disturbs one client's traffic. Unlike a
// link it tells requests from hints, and works both in a bubble and over TCP.
type tap struct {
	cut         atomic.Bool  // requests and new subscriptions fail
	loseReplies atomic.Bool  // requests run, and then fail
	delay       atomic.Int64 // of requests, in nanoseconds
	noSubscribe atomic.Bool  // new subscriptions fail
	loseHints   atomic.Bool
	silenced    atomic.Pointer[net.Conn] // a subscription that gets nothing more
	// hold, if set, is called with each request's arguments before it is sent.
	hold atomic.Pointer[func(args []any)]

	requests, hints, dials atomic.Int64
	listening              atomic.Bool

	mu         sync.Mutex
	subscriber net.Conn
}

var (
	errCutOff    = &net.OpError{Op: "dial", Err: errors.New("cut off by the test")}
	errReplyLost = errors.New("reply lost by the test")
)

// hangUp ends the subscription.
func (t *tap) hangUp() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.subscriber != nil {
		_ = t.subscriber.Close()
	}
	t.listening.Store(false)
}

// silence leaves the subscription open but dead, as a frozen server does.
func (t *tap) silence() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.silenced.Store(new(t.subscriber))
	t.listening.Store(false)
}

func (t *tap) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		if !strings.HasPrefix(cmd.Name(), "eval") {
			return next(ctx, cmd)
		}
		if cmd.Name() == "evalsha" { // an "eval" repeats a request for a node that lacked the script
			t.requests.Add(1)
			time.Sleep(time.Duration(t.delay.Load()))
			if hold := t.hold.Load(); hold != nil {
				(*hold)(cmd.Args())
			}
		}
		if t.cut.Load() {
			return errCutOff
		}
		err := next(ctx, cmd)
		if err == nil && t.loseReplies.Load() {
			return errReplyLost
		}
		return err
	}
}

func (*tap) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

func (t *tap) DialHook(next redis.DialHook) redis.DialHook {
	return func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := next(ctx, network, addr)
		if err != nil {
			return nil, err
		}
		t.dials.Add(1)
		return &tappedConn{Conn: conn, tap: t}, nil
	}
}

type tappedConn struct {
	net.Conn
	tap *tap
}

var subscribeWord, messageWord = []byte("$9\r\nsubscribe\r\n"), []byte("$7\r\nmessage\r\n")

func (c *tappedConn) Write(p []byte) (int, error) {
	if t := c.tap; bytes.Contains(p, subscribeWord) {
		t.mu.Lock()
		t.subscriber = c.Conn
		t.mu.Unlock()
		if t.cut.Load() || t.noSubscribe.Load() {
			t.hangUp()
		}
	}
	return c.Conn.Write(p)
}

// Read relies on messages being small enough to arrive whole.
func (c *tappedConn) Read(p []byte) (int, error) {
	for {
		n, err := c.Conn.Read(p)
		if dead := c.tap.silenced.Load(); err == nil && dead != nil && *dead == c.Conn {
			continue
		}
		hints := bytes.Count(p[:n], messageWord)
		c.tap.hints.Add(int64(hints))
		if bytes.Contains(p[:n], subscribeWord) {
			c.tap.listening.Store(true)
		} else if hints > 0 && c.tap.loseHints.Load() {
			continue
		}
		return n, err
	}
}
