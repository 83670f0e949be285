package redlock_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/quorumlock/quorumlock/redlock"
)

func statusOf(t *testing.T, p *process, name string) redlock.Status {
	t.Helper()
	status, err := p.Inspect(t.Context(), name)
	must(t, err)
	return status
}

// wantHolders compares holders in the form "kind label permit/permits".
func wantHolders(t *testing.T, holders []redlock.Holder, want ...string) {
	t.Helper()
	var got []string
	for _, h := range holders {
		got = append(got, fmt.Sprintf("%s %s %d/%d", h.Kind, h.Label, h.Permit, h.Permits))
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Fatalf("the holders are %q, want %q", got, want)
	}
}

func TestOperatorLooksAndForcesWithANodeDown(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		const ttl = 3 * shortLease
		a, b, operator := s.start().cutOff(1), s.start().cutOff(1), s.start().cutOff(1)
		held := take(t, a.Locker, "job", redlock.Label("nightly report"), redlock.TTL(ttl))
		w := s.begin(b, lockOf("job"))
		s.awaitQueue(1, 0, 2)

		status := statusOf(t, operator, "job")
		wantHolders(t, status.Holders, "exclusive nightly report 0/0")
		host, err := os.Hostname()
		must(t, err)
		if h := status.Holders[0]; h.Host != host || h.PID != os.Getpid() || h.ID == "" || h.TimeLeft > ttl || h.TimeLeft < ttl-atOnce-s.slack {
			t.Errorf("the holder is %+v", h)
		}
		if status.Name != "job" || status.Waiters != 1 || len(status.Nodes) != 3 {
			t.Fatalf("the status is %+v", status)
		}
		for node, view := range status.Nodes {
			down := node == 1
			if view.Node != s.addrs[node] || (view.Err != nil) != down || (len(view.Holders) == 1 && view.Waiters == 1) == down {
				t.Errorf("node %d's view is %+v", node, view)
			}
		}

		must(t, operator.ForceUnlock(t.Context(), "job"))
		w.granted(onePoll)
		s.wantLostWithin(held, ttl/3+atOnce)
		wantLost(t, held, "forced open")
	})
}

func TestInspectShowsEachKind(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		a := s.start()
		wantHolders(t, statusOf(t, a, "free").Holders)
		for _, label := range []string{"one", "two"} {
			take(t, a.Locker, "read", redlock.Shared(), redlock.Label(label))
			take(t, a.Locker, "pool", redlock.Permits(2), redlock.Label("worker"))
		}
		wantHolders(t, statusOf(t, a, "read").Holders, "shared one 0/0", "shared two 0/0")
		wantHolders(t, statusOf(t, a, "pool").Holders, "permit worker 1/2", "permit worker 2/2")

		for _, client := range s.clients {
			must(t, client.Set(t.Context(), "foreign", "a secret", 0).Err())
		}
		status := statusOf(t, a, "foreign")
		wantHolders(t, status.Holders, "foreign  0/0")
		if status.Holders[0].TimeLeft >= 0 || strings.Contains(fmt.Sprint(status), "secret") {
			t.Errorf("a stranger's key with no expiry is shown as %+v", status)
		}
	})
}

func TestInspectTellsLeftoversFromHolders(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		a, operator := s.start(), s.start()
		held := take(t, a.Locker, "job")
		s.awaitKeys("job")
		a.cutOff(2)
		unlock(t, held)
		status := statusOf(t, operator, "job")
		wantHolders(t, status.Holders)
		wantHolders(t, status.Nodes[2].Holders, "exclusive  0/0")

		status, err := operator.cutOff(0, 1).Inspect(t.Context(), "job")
		wantError(t, err, redlock.ErrNoQuorum)
		wantHolders(t, status.Nodes[2].Holders, "exclusive  0/0")
	})
}

func TestNamesAndLabelsStayText(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		a, b := s.start(), s.start()
		for _, text := range []string{" a  b ", "x\r\n\x00\xff'\"]] %s%1", "#1 ql1 7@host ünï*{}", strings.Repeat("é", redlock.MaxLabelBytes/2)} {
			for _, kind := range []redlock.LockOption{redlock.Fair(), redlock.Permits(1)} {
				held := take(t, a.Locker, text, kind, redlock.Label(text))
				if got := statusOf(t, b, text).Holders; len(got) != 1 || got[0].Label != text {
					t.Fatalf("the label %q came back as %+v", text, got)
				}
				_, err := b.TryLock(t.Context(), text, kind)
				wantError(t, err, redlock.ErrHeld, fmt.Sprintf("labelled %q", text))
				w := s.begin(b, lockOf(text), kind)
				s.awaitQueue(1)
				unlock(t, held)
				unlock(t, w.granted(onePoll))
				s.awaitQueue(0)
			}
		}
		s.awaitKeys()
	})
}

func TestNamesListsOnlyThisLibrarysLocksUnderThePrefix(t *testing.T) {
	onStage(t, func(t *testing.T, s *stage) {
		under := func(prefix string) *process { return s.start(redlock.WithPrefix(prefix), redlock.AssumeNewNodes()) }
		a := under("app[1]*:")
		take(t, under("app1x:").Locker, "matches the prefix as a pattern")
		take(t, a.Locker, "write")
		take(t, a.Locker, "read", redlock.Shared())
		take(t, a.Locker, "pool", redlock.Permits(2))
		unlock(t, take(t, a.Locker, "gone"))
		s.begin(a, lockOf("read"))
		for _, client := range s.clients {
			must(t, client.Set(t.Context(), "app[1]*:cached", "value", time.Minute).Err())
			must(t, client.Do(t.Context(), "ZADD", "app[1]*:ranking", 1, "ql1").Err())
			eventually(t, "a writer waits", func() bool { return client.Exists(t.Context(), "app[1]*:"+ownMark+"queue").Val() == 1 })
		}
		names, err := a.Names(t.Context())
		must(t, err)
		if want := []string{"pool", "read", "write"}; !slices.Equal(names, want) {
			t.Errorf("the names are %q, want %q", names, want)
		}
	})
}
