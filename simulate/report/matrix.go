package report

import (
	"fmt"
	"io"
	"slices"

	"github.com/quorumlock/quorumlock/simulate"
	"github.com/quorumlock/quorumlock/simulate/scenario"
)

// Matrix prints the outcome of each variation under each lock.
func Matrix(w io.Writer, comparisons []simulate.Comparison) error {
	var p page
	locks := locksIn(comparisons)
	var heading []cell
	for _, lock := range locks {
		heading = append(heading, cell{string(lock), strong})
	}
	p.row("", heading)
	for i, c := range comparisons {
		label := c.Scenario
		if c.Case != "" {
			if i == 0 || comparisons[i-1].Scenario != c.Scenario {
				p.row(c.Scenario, nil)
			}
			label = "  " + c.Case
		}
		p.row(label, outcomes(c, locks))
	}
	p.blank()
	p.paragraph("", plain, legend)
	return p.writeTo(w)
}

func locksIn(comparisons []simulate.Comparison) []simulate.Lock {
	return slices.DeleteFunc(simulate.Locks(), func(lock simulate.Lock) bool {
		return !slices.ContainsFunc(comparisons, func(c simulate.Comparison) bool { return indexOf(c, lock) >= 0 })
	})
}

func indexOf(c simulate.Comparison, lock simulate.Lock) int {
	return slices.IndexFunc(c.Runs, func(run simulate.Run) bool { return run.Lock == lock })
}

func outcomes(c simulate.Comparison, locks []simulate.Lock) []cell {
	cells := make([]cell, len(locks))
	for i, lock := range locks {
		cells[i] = cell{"-", plain}
		if at := indexOf(c, lock); at >= 0 {
			cells[i] = outcomeCell(c.Runs[at])
		}
	}
	return cells
}

// List prints the scenarios' names and summaries under a heading.
func List(w io.Writer, heading string, scenarios []scenario.Scenario) error {
	var p page
	p.blank()
	p.paragraph("", strong, heading)
	for _, s := range scenarios {
		p.paragraph(fmt.Sprintf("  %-18s", s.Name), plain, s.Summary)
	}
	return p.writeTo(w)
}
