package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rondo-go/rondo/cluster"
	"github.com/rondo-go/rondo/cmd/rondo/internal/launch"
	"github.com/rondo-go/rondo/internal/link"
	"github.com/rondo-go/rondo/topology"
)

// runFlags holds the flags of "rondo run" as they were typed.
type runFlags struct {
	workers, restarts    int
	kills, terms, adds   []string
	transport, algorithm string
	deviceJob            string
	noPrefix             bool
}

func newRunCommand() *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:   "run -n N [flags] [--] COMMAND...",
		Short: "Start a job of N workers on this host",
		Long: `Run starts N copies of COMMAND as one job on loopback, with free ports and a
fresh secret. COMMAND is a program, or the directory of a Go main package,
which is built once. Everything after COMMAND is passed to it.

A worker that a signal kills is a death, which the job outlives. Run exits 0
when the job finished on its survivors, and non-zero when a worker's program
failed or nobody finished.`,
		Example: `  # Four workers of a Go package.
  rondo run -n 4 ./examples/allreduce

  # Kill worker 0 a second after the job has formed, and replace it.
  rondo run -n 4 --kill 0@1s --restart 1 ./examples/elastic

  # Ask worker 0 to leave after a second, and add two workers after two.
  rondo run -n 3 --term 0@1s --add 2@2s ./examples/elastic

  # Keep the output fit for a pipe.
  rondo run -n 2 --transport tcp --no-prefix rondo bench --json > tcp.json`,
		DisableFlagsInUseLine: true,
		RunE:                  flags.run,
	}
	flags.register(cmd)
	return cmd
}

func (f *runFlags) register(cmd *cobra.Command) {
	set := cmd.Flags()
	set.SetInterspersed(false)
	set.IntVarP(&f.workers, "workers", "n", 0, fmt.Sprintf("start `N` workers, from 1 to %d", launch.MaxWorkers))
	set.StringSliceVar(&f.kills, "kill", nil, "kill a worker, as `RANK@DELAY` from when the job has formed; repeatable")
	set.StringSliceVar(&f.terms, "term", nil, "send SIGTERM to a worker, as `RANK@DELAY` or all@DELAY; repeatable")
	set.StringSliceVar(&f.adds, "add", nil, "start joiners, as `COUNT@DELAY`; repeatable")
	set.IntVar(&f.restarts, "restart", 0, "replace up to `N` dead or terminated workers with joiners")
	set.StringVar(&f.transport, "transport", "", "set RONDO_TRANSPORT to `NAME`: "+strings.Join(link.TransportNames, ", "))
	set.StringVar(&f.algorithm, "algorithm", "", "set RONDO_ALGORITHM to `NAME`: "+strings.Join(algorithmNames, ", "))
	set.StringVar(&f.deviceJob, "device-job", "", "set RONDO_DEVICE_JOB, so that device names begin with /job:`NAME`")
	set.BoolVar(&f.noPrefix, "no-prefix", false, "do not prefix lines with the rank")
	complete(cmd, map[string][]string{
		"workers": nil, "kill": nil, "term": nil, "add": nil, "device-job": nil,
		"restart": nil, "transport": link.TransportNames, "algorithm": algorithmNames,
	})
}

func (f *runFlags) run(cmd *cobra.Command, args []string) error {
	if err := f.check(args); err != nil {
		return err
	}
	events, err := f.parseEvents()
	if err != nil {
		return err
	}
	env, err := f.variables(cmd)
	if err != nil {
		return err
	}
	status, err := launch.Run(launch.Plan{
		Command: args, Env: env, Workers: f.workers, Restarts: f.restarts, Events: events,
		Prefix: !f.noPrefix, Stdout: cmd.OutOrStdout(), Stderr: cmd.ErrOrStderr(),
	})
	if err != nil {
		return statusError{err, status}
	}
	return nil
}

func (f *runFlags) check(args []string) error {
	switch {
	case f.workers < 1 || f.workers > launch.MaxWorkers:
		return fmt.Errorf("give -n, before the command, a number of workers from 1 to %d", launch.MaxWorkers)
	case f.restarts < 0:
		return fmt.Errorf("--restart %d: give 0 or more", f.restarts)
	case len(args) == 0:
		return errors.New("no command: name a program or a Go package directory, as in 'rondo run -n 2 ./examples/allreduce'")
	}
	return nil
}

// variables returns the settings that the flags make. A flag that was not
// given leaves its inherited variable alone.
func (f *runFlags) variables(cmd *cobra.Command) ([]string, error) {
	var env []string
	if cmd.Flags().Changed("transport") {
		transport, err := link.ParseTransport(f.transport)
		if err != nil {
			return nil, fmt.Errorf("--transport: %w", err)
		}
		env = append(env, "RONDO_TRANSPORT="+transport.String())
	}
	if cmd.Flags().Changed("algorithm") {
		algorithm, err := topology.ParseAlgorithm(f.algorithm)
		if err != nil {
			return nil, fmt.Errorf("--algorithm: %w", err)
		}
		env = append(env, "RONDO_ALGORITHM="+algorithm.String())
	}
	if cmd.Flags().Changed("device-job") {
		name := strings.TrimSpace(f.deviceJob)
		if d, err := cluster.ParseDevice("/job:" + name); err != nil || name == "" || d.Job() != name {
			return nil, fmt.Errorf("--device-job %q: use a letter, then letters, digits, _ and -", f.deviceJob)
		}
		env = append(env, "RONDO_DEVICE_JOB="+name)
	}
	return env, nil
}
