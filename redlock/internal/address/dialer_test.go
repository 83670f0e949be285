// Elsewhere a close may not reach the other end at once, or go-redis does not look.

//go:build linux

package address

import (
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/jonboulle/clockwork"
)

func TestOnlyABusyConnectionGoesUntested(t *testing.T) {
	for idle, wantTested := range map[time.Duration]bool{0: true, liveFor / 2: false, liveFor: true} {
		server, clock := miniredis.RunT(t), clockwork.NewFakeClock()
		a, err := Parse(server.Addr())
		if err != nil {
			t.Fatal(err)
		}
		client, err := a.Client(Settings{Clock: clock, Timeout: time.Minute})
		if err != nil {
			t.Fatal(err)
		}
		defer client.Close()
		if err := client.Ping(t.Context()).Err(); err != nil {
			t.Fatal(err)
		}
		server.Close()
		if err := server.Restart(); err != nil {
			t.Fatal(err)
		}
		clock.Advance(idle)
		// The client does not retry, so it succeeds only if it saw the old connection closed.
		if err := client.Ping(t.Context()).Err(); (err == nil) != wantTested {
			t.Errorf("after %v idle and a restart, a request gave %v", idle, err)
		}
	}
}
