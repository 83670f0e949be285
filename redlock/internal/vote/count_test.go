package vote_test

import (
	"errors"
	"flag"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/quorumlock/quorumlock/redlock/internal/node"
	"github.com/quorumlock/quorumlock/redlock/internal/vote"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line can still give another
	os.Exit(m.Run())
}

// count reads one word per node: + granted, - missing, . silent, ! failed,
// w waiting, u waiting and unsettled, e evicting, = granted by the first node's
// server, q queued, s spared, or a capital for a rival.
func count(question vote.Question, replies string) vote.Count {
	words := strings.Fields(replies)
	c := vote.New(question, len(words))
	wait := &node.Fault{State: node.Waiting, WaitLeft: time.Second}
	for index, word := range words {
		reply := &node.Reply{Report: &node.Report{ID: strconv.Itoa(index)}}
		switch word {
		case ".":
			continue
		case "+":
		case "-":
			reply.Code = node.Missing
		case "!":
			reply = &node.Reply{Code: node.Failed, Fault: &node.Fault{Err: errors.New("down")}}
		case "s":
			reply = &node.Reply{Code: node.Spared}
		case "u":
			reply.Report.Unsettled = wait
			fallthrough
		case "w":
			reply.Report.Waiting, reply.Report.Young = wait, true
		case "e":
			reply.Report.Flaw = &node.Fault{State: node.Evicting, Lasting: true}
		case "=":
			reply.Report.ID = "0"
		case "q":
			reply.Code, reply.Rival = node.Queued, "entry"
		default:
			reply.Code, reply.Rival = node.Held, word
		}
		c.Add(index, reply)
	}
	return c
}

func TestWhoCountsForWhat(t *testing.T) {
	for replies, want := range map[string][3]bool{ // granted, kept, released
		"+ + .":   {true, true, true},
		"+ w -":   {false, true, true},
		"+ u -":   {false, false, true},
		"+ e -":   {false, false, true},
		"+ = -":   {false, false, true},
		"+ s -":   {false, false, true},
		"+ ! -":   {false, false, false},
		"+ + - -": {false, false, false},
	} {
		for question, won := range want {
			if c := count(vote.Question(question), replies); c.Won() != won {
				t.Errorf("question %d, replies %q: won = %v", question, replies, !won)
			}
		}
	}
}

func TestVerdicts(t *testing.T) {
	for replies, want := range map[string]vote.Verdict{
		"A A .":     {Reason: vote.Taken},
		"+ A B":     {Reason: vote.Split},
		"+ + A A":   {Reason: vote.Split},
		"+ A !":     {Reason: vote.Split, Hidden: true},
		"+ q A":     {Reason: vote.Behind},
		"q A A":     {Reason: vote.Taken},
		"A ! !":     {Reason: vote.NoQuorum},
		"+ e e":     {Reason: vote.NoQuorum, Hopeless: true},
		"+ = e":     {Reason: vote.NoQuorum, Hopeless: true},
		"w w .":     {Reason: vote.NoQuorum, FirstUse: true},
		"w w w + +": {Reason: vote.NoQuorum},
	} {
		c := count(vote.Granted, replies)
		got := c.Verdict()
		if !c.Decided() || got.Reason != want.Reason || got.Hidden != want.Hidden || got.Hopeless != want.Hopeless || got.FirstUse != want.FirstUse {
			t.Errorf("%q: decided = %v, verdict %+v, want %+v", replies, c.Decided(), got, want)
		}
	}
}

func TestADecisionIsNotUndoneByLaterReplies(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		question := vote.Question(rapid.IntRange(0, 2).Draw(t, "question"))
		words := []string{"+", "+", "!", "u", "-", "-"}
		if question == vote.Granted {
			words = []string{"+", "+", "!", "w", "A", "B"}
		}
		all := rapid.SliceOfN(rapid.SampledFrom(words), 1, vote.MaxNodes).Draw(t, "replies")
		final := count(question, strings.Join(all, " "))
		if !final.Decided() {
			t.Fatal("undecided with every reply in")
		}
		for heard := range all {
			early := count(question, strings.Join(slices.Concat(all[:heard], slices.Repeat([]string{"."}, len(all)-heard)), " "))
			same := early.Won() == final.Won() && (question == vote.Granted || early.Gone() == final.Gone())
			if early.Decided() && !same {
				t.Fatalf("decided after %d replies, and then changed", heard)
			}
		}
	})
}

func TestTheFloorIsTheHighestSaneNumberAmongTheGrants(t *testing.T) {
	c := vote.New(vote.Granted, 3)
	c.Add(0, &node.Reply{Report: &node.Report{Fence: 10, Time: 1 << 60}})
	c.Add(1, &node.Reply{Report: &node.Report{Fence: 2, Time: 7}})
	if got := c.Floor(); got != 10 {
		t.Errorf("floor = %d, want the counter 10", got)
	}
	c.Add(2, &node.Reply{Report: &node.Report{Time: 11}})
	if got := c.Floor(); got != 11 {
		t.Errorf("floor = %d, want the time 11", got)
	}
}
