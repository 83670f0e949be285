// Package quorum decides by majority. A [Tally] counts votes without any I/O,
// and [Ask] collects them in parallel.
package quorum

import (
	"fmt"
	"math/bits"
)

// MaxVoters is the most voters that a [Tally] counts.
const MaxVoters = 64

// Outcome is where a vote stands. Once it is Won or Lost it never changes.
type Outcome uint8

const (
	// Pending means that the missing votes could still tip it either way.
	Pending Outcome = iota
	// Won means that a majority said yes.
	Won
	// Lost means that a majority can no longer say yes.
	Lost
)

// String returns "pending", "won" or "lost".
func (o Outcome) String() string {
	return [...]string{"pending", "won", "lost"}[o]
}

// Majority returns the smallest number of voters such that any two groups of
// that size share a voter.
func Majority(voters int) int { return voters/2 + 1 }

// Tally counts one vote for each of a fixed number of voters. The zero Tally
// has no voters and is Lost.
type Tally struct {
	voters  int
	yes, no uint64 // one bit per voter, never set in both
}

// NewTally returns an empty tally. It panics unless 0 <= voters <= [MaxVoters].
func NewTally(voters int) Tally {
	if voters < 0 || voters > MaxVoters {
		panic(fmt.Sprintf("quorum: %d voters, want 0 to %d", voters, MaxVoters))
	}
	return Tally{voters: voters}
}

// Record counts the vote of a voter, numbered from 0. Only its first vote
// counts, so a repeated message cannot make a majority. It panics if there is
// no such voter.
func (t *Tally) Record(voter int, yes bool) {
	if voter < 0 || voter >= t.voters {
		panic(fmt.Sprintf("quorum: no voter %d among %d", voter, t.voters))
	}
	bit := uint64(1) << voter
	switch {
	case (t.yes|t.no)&bit != 0:
	case yes:
		t.yes |= bit
	default:
		t.no |= bit
	}
}

// Yes returns how many voters said yes.
func (t Tally) Yes() int { return bits.OnesCount64(t.yes) }

// Undecided returns how many voters have not voted.
func (t Tally) Undecided() int { return t.voters - bits.OnesCount64(t.yes|t.no) }

// Outcome returns where the vote stands.
func (t Tally) Outcome() Outcome {
	switch need := Majority(t.voters); {
	case t.Yes() >= need:
		return Won
	case t.Yes()+t.Undecided() < need:
		return Lost
	default:
		return Pending
	}
}
