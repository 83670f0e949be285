package quorum_test

import (
	"flag"
	"fmt"
	"os"
	"testing"

	"pgregory.net/rapid"

	"github.com/quorumlock/quorumlock/quorum"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line can still give another
	os.Exit(m.Run())
}

func TestMajorityIsTheSmallestGroupThatMustOverlap(t *testing.T) {
	for voters := 1; voters <= quorum.MaxVoters; voters++ {
		if m := quorum.Majority(voters); 2*m <= voters || 2*(m-1) > voters {
			t.Errorf("Majority(%d) = %d", voters, m)
		}
	}
}

// naiveOutcome tries every way in which the missing votes could fall.
func naiveOutcome(voters int, votes map[int]bool) quorum.Outcome {
	yes := 0
	for _, vote := range votes {
		if vote {
			yes++
		}
	}
	canWin, canLose := false, false
	for more := range voters - len(votes) + 1 {
		if total := yes + more; total > voters-total {
			canWin = true
		} else {
			canLose = true
		}
	}
	switch {
	case canWin && canLose:
		return quorum.Pending
	case canWin:
		return quorum.Won
	default:
		return quorum.Lost
	}
}

func TestTallyAgreesWithANaiveCountAndNeverChangesItsMind(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		voters := rapid.IntRange(1, quorum.MaxVoters).Draw(t, "voters")
		tally, first := quorum.NewTally(voters), map[int]bool{}
		for range 3 * voters {
			voter, yes := rapid.IntRange(0, voters-1).Draw(t, "voter"), rapid.Bool().Draw(t, "yes")
			if _, voted := first[voter]; !voted {
				first[voter] = yes
			}
			before := tally.Outcome()
			tally.Record(voter, yes)
			if got, want := tally.Outcome(), naiveOutcome(voters, first); got != want || before != quorum.Pending && got != before {
				t.Fatalf("went from %v to %v, want %v", before, got, want)
			}
		}
	})
}

func TestNoVotersCannotWin(t *testing.T) {
	if got := (quorum.Tally{}).Outcome(); got != quorum.Lost {
		t.Errorf("outcome = %v, want lost", got)
	}
}

func TestAStrangerCannotVote(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("the fourth of three voters was counted")
		}
	}()
	tally := quorum.NewTally(3)
	tally.Record(3, true)
}

func ExampleTally() {
	tally := quorum.NewTally(3)
	tally.Record(0, true)
	tally.Record(0, true)
	fmt.Println(tally.Outcome())
	tally.Record(2, true)
	fmt.Println(tally.Outcome())
	// Output:
	// pending
	// won
}
