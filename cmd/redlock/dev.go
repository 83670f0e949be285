package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/quorumlock/quorumlock/redlock"
	"github.com/quorumlock/quorumlock/redlock/redlocktest"
)

func newDevCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dev",
		Short: "Serve embedded nodes on loopback, to try things on",
		Long: `Dev serves nodes that can vote at once, on free loopback ports, until it is interrupted. It needs
no Redis. The nodes share one process and have no password, so they are not for production.`,
		Example: `  redlock dev             # then paste the line that it prints into another terminal
  redlock dev --count 3 --json`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	count := cmd.Flags().Int("count", 5, "number of nodes")
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *count < 1 || *count > redlock.MaxNodes {
			return usageErrorf("--count must be from 1 to %d, not %d", redlock.MaxNodes, *count)
		}
		nodes, err := redlocktest.Start(*count)
		if err != nil {
			return err
		}
		defer nodes.Close()

		if *asJSON {
			err = printJSON(cmd.OutOrStdout(), map[string][]string{"nodes": nodes.Addrs()})
		} else {
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "export REDLOCK_NODES=%s\n", strings.Join(nodes.Addrs(), ","))
		}
		if err != nil {
			return err
		}
		fmt.Fprintln(cmd.ErrOrStderr(), "Serving until Ctrl-C.")
		<-cmd.Context().Done()
		return nil
	}
	return cmd
}
