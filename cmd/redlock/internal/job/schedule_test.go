package job

import (
	"testing"
	"time"

	"pgregory.net/rapid"
)

var epoch = time.Unix(1_800_000_000, 0)

func TestScheduleOfTheDefaultTTL(t *testing.T) {
	s := scheduleFor(epoch, 30*time.Second)
	if term, kill := epoch.Sub(s.term), epoch.Sub(s.kill); term != 6*time.Second || kill != time.Second {
		t.Errorf("SIGTERM %v and SIGKILL %v before the end, want 6s and 1s", term, kill)
	}
}

func TestScheduleAlwaysKillsBeforeTheEnd(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ttl := time.Duration(rapid.Int64Range(1e6, 1e14).Draw(t, "ttl"))
		left := time.Duration(rapid.Int64Range(-int64(ttl), int64(ttl)).Draw(t, "left"))
		until := epoch.Add(left)
		planned := scheduleFor(until, ttl)
		lost := planned.startingAt(epoch)

		if !planned.term.Before(planned.kill) || !planned.kill.Before(until) {
			t.Fatalf("%+v is out of order for an end at %v", planned, until)
		}
		if lost.term.After(epoch) || lost.kill.After(planned.kill) || !lost.term.Before(lost.kill) {
			t.Fatalf("a loss at %v turned %+v into %+v", epoch, planned, lost)
		}
	})
}
