package simulate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/quorumlock/quorumlock/simulate/check"
	"github.com/quorumlock/quorumlock/simulate/history"
)

// Lock names a way of locking that the simulator can put to the test.
type Lock string

// The locks.
const (
	SingleNode Lock = "single-node"   // SET NX PX on one master
	Textbook   Lock = "textbook"      // this library with WithoutNodeChecks
	Redlock    Lock = "redlock"       // this library as it comes
	Fenced     Lock = "redlock+fence" // the same, and the store checks tokens
)

// Locks lists every lock, the weakest first.
func Locks() []Lock { return []Lock{SingleNode, Textbook, Redlock, Fenced} }

// ParseLock returns the lock with the given name, in any letter case.
func ParseLock(name string) (Lock, error) {
	lock := Lock(strings.ToLower(strings.TrimSpace(name)))
	if !slices.Contains(Locks(), lock) {
		return "", fmt.Errorf("there is no lock %q; choose from %s, %s, %s and %s", name, SingleNode, Textbook, Redlock, Fenced)
	}
	return lock, nil
}

// Run is one lock put through one series of faults.
type Run struct {
	Lock    Lock
	History *history.History
	Verdict check.Verdict
}

// Comparison is the same series of faults played against one or more locks.
type Comparison struct {
	Scenario string // "failover", or "seed 17" for an explored schedule
	Case     string // which of the scenario's variations; empty if it has none
	Summary  string // what happens, in a sentence
	Lesson   string // what to learn from the scenario, in a few
	Runs     []Run
}

// Title names the scenario and its variation.
func (c Comparison) Title() string {
	if c.Case == "" {
		return c.Scenario
	}
	return c.Scenario + " (" + c.Case + ")"
}
