package link_test

import (
	"bufio"
	"fmt"
	"net"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/quorumlock/quorumlock/redlock/redlocktest"
	"github.com/quorumlock/quorumlock/redlock/redlocktest/link"
)

const patience = 10 * time.Second

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// counter sends INCR over one connection, with no retries to hide a fault.
type counter struct {
	net.Conn
	replies *bufio.Reader
}

func dial(t *testing.T, l *link.Link) counter {
	t.Helper()
	conn, err := net.Dial("tcp", l.Addr())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return counter{conn, bufio.NewReader(conn)}
}

func (c counter) send() counter {
	fmt.Fprint(c, "*2\r\n$4\r\nINCR\r\n$1\r\nn\r\n")
	return c
}

// expect checks the next reply; 0 stands for none within the timeout.
func (c counter) expect(t *testing.T, want int, timeout time.Duration) {
	t.Helper()
	_ = c.SetReadDeadline(time.Now().Add(timeout))
	line, err := c.replies.ReadString('\n')
	if (want == 0) != (err != nil) || err == nil && line != fmt.Sprintf(":%d\r\n", want) {
		t.Fatalf("got %q, %v; want %d", line, err, want)
	}
}

func setUp(t *testing.T) (*redlocktest.Node, *link.Link, counter) {
	t.Parallel()
	node := redlocktest.Run(t, 1)[0]
	l := link.Run(t, node.Addr())
	c := dial(t, l)
	c.send().expect(t, 1, patience)
	return node, l, c
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never happened:", what)
		}
	}
}

func TestDelayDoesNotSerialise(t *testing.T) {
	_, l, c := setUp(t)
	const delay, requests = 200 * time.Millisecond, 50
	l.SetDelay(delay)
	start := time.Now()
	for range requests {
		c.send()
		time.Sleep(time.Millisecond) // makes each request a chunk of its own
	}
	c.expect(t, 2, patience)
	if took := time.Since(start); took < delay {
		t.Errorf("the first reply came after %v", took)
	}
	for i := range requests - 1 {
		c.expect(t, 3+i, patience)
	}
	if took := time.Since(start); took >= requests*delay/2 {
		t.Errorf("%d requests took %v, as if one after another", requests, took)
	}
}

func TestReplyDelayLetsTheRequestThrough(t *testing.T) {
	node, l, c := setUp(t)
	l.SetReplyDelay(time.Hour)
	c.send()
	eventually(t, "the request is applied", func() bool { n, _ := node.Redis().Get("n"); return n == "2" })
	c.expect(t, 0, 20*time.Millisecond)
}

func TestBlackHoleLosesRequests(t *testing.T) {
	_, l, c := setUp(t)
	l.BlackHole()
	c.send().expect(t, 0, 20*time.Millisecond)
	c.Close()
	eventually(t, "the connection closes", func() bool { return l.Connections() == 0 })
	l.Heal()
	dial(t, l).send().expect(t, 2, patience)
}

func TestStallDeliversOnHeal(t *testing.T) {
	_, l, c := setUp(t)
	l.Stall()
	c.send().expect(t, 0, 20*time.Millisecond)
	l.Heal()
	c.expect(t, 2, patience)
}

func TestRefuseLastsUntilHealAndCutDoesNot(t *testing.T) {
	_, l, c := setUp(t)
	l.Refuse()
	c.send().expect(t, 0, patience)
	dial(t, l).send().expect(t, 0, patience)
	l.Heal()
	c = dial(t, l)
	c.send().expect(t, 2, patience)
	if open := l.Connections(); open != 1 {
		t.Errorf("%d connections, want 1", open)
	}
	l.Cut()
	c.send().expect(t, 0, patience)
	dial(t, l).send().expect(t, 3, patience)
}

func TestDropNextReplyDropsOnlyOne(t *testing.T) {
	_, l, c := setUp(t)
	l.DropNextReply()
	c.send().expect(t, 0, patience)
	dial(t, l).send().expect(t, 3, patience)
}

func TestRetarget(t *testing.T) {
	_, l, c := setUp(t)
	l.Retarget(redlocktest.Run(t, 1)[0].Addr())
	c.send().expect(t, 0, patience)
	dial(t, l).send().expect(t, 1, patience)
}
