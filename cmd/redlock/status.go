package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/quorumlock/quorumlock/redlock"
)

// inspectAtOnce is how many locks are inspected concurrently, so that they share round trips.
const inspectAtOnce = 256

func newStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status [NAME]",
		Short: "List the locks, or show one as each node sees it",
		Long: `Without a name, status lists the locks that were taken through this library under the prefix.
With a name, it shows the holders, the waiters and each node's view, also of a lock that
another client set. It exits with 69 if no majority answers.`,
		Example: `  redlock status
  redlock status nightly-report
  redlock status --json nightly-report | jq -r '.holders[].host'`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	asJSON := addJSONFlag(cmd)
	nodes := addNodeFlags(cmd)
	cmd.RunE = nodes.withLocker(func(cmd *cobra.Command, args []string, locker *redlock.Locker) error {
		if len(args) == 1 {
			return showLock(cmd, locker, args[0], *asJSON)
		}
		return listLocks(cmd, locker, *asJSON)
	})
	return cmd
}

func showLock(cmd *cobra.Command, locker *redlock.Locker, name string, asJSON bool) error {
	status, err := locker.Inspect(cmd.Context(), name)
	if err != nil && !errors.Is(err, redlock.ErrNoQuorum) {
		return err
	}
	report := newLockReport(status, err == nil)
	if asJSON {
		return errors.Join(err, printJSON(cmd.OutOrStdout(), report))
	}
	printLock(cmd.OutOrStdout(), report)
	return err
}

func printLock(out io.Writer, lock lockReport) {
	fmt.Fprintf(out, "%s: %s, %d waiting\n\n", printable(lock.Name), lock.State, lock.Waiters)
	if len(lock.Holders) > 0 {
		rows := [][]string{holderColumns}
		for _, holder := range lock.Holders {
			rows = append(rows, holder.cells())
		}
		printRows(out, rows)
		fmt.Fprintln(out)
	}

	rows := [][]string{{"NODE", "WAITERS", "SEES"}}
	for _, node := range lock.Nodes {
		switch {
		case node.Error != "":
			rows = append(rows, []string{node.Node, "", "no answer: " + node.Error})
		case len(node.Holders) == 0:
			rows = append(rows, []string{node.Node, strconv.Itoa(node.Waiters), "no holder"})
		}
		for _, holder := range node.Holders {
			sees := fmt.Sprintf("%s, %s left", holder.who(), holder.timeLeft())
			rows = append(rows, []string{node.Node, strconv.Itoa(node.Waiters), sees})
		}
	}
	printRows(out, rows)
}

func listLocks(cmd *cobra.Command, locker *redlock.Locker, asJSON bool) error {
	locks, err := inspectAll(cmd.Context(), locker)
	if err != nil {
		return err
	}
	if asJSON {
		return printJSON(cmd.OutOrStdout(), locks)
	}
	if len(locks) == 0 {
		fmt.Fprintln(cmd.ErrOrStderr(), "No locks are held.")
		return nil
	}
	rows := [][]string{append([]string{"NAME", "WAITERS"}, holderColumns...)}
	for _, lock := range locks {
		start := []string{lock.Name, strconv.Itoa(lock.Waiters)}
		if len(lock.Holders) == 0 {
			rows = append(rows, slices.Concat(start, []string{"(" + string(lock.State) + ")", "", "", ""}))
		}
		for _, holder := range lock.Holders {
			rows = append(rows, slices.Concat(start, holder.cells()))
		}
	}
	printRows(cmd.OutOrStdout(), rows)
	return nil
}

func inspectAll(ctx context.Context, locker *redlock.Locker) ([]lockReport, error) {
	names, err := locker.Names(ctx)
	if err != nil {
		return nil, err
	}
	locks := make([]lockReport, len(names))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(inspectAtOnce)
	for i, name := range names {
		group.Go(func() error {
			status, err := locker.Inspect(ctx, name)
			locks[i] = newLockReport(status, true)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	releasedMeanwhile := func(lock lockReport) bool { return lock.State == lockFree && lock.Waiters == 0 }
	return slices.DeleteFunc(locks, releasedMeanwhile), nil
}
