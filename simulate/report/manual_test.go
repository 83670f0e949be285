package report

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/quorumlock/quorumlock/simulate"
)

var update = flag.Bool("update", false, "rewrite the matrix in docs/hazards.md")

func TestTheManualHasTheTrueMatrix(t *testing.T) {
	const path = "../../docs/hazards.md"
	manual, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	table := regexp.MustCompile(`(?m)^\| Scenario \| .single-node.*\n(\|.*\n)*`)
	want := markdown(played(t))
	if *update {
		err = os.WriteFile(path, table.ReplaceAllLiteral(manual, []byte(want)), 0o600)
	} else if got := string(table.Find(manual)); got != want {
		t.Errorf("the matrix is out of date; run go test ./simulate/report -update\nIt should be:\n%s", want)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// markdown is Matrix as a Markdown table.
func markdown(comparisons []simulate.Comparison) string {
	var table strings.Builder
	locks := locksIn(comparisons)
	table.WriteString("| Scenario |")
	for _, lock := range locks {
		fmt.Fprintf(&table, " `%s` |", lock)
	}
	table.WriteString("\n|---|" + strings.Repeat("---|", len(locks)) + "\n")
	for _, c := range comparisons {
		fmt.Fprintf(&table, "| %s |", strings.TrimSpace("`"+c.Scenario+"` "+c.Case))
		for _, cell := range outcomes(c, locks) {
			fmt.Fprintf(&table, " %s |", cell.text)
		}
		table.WriteString("\n")
	}
	return table.String()
}
