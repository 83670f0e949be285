// Package report prints simulated runs: as stories and tables for a terminal of
// 80 columns, and as JSON. Colour is used only on a terminal, and not if
// NO_COLOR is set.
package report

import (
	"fmt"

	"github.com/fatih/color"

	"github.com/quorumlock/quorumlock/simulate"
	"github.com/quorumlock/quorumlock/simulate/check"
)

var (
	bad     = color.New(color.FgRed, color.Bold)
	good    = color.New(color.FgGreen)
	caution = color.New(color.FgYellow)
	strong  = color.New(color.Bold)
	plain   = color.New(color.Reset)
)

// Outcome sums up a run in a word or two, with the bad ones in capitals.
func Outcome(run simulate.Run) string {
	text, _ := outcome(run)
	return text
}

func outcome(run simulate.Run) (string, *color.Color) {
	v := run.Verdict
	switch {
	case v.Broke(check.LostUpdate):
		return "LOST UPDATE", bad
	case len(v.Overlaps) > 0 && run.Lock == simulate.Fenced && v.RejectedWrites > 0:
		return "fenced", caution
	case len(v.Overlaps) > 0:
		return fmt.Sprintf("%d HOLDERS", v.MaxHolders), bad
	case v.Broke(check.Progress):
		return "STUCK", bad
	case len(v.Violations) > 0:
		return "BROKEN", bad
	case sold(run) == 0:
		return "safe, no sale", good
	}
	return "safe", good
}

const legend = "LOST UPDATE: two holders, and one item sold twice. " +
	"fenced: two holders, but the store refused the stale write. " +
	"STUCK: nobody can get the lock. " +
	"no sale: too few masters were left to lock."

func sold(run simulate.Run) int { return len(run.History.Sales) - run.Verdict.RejectedWrites }

// Describe says what a lock is, to follow its name.
func Describe(lock simulate.Lock) string {
	return map[simulate.Lock]string{
		simulate.SingleNode: "one key on one master",
		simulate.Textbook:   "a majority of masters, without this library's node checks",
		simulate.Redlock:    "a majority of masters, with this library as it comes",
		simulate.Fenced:     "this library, and a store that checks fencing tokens",
	}[lock]
}
