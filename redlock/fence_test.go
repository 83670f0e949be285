package redlock_test

import (
	"testing"
)

// wantRising fails unless the tokens rise, from above 0 to below 2^53.
func wantRising(t *testing.T, tokens ...int64) {
	t.Helper()
	var last int64
	for i, token := range tokens {
		if token <= last || token >= 1<<53 {
			t.Fatalf("token %d is %d, after %d", i, token, last)
		}
		last = token
	}
}
