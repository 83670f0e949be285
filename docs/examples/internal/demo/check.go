package demo

import (
	"regexp"
	"strings"
	"testing"

	"github.com/quorumlock/quorumlock/redlock/redlocktest/realnode"
)

// Check runs an example on embedded nodes and on real servers. Each time, all
// that it prints must match the regular expression want.
func Check(t *testing.T, example Example, want string) {
	check := func(t *testing.T, urls []string) {
		var out strings.Builder
		if err := run(example, &out, urls); err != nil {
			t.Fatalf("%v, after printing:\n%s", err, &out)
		}
		if !regexp.MustCompile(`\A` + want + `\z`).MatchString(out.String()) {
			t.Errorf("printed:\n%s\nwant:\n%s", &out, want)
		}
	}
	t.Run("embedded", func(t *testing.T) {
		t.Parallel()
		check(t, nil)
	})
	t.Run("real", func(t *testing.T) {
		t.Parallel()
		check(t, realnode.Run(t, 3).Addrs())
	})
}
