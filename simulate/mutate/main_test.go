package main

import (
	"strings"
	"testing"
)

// Hunting the bugs takes minutes. This much is quick, and fails as soon as the
// library changes under a mutation.
func TestEveryMutationStillApplies(t *testing.T) {
	for _, m := range mutations {
		if _, err := m.apply("../.."); err != nil {
			t.Errorf("%s: %v", m.name, err)
		}
	}
}

func TestAStaleMutationFailsLoudly(t *testing.T) {
	for _, old := range []string{"no such text", "\n"} {
		if _, err := (mutation{file: "go.mod", old: old}).apply("../.."); err == nil || !strings.Contains(err.Error(), "no longer applies") {
			t.Errorf("replacing %q: got %v", old, err)
		}
	}
}
