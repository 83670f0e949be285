package quorum_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"golang.org/x/sync/errgroup"
	"pgregory.net/rapid"

	"github.com/quorumlock/quorumlock/quorum"
)

var errNo = errors.New("no")

func TestAskReturnsWithoutItsStragglers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		voters := rapid.IntRange(1, 15).Draw(t, "voters")
		prompt := rapid.MapOf(rapid.IntRange(0, voters-1), rapid.Bool()).Draw(t, "prompt votes")
		want := naiveOutcome(voters, prompt)

		ctx, cancel := context.WithCancel(context.Background())
		defer cancel()
		group, groupCtx := errgroup.WithContext(ctx)
		thaw := make(chan struct{})
		err := quorum.Ask(ctx, group, voters, func(_ context.Context, voter int) error {
			yes, isPrompt := prompt[voter]
			if !isPrompt {
				if want == quorum.Pending {
					cancel()
				}
				<-thaw
			}
			if !yes {
				return errNo
			}
			return nil
		})
		switch {
		case want == quorum.Won && err != nil,
			want == quorum.Lost && (!errors.Is(err, quorum.ErrNoMajority) || !errors.Is(err, errNo)),
			want == quorum.Pending && !errors.Is(err, context.Canceled):
			t.Errorf("Ask = %v for a vote that is %v", err, want)
		}
		if errors.Is(context.Cause(groupCtx), errNo) {
			t.Errorf("a no cancelled the other voters")
		}
		close(thaw)
		if err := group.Wait(); err != nil {
			t.Errorf("the group saw %v", err)
		}
	})
}

func ExampleAsk() {
	var group errgroup.Group
	frozen := make(chan struct{})
	err := quorum.Ask(context.Background(), &group, 3, func(_ context.Context, voter int) error {
		if voter == 0 {
			<-frozen
		}
		return nil
	})
	fmt.Println(err)
	close(frozen)
	_ = group.Wait()
	// Output: <nil>
}
