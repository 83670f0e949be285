package drift_test

import (
	"flag"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"
	"pgregory.net/rapid"

	"github.com/quorumlock/quorumlock/drift"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line can still give another
	os.Exit(m.Run())
}

func duration(t *rapid.T, label string, least, most time.Duration) time.Duration {
	return time.Duration(rapid.Int64Range(int64(least), int64(most)).Draw(t, label))
}

func TestALeaseEndsBeforeItsKeyOnAnyClockWithinTheAllowance(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ttl := duration(t, "ttl", 10*time.Millisecond, time.Hour)
		factor := rapid.Float64Range(0, 0.5).Draw(t, "factor")
		client := clockwork.NewFakeClock()
		node := drift.Skewed(client, duration(t, "offset", -time.Hour, time.Hour), 1+factor*rapid.Float64Range(-1, 1).Draw(t, "share"))

		lease := drift.Begin(client, ttl, factor)
		client.Advance(duration(t, "travel", 0, ttl/100))
		expiry := node.Now().Truncate(time.Millisecond).Add(ttl)
		if left := lease.Left(client.Now()); left > 0 {
			client.Advance(left)
			if !node.Now().Before(expiry) {
				t.Fatalf("the key expired %v before the lease did", node.Since(expiry))
			}
		}
	})
}

func TestLeftIsTTLLessElapsedLessAllowance(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ttl, elapsed := duration(t, "ttl", 0, time.Minute), duration(t, "elapsed", 0, time.Minute)
		clock := clockwork.NewFakeClock()
		lease := drift.Begin(clock, ttl, 0.01)
		clock.Advance(elapsed)
		want := max(ttl-elapsed-ttl/100-2*time.Millisecond, 0)
		if got := lease.Left(clock.Now()); got > want || got < want-2 {
			t.Fatalf("Left = %v, want %v", got, want)
		}
		if left := lease.Left(clock.Now()); left > 0 && clock.Until(lease.Until()) != left {
			t.Fatalf("Until is %v away, but %v is left", clock.Until(lease.Until()), left)
		}
	})
}

func TestTheZeroLeaseIsOver(t *testing.T) {
	if left := (drift.Lease{}).Left(clockwork.NewFakeClock().Now()); left != 0 {
		t.Errorf("Left = %v", left)
	}
}

func ExampleLease() {
	clock := clockwork.NewFakeClock()
	lease := drift.Begin(clock, 10*time.Second, 0.01)
	clock.Advance(30 * time.Millisecond) // the nodes answer
	fmt.Println(lease.Left(clock.Now()))
	// Output: 9.868s
}
