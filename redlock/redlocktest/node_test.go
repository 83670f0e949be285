package redlocktest_test

import (
	"errors"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/redis/go-redis/v9"
	"go.uber.org/goleak"

	"github.com/quorumlock/quorumlock/redlock/redlocktest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func connect(t *testing.T) (*redlocktest.Node, *redis.Client) {
	node := redlocktest.Run(t, 1)[0]
	client := redis.NewClient(&redis.Options{Addr: node.Addr()})
	t.Cleanup(func() { client.Close() })
	return node, client
}

// infoField reads INFO from inside Lua, as the library does.
func infoField(t *testing.T, client *redis.Client, section, field string) string {
	t.Helper()
	text, err := client.Eval(t.Context(), "return redis.call('INFO', ARGV[1])", nil, section).Text()
	if err != nil {
		t.Fatal(err)
	}
	if match := regexp.MustCompile("\n" + field + ":(.*)\r").FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}

func TestKeysExpireInRealTime(t *testing.T) {
	_, client := connect(t)
	start := time.Now()
	if err := client.Set(t.Context(), "k", "v", 20*time.Millisecond).Err(); err != nil {
		t.Fatal(err)
	}
	for !errors.Is(client.Get(t.Context(), "k").Err(), redis.Nil) {
		if time.Since(start) > 10*time.Second {
			t.Fatal("the key never expired")
		}
	}
	if lived := time.Since(start); lived < 20*time.Millisecond {
		t.Errorf("the key lived only %v", lived)
	}
}

func TestNodeFollowsAClock(t *testing.T) {
	node, client := connect(t)
	client.Set(t.Context(), "k", "v", time.Hour)
	clock := clockwork.NewFakeClockAt(time.Now().AddDate(1, 0, 0).Truncate(time.Second))
	node.SetClock(clock)

	clock.Advance(50 * time.Minute)
	if now := client.Time(t.Context()).Val(); !now.Equal(clock.Now()) {
		t.Errorf("TIME is %v, want %v", now, clock.Now())
	}
	if !node.Redis().Exists("k") {
		t.Error("the key expired early")
	}
	clock.Advance(10 * time.Minute)
	if node.Redis().Exists("k") {
		t.Error("the key outlived its TTL")
	}
}

func TestRestartForgetsEverything(t *testing.T) {
	node, client := connect(t)
	node.SetClock(clockwork.NewFakeClock())
	client.Set(t.Context(), "k", "v", 0)
	id := infoField(t, client, "replication", "master_replid")
	if uptime := infoField(t, client, "server", "uptime_in_seconds"); len(uptime) < 5 {
		t.Errorf("a new node's uptime is %q, want a day", uptime)
	}

	node.Kill()
	if client.Ping(t.Context()).Err() == nil {
		t.Error("a killed node answered")
	}
	node.Restart()
	if keys, err := client.DBSize(t.Context()).Result(); keys != 0 || err != nil {
		t.Errorf("after a restart: %d keys, error %v", keys, err)
	}
	if newID := infoField(t, client, "replication", "master_replid"); newID == id || len(newID) != 40 {
		t.Errorf("replication id went from %q to %q", id, newID)
	}
	if uptime := infoField(t, client, "server", "uptime_in_seconds"); uptime != "0" {
		t.Errorf("uptime after a restart is %q", uptime)
	}
}

func TestInfoShowsFlushesAndPromotions(t *testing.T) {
	node, client := connect(t)
	if stat := infoField(t, client, "commandstats", "cmdstat_flushall"); stat != "" {
		t.Errorf("before a flush: %q", stat)
	}
	client.FlushAll(t.Context())
	if stat := infoField(t, client, "commandstats", "cmdstat_flushall"); !strings.HasPrefix(stat, "calls=1,") {
		t.Errorf("after a flush: %q", stat)
	}
	id := infoField(t, client, "replication", "master_replid")
	node.Emulation().UpdateInfo((*redlocktest.Info).Promote)
	if previous := infoField(t, client, "replication", "master_replid2"); previous != id {
		t.Errorf("master_replid2 is %q, want %q", previous, id)
	}
}

func TestSetErrorFailsCommandsUntilCleared(t *testing.T) {
	node, client := connect(t)
	node.Emulation().SetError("OOM no room")
	if err := client.Ping(t.Context()).Err(); err == nil || !strings.Contains(err.Error(), "OOM") {
		t.Errorf("got %v, want OOM", err)
	}
	node.Emulation().SetError("")
	if role := infoField(t, client, "replication", "role"); role != "master" {
		t.Errorf("role is %q", role)
	}
}

func TestRestartUnderRunningScripts(t *testing.T) {
	node, client := connect(t)
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() {
			for range 30 {
				client.Eval(t.Context(), "redis.call('INFO') return redis.call('TIME')", nil)
			}
		})
	}
	for range 10 {
		client.Ping(t.Context())
		node.Restart()
	}
	callers.Wait()
	if err := client.Ping(t.Context()).Err(); err != nil {
		t.Error(err)
	}
}
