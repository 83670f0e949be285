//go:build unix

package job

import (
	"testing"
	"time"
)

func TestValidityNeverGrowsOnItsWay(t *testing.T) {
	sent := newValidity(epoch.Add(10*time.Second), epoch)
	for name, test := range map[string]struct{ arrival, wantLeft time.Duration }{
		"at once":            {0, 10 * time.Second},
		"sender was stopped": {7 * time.Second, 3 * time.Second},
		"after the end":      {time.Minute, -50 * time.Second},
		"clock was set back": {-time.Hour, 10 * time.Second},
	} {
		now := epoch.Add(test.arrival)
		if left := sent.until(now).Sub(now); left != test.wantLeft {
			t.Errorf("%s: %v left, want %v", name, left, test.wantLeft)
		}
	}
}
