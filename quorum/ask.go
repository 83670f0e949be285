package quorum

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"
)

// ErrNoMajority is matched by the error of an [Ask] that was lost.
var ErrNoMajority = errors.New("no majority")

// Ask calls vote for every voter in parallel, and returns as soon as the
// outcome is decided or ctx ends. A nil error is a yes. When the vote is lost,
// the result wraps [ErrNoMajority] and the errors that decided it.
//
// Stragglers are not cancelled: they go on under group, whose Wait collects
// them. Their errors never reach group, where one would cancel the others.
func Ask(ctx context.Context, group *errgroup.Group, voters int, vote func(ctx context.Context, voter int) error) error {
	type ballot struct {
		voter int
		err   error
	}
	tally := NewTally(voters)
	ballots := make(chan ballot, voters)
	for voter := range voters {
		group.Go(func() error {
			ballots <- ballot{voter, vote(ctx, voter)}
			return nil
		})
	}
	reasons := []error{ErrNoMajority}
	for tally.Outcome() == Pending {
		select {
		case b := <-ballots:
			tally.Record(b.voter, b.err == nil)
			reasons = append(reasons, b.err)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if tally.Outcome() == Lost {
		return errors.Join(reasons...)
	}
	return nil
}
