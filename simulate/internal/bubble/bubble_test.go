package bubble

import (
	"errors"
	"strings"
	"testing"
	"time"
)

func TestTimeIsVirtual(t *testing.T) {
	errDone := errors.New("done")
	err := Run(func() error {
		start := time.Now()
		time.Sleep(1000 * time.Hour)
		if took := time.Since(start); took != 1000*time.Hour {
			t.Errorf("slept for %v", took)
		}
		return errDone
	})
	if !errors.Is(err, errDone) {
		t.Errorf("got %v, want f's error", err)
	}
}

func TestTroubleBecomesAnError(t *testing.T) {
	for want, f := range map[string]func() error{
		"boom":                      func() error { panic("boom") },
		"all goroutines":            func() error { select {} },
		"blocked goroutines remain": func() error { go func() { select {} }(); return nil }, //nolint:unparam // Run needs this type
	} {
		if err := Run(f); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
