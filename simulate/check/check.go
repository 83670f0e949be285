// Package check judges a recorded history. It knows nothing of how the history
// came about, so it is as strict with this library as with any other lock.
package check

import (
	"fmt"
	"slices"
	"time"

	"github.com/quorumlock/quorumlock/simulate/history"
)

// Rule names something that a lock owes its users.
type Rule string

// The rules.
const (
	Exclusion  Rule = "exclusion"    // holds that conflict never overlap
	Permits    Rule = "permit count" // at most n holders of n permits
	LostUpdate Rule = "lost update"  // every sale takes one off the stock
	FenceOrder Rule = "fence order"  // a later holder has a larger token
	Notice     Rule = "notice"       // a holder is told in time that the lock is lost
	Progress   Rule = "progress"     // after healing, a waiter gets the lock
	Leftovers  Rule = "leftover key" // and in the end no key remains
)

var gravestFirst = []Rule{Exclusion, Permits, LostUpdate, FenceOrder, Notice, Progress, Leftovers}

// Violation is one breach of a rule.
type Violation struct {
	Rule Rule
	At   time.Duration
	Text string
}

// Verdict is what a history shows.
type Verdict struct {
	// MaxHolders is the most clients that held one name at the same time.
	MaxHolders int
	// Acquisitions counts the attempts that won.
	Acquisitions int
	// RejectedWrites counts the sales that the store refused for a stale token.
	RejectedWrites int
	Overlaps       []Overlap
	// LostUpdates are the sales that the stock does not reflect.
	LostUpdates []history.Sale
	// Violations has the gravest first, and is empty if every rule was kept.
	Violations []Violation
}

// Broke reports whether the history breaks the rule.
func (v Verdict) Broke(rule Rule) bool {
	return slices.ContainsFunc(v.Violations, func(violation Violation) bool { return violation.Rule == rule })
}

// Judge checks a history against every rule.
func Judge(h *history.History) Verdict {
	var v Verdict
	v.checkOverlaps(h.Holds)
	v.checkSales(h.Sales)
	v.checkFences(h.Holds)
	for _, hold := range h.Holds {
		if hold.Unwarned {
			v.violate(Notice, hold.LeaseEnd, "%s's lease on %s ended before its context did", hold.Client, hold.Name)
		}
		if hold.Deadline != 0 && hold.LeaseEnd > hold.Deadline {
			v.violate(Notice, hold.Deadline, "%s went on renewing the lock on %s after it was forced open", hold.Client, hold.Name)
		}
	}
	for _, attempt := range h.Attempts {
		if attempt.Won {
			v.Acquisitions++
		} else if attempt.Due {
			v.violate(Progress, attempt.To, "%s never got the lock on %s, though the faults were over", attempt.Client, attempt.Name)
		}
	}
	for _, left := range h.Leftovers {
		v.violate(Leftovers, h.End, "%s was left with the key %s", left.Node, left.Key)
	}
	slices.SortStableFunc(v.Violations, func(a, b Violation) int {
		return slices.Index(gravestFirst, a.Rule) - slices.Index(gravestFirst, b.Rule)
	})
	return v
}

func (v *Verdict) violate(rule Rule, at time.Duration, format string, args ...any) {
	v.Violations = append(v.Violations, Violation{rule, at, fmt.Sprintf(format, args...)})
}
