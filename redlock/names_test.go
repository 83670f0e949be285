package redlock_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/quorumlock/quorumlock/redlock"
)

// awkwardNames are all different locks.
var awkwardNames = []string{
	"job", "Job", "job ", " ", "job\n", "a\r\nb", "job\x00", "\x00", "\xff\xfe", "\xc3", "é", "e\u0301", "\x1b[2J",
	"{", "}", "{}", "{}{a}", "{a}", "{a}b", "a{b", "}{", "{{a}}", "{0}",
	"*", "?", "[a-z]", `\`, `job\*`, "%s%d%", "%1", "(.-)$", "+", "-", "[job", "(job",
	"<script>alert(1)</script>", `"); redis.call("flushall`, "]]--", "*1\r\n$8\r\nFLUSHALL\r\n",
	"ql1", "ql1 1 1@h ", "#1", "node", "queue", "job__quorumlock", "job_", "__quorumlock", "__QUORUMLOCK:node",
}

// kindsOfLock has the options for each way in which a lock is stored or queued.
var kindsOfLock = map[string][]redlock.LockOption{
	"exclusive": nil, "fair": {redlock.Fair()}, "shared": {redlock.Shared()}, "permit": {redlock.Permits(1)},
}

// checkAwkwardNames holds all the names at once, each with itself as its label.
func checkAwkwardNames(t *testing.T, locker, rival *redlock.Locker, opts ...redlock.LockOption) {
	t.Helper()
	ctx := t.Context()
	var locks []*redlock.Lock
	for _, name := range awkwardNames {
		locks = append(locks, take(t, locker, name, append(slices.Clip(opts), redlock.Label(name))...))
	}
	if names, err := rival.Names(ctx); err != nil || !slices.Equal(names, slices.Sorted(slices.Values(awkwardNames))) {
		t.Fatalf("Names gave %q, %v", names, err)
	}
	for i, name := range awkwardNames {
		_, err := rival.TryLock(ctx, name)
		wantError(t, err, redlock.ErrHeld)
		if text := err.Error(); !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
			t.Errorf("the error is not one printable line: %q", text)
		}
		if status, err := rival.Inspect(ctx, name); err != nil || len(status.Holders) != 1 || status.Holders[0].Label != name {
			t.Fatalf("Inspect(%q) gave %+v, %v", name, status, err)
		}
		must(t, errorOf(locks[i].Fence(ctx)))

		token, err := locks[i].Detach()
		must(t, err)
		resumed, err := rival.Resume(ctx, token)
		must(t, err)
		must(t, resumed.Extend(ctx))
		must(t, resumed.Unlock(ctx))
	}
}

func TestAwkwardNames(t *testing.T) {
	t.Parallel()
	f := realFleet(t, 1).admit()
	for _, kind := range []string{"exclusive", "permit"} {
		checkAwkwardNames(t, f.locker(), f.locker(), kindsOfLock[kind]...)
		f.awaitKeys()
	}
}

func TestAwkwardNamesKeepTheirOwnQueues(t *testing.T) {
	t.Parallel()
	f := realFleet(t, 1).admit()
	locker, rival := f.locker(), f.locker()
	all, err := locker.LockAll(t.Context(), awkwardNames)
	must(t, err)
	served := make(chan error, len(awkwardNames))
	for _, name := range awkwardNames {
		go func() { served <- rival.Do(t.Context(), name, noWork, redlock.Fair(), redlock.Wait(2*patience)) }()
	}
	for _, name := range awkwardNames {
		eventually(t, "the name has exactly one waiter", func() bool {
			status, _ := locker.Inspect(t.Context(), name)
			return status.Waiters == 1
		})
	}
	must(t, all.Unlock(t.Context()))
	for range awkwardNames {
		must(t, <-served)
	}
	f.awaitKeys()
}

func TestAwkwardPrefixesKeepTheirOwnLocks(t *testing.T) {
	onBoth(t, 1, func(t *testing.T, f *fleet) {
		var lockers []*redlock.Locker
		for _, prefix := range []string{"a*", "a?", "[ab]", `a\`, "ab", "%s.-", "\x00\n", "{"} {
			lockers = append(lockers, f.locker(redlock.WithPrefix(prefix), redlock.AssumeNewNodes()))
			take(t, lockers[len(lockers)-1], "job")
		}
		for i, locker := range lockers {
			if names, err := locker.Names(t.Context()); err != nil || !slices.Equal(names, []string{"job"}) {
				t.Errorf("under prefix %d, Names gave %q, %v", i, names, err)
			}
		}
	})
}

func TestKeyOfAnotherTypeIsLeftAlone(t *testing.T) {
	t.Parallel()
	f := realFleet(t, 1).admit()
	ctx, client, locker := t.Context(), f.clients[0], f.locker()
	for name, create := range map[string][]any{
		"hash":       {"HSET", "hash", "field", "value"},
		"list":       {"RPUSH", "list", "item"},
		"set":        {"SADD", "set", "ql1"},
		"stream":     {"XADD", "stream", "*", "field", "value"},
		"scores":     {"ZADD", "scores", 1, "low", -5, "negative"},
		"lookalikes": {"ZADD", "lookalikes", 7, "ql1", 1, "#1"},
	} {
		must(t, client.Do(ctx, create...).Err())
		before := client.Dump(ctx, name).Val()
		for _, kind := range kindsOfLock {
			wantError(t, errorOf(locker.TryLock(ctx, name, kind...)), redlock.ErrHeld, name, "another type")
		}
		err := locker.Do(ctx, name, noWork, redlock.Wait(20*time.Millisecond))
		wantError(t, err, context.DeadlineExceeded)
		wantError(t, locker.ForceUnlock(ctx, name), redlock.ErrInvalid, "left alone")
		if status, err := locker.Inspect(ctx, name); err != nil || len(status.Holders) != 1 || status.Holders[0].Kind != redlock.KindForeign {
			t.Errorf("Inspect gave %+v, %v", status, err)
		}
		if after := client.Dump(ctx, name).Val(); after != before || client.PTTL(ctx, name).Val() != -1 {
			t.Errorf("the %s was changed", name)
		}
	}
	if names, err := locker.Names(ctx); err != nil || len(names) > 0 {
		t.Errorf("Names gave %q, %v", names, err)
	}
}

func TestKeyOfAnotherTypeOnAMinority(t *testing.T) {
	onBoth(t, 3, func(t *testing.T, f *fleet) {
		must(t, f.clients[0].RPush(t.Context(), "job", "item").Err())
		locker := f.locker()
		cycle(t, locker, "job")
		must(t, locker.Close())
		if items := f.clients[0].LRange(t.Context(), "job", 0, -1).Val(); !slices.Equal(items, []string{"item"}) {
			t.Errorf("the list became %q", items)
		}
	})
}

func TestStrangersValueIsNeverShown(t *testing.T) {
	onBoth(t, 1, func(t *testing.T, f *fleet) {
		must(t, f.clients[0].Set(t.Context(), "session", secret, 0).Err())
		locker := f.locker()
		_, err := locker.TryLock(t.Context(), "session")
		wantError(t, err, redlock.ErrHeld)
		status, _ := locker.Inspect(t.Context(), "session")
		wantNoSecret(t, err, status)
	})
}
