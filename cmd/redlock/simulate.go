package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/quorumlock/quorumlock/redlock/redlocktest/realnode"
	"github.com/quorumlock/quorumlock/simulate"
	"github.com/quorumlock/quorumlock/simulate/report"
	"github.com/quorumlock/quorumlock/simulate/scenario"
)

type simulateFlags struct {
	settings    scenario.Settings
	locks       []string
	chosenLocks bool // whether locks names any
	all, asJSON bool
	pictures    pictureFlags
}

func newSimulateCommand() *cobra.Command {
	f := simulateFlags{settings: scenario.Defaults()}
	cmd := &cobra.Command{
		Use:   "simulate [SCENARIO]",
		Short: "Show how distributed locks fail, and which survive",
		Long: `Play a fault against four locks and tell what happened. With no argument, tell
the failover story and list the other scenarios. No Redis is needed: the nodes
are embedded and time is virtual, so every run gives the same output.`,
		Example: `  redlock simulate
  redlock simulate pause --lock redlock+fence
  redlock simulate failover --lag 0s
  redlock simulate restart --html restart.html
  redlock simulate --all --real`,
		Args: cobra.MaximumNArgs(1),
		RunE: f.run,
	}
	for _, s := range scenario.All() {
		cmd.ValidArgs = append(cmd.ValidArgs, cobra.CompletionWithDesc(s.Name, s.Summary))
	}
	flags := cmd.Flags()
	flags.BoolVar(&f.all, "all", false, "print the matrix of every scenario and lock")
	flags.BoolVar(&f.asJSON, "json", false, "print the results as JSON")
	flags.BoolVar(&f.settings.Real, "real", false, "use redis-server processes, in real time")
	flags.StringSliceVar(&f.locks, "lock", nil, "play only these `locks`: single-node, textbook,\nredlock, redlock+fence")
	flags.IntVar(&f.settings.Masters, "masters", f.settings.Masters, "number of masters, from 3 to 15")
	flags.Var((*duration)(&f.settings.TTL), "ttl", "length of a lease, from 1s to 10m")
	flags.Var((*duration)(&f.settings.Lag), "lag", "how far a replica is behind (0s to 10m)")
	f.pictures.register(cmd)
	return cmd
}

func (f *simulateFlags) run(cmd *cobra.Command, args []string) error {
	scenarios, err := f.choose(args)
	if err != nil {
		return withStatus(exitUsage, err)
	}
	if f.settings.Real {
		if err := realnode.Installed(); err != nil {
			return err
		}
	}
	comparisons, err := scenario.Play(cmd.Context(), scenarios, f.settings)
	if err != nil {
		return err
	}
	if err := f.print(cmd.OutOrStdout(), scenarios, comparisons, len(args) == 0); err != nil {
		return err
	}
	if len(args) == 0 && !f.all {
		comparisons = comparisons[:1] // the one that was told
	}
	return f.pictures.draw(cmd, comparisons, f.chosenLocks)
}

// choose checks the command line, and returns the scenarios that it asks for.
func (f *simulateFlags) choose(args []string) ([]scenario.Scenario, error) {
	var locks []simulate.Lock
	for _, name := range f.locks {
		if strings.TrimSpace(name) == "" {
			continue
		}
		lock, err := simulate.ParseLock(name)
		if err != nil {
			return nil, err
		}
		locks = append(locks, lock)
	}
	if f.chosenLocks = locks != nil; f.chosenLocks {
		f.settings.Locks = slices.DeleteFunc(f.settings.Locks, func(lock simulate.Lock) bool { return !slices.Contains(locks, lock) })
	}
	if err := f.settings.Validate(); err != nil {
		return nil, err
	}

	switch {
	case f.all && len(args) > 0:
		return nil, errors.New("give a scenario or --all, not both")
	case f.all:
		return scenario.All(), nil
	case len(args) == 0:
		return scenario.All()[:1], nil
	}
	chosen, err := scenario.Find(args[0])
	if err == nil && f.settings.Real && chosen.NeedsClocks {
		err = fmt.Errorf("%s needs control of clocks, which real servers do not give; leave out --real", chosen.Name)
	}
	return []scenario.Scenario{chosen}, err
}

func (f *simulateFlags) print(out io.Writer, scenarios []scenario.Scenario, comparisons []simulate.Comparison, unnamed bool) error {
	featured := scenarios[0].Featured
	if f.chosenLocks {
		featured = f.settings.Locks
	}
	switch {
	case f.asJSON:
		return printJSON(out, report.Results(comparisons))
	case f.all && f.settings.Real:
		skipped := slices.DeleteFunc(scenarios, func(s scenario.Scenario) bool { return !s.NeedsClocks })
		return errors.Join(report.Matrix(out, comparisons), report.List(out, "Left out, as they need control of clocks:", skipped))
	case f.all:
		return report.Matrix(out, comparisons)
	case unnamed:
		return errors.Join(report.Story(out, comparisons[:1], featured),
			report.List(out, `Tell one in full with "redlock simulate NAME", or compare them with --all:`, scenario.All()))
	}
	return report.Story(out, comparisons, featured)
}
