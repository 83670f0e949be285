// Command redlock takes, inspects and simulates locks on a majority of Redis nodes.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/redis/go-redis/v9/logging"
	"github.com/spf13/cobra"
)

func main() {
	// go-redis prints every failed dial; our errors already name the node and the cause.
	logging.Disable()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal asks for an orderly end; a second one has its usual effect.
	context.AfterFunc(ctx, stop)
	os.Exit(execute(ctx, newRootCommand()))
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "redlock",
		Short:         "Take, inspect and simulate locks on a majority of Redis nodes",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}

	root.AddCommand(
	// Subcommands that work on your nodes.

	// Subcommands that simulate.

	// Subcommands that measure.
	)
	return root
}

// execute runs the command line and returns the exit status.
func execute(ctx context.Context, root *cobra.Command) int {
	// Whatever cobra refuses before a subcommand starts (flags, arguments) is a usage error.
	started := false
	for _, sub := range root.Commands() {
		if run := sub.RunE; run != nil {
			sub.RunE = func(cmd *cobra.Command, args []string) error {
				started = true
				return run(cmd, args)
			}
		}
	}

	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if !started {
		err = withStatus(exitUsage, err)
	}
	status := exitStatus(err)
	if message := err.Error(); message != "" {
		fmt.Fprintln(root.ErrOrStderr(), "redlock:", message)
	}
	if !started {
		fmt.Fprintf(root.ErrOrStderr(), "See '%s --help'.\n", cmd.CommandPath())
	}
	return status
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
