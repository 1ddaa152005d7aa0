package main

import (
	"fmt"
	"runtime/debug"

	"github.com/spf13/cobra"
)

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "rondo",
		Short: "Start, measure and inspect fault-tolerant all-reduce jobs",
		Example: `  # Train on four workers, and kill the first after a second.
  rondo run -n 4 --kill 0@1s ./examples/train`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w (see '%s --help')", err, cmd.CommandPath())
	})
	root.AddCommand(newRunCommand(), newBenchCommand(), newStatusCommand(), newTraceCommand(), newEvictCommand(), newTopologyCommand())
	return root
}

func version() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return "unknown"
	}
	return info.Main.Version + " " + info.GoVersion
}
