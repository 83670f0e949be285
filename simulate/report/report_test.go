package report

import (
	"context"
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/fatih/color"

	"github.com/quorumlock/quorumlock/simulate"
	"github.com/quorumlock/quorumlock/simulate/scenario"
)

var playAll = sync.OnceValues(func() ([]simulate.Comparison, error) {
	return scenario.Play(context.Background(), scenario.All(), scenario.Defaults())
})

func played(t *testing.T) []simulate.Comparison {
	t.Helper()
	comparisons, err := playAll()
	if err != nil {
		t.Fatal(err)
	}
	return comparisons
}

// everything is all that the terminal can be shown of the scenarios.
func everything(t *testing.T, coloured bool) string {
	t.Helper()
	defer func(before bool) { color.NoColor = before }(color.NoColor)
	color.NoColor = !coloured
	var out strings.Builder
	if err := errors.Join(Story(&out, played(t), simulate.Locks()), Matrix(&out, played(t)), List(&out, "All", scenario.All())); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestTextFitsEightyColumns(t *testing.T) {
	for line := range strings.SplitSeq(everything(t, false), "\n") {
		if len(line) > 80 || strings.Contains(line, "\x1b") || strings.HasSuffix(line, " ") {
			t.Errorf("%q", line)
		}
	}
}

func TestColourChangesNothingElse(t *testing.T) {
	if os.Getenv("NO_COLOR") != "" {
		t.Skip("NO_COLOR is set")
	}
	coloured := everything(t, true)
	stripped := regexp.MustCompile("\x1b\\[[0-9;]*m").ReplaceAllString(coloured, "")
	if stripped == coloured || stripped != everything(t, false) {
		t.Error("the text has no colour, or differs without it")
	}
}

func TestAStoryTellsWhatHappenedInOrder(t *testing.T) {
	var out strings.Builder
	if err := Story(&out, played(t)[:1], []simulate.Lock{simulate.SingleNode, simulate.Redlock}); err != nil {
		t.Fatal(err)
	}
	rest := out.String()
	for _, want := range []string{
		"A stored Alice's key", "A died", "Alice got the lock", "which had no lock key", "Bob got the lock",
		"!! Alice and Bob held", "!! Alice sold item 100 a second time",
		"A, B, C, D, E stored Alice's key", "A died", "B, C, D, E refused Bob", "Bob did not get the lock", "Bob sold item 99",
		"holders at once       2             1",
	} {
		var found bool
		if _, rest, found = strings.Cut(rest, want); !found {
			t.Fatalf("%q is missing or out of order in:\n%s", want, out.String())
		}
	}
}

func TestResultsHaveTheWorstOfEachScenarioAndLock(t *testing.T) {
	results := Results(played(t))
	if want := len(scenario.All()) * len(simulate.Locks()); len(results) != want {
		t.Errorf("got %d results, want %d", len(results), want)
	}
	drift := results[slices.IndexFunc(results, func(r Result) bool { return r.Scenario == "clock-drift" && r.Lock == simulate.Redlock })]
	if drift.MaxHolders != 2 || drift.LostUpdates != 1 || len(drift.Variations) != 2 || drift.Variations[0].MaxHolders != 1 {
		t.Errorf("got %+v", drift)
	}
}
