package main

import (
	"errors"

	"github.com/spf13/cobra"
)

func newInitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Let a brand-new set of nodes vote at once",
		Long: `A node that has just started may have forgotten a lock, so it does not vote until the max TTL
has passed. Init tells a new set of nodes that they never held one.

Run it once, before first use. Keep it out of start-up scripts: after an outage, the wait that
it skips is what keeps a second holder out.`,
		Example:           "  redlock init --nodes a:6379,b:6379,c:6379",
		Args:              noArguments,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	asJSON := addJSONFlag(cmd)
	nodes := addNodeFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		locker, err := nodes.dial()
		if err != nil {
			return err
		}
		defer locker.Close()
		if err = locker.AdmitNewNodes(cmd.Context()); err != nil {
			err = withStatus(exitNoQuorum, err)
		}
		report := newHealthReport(locker.Diagnose(cmd.Context()), nodes.maxTTL)
		return errors.Join(err, report.print(cmd.OutOrStdout(), *asJSON))
	}
	return cmd
}
