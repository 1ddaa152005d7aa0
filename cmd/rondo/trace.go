package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rondo-go/rondo/actors"
	"github.com/rondo-go/rondo/internal/mesh"
	"github.com/rondo-go/rondo/internal/timeline"
	pb "github.com/rondo-go/rondo/messages"
)

// traceFlags holds the flags of "rondo trace".
type traceFlags struct {
	join      []string
	calls     int
	plaintext bool
	timeout   time.Duration
}

func newTraceCommand() *cobra.Command {
	var flags traceFlags
	cmd := &cobra.Command{
		Use:   "trace --join ADDRESS",
		Short: "Print a job's recent calls as a timeline for Perfetto",
		Long: `Trace gathers every replica's latest calls from a running job, with the secret in
RONDO_SECRET, and prints them as Chrome trace JSON, one track for each replica.
Open that in Perfetto. The job needs no setting for it, and is not disturbed.`,
		Example: `  RONDO_SECRET=$(cat secret) rondo trace --join node3:7946 > trace.json`,
		Args:    cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return flags.run(cmd.Context(), cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
	set := cmd.Flags()
	set.StringArrayVar(&flags.join, "join", nil, "ask the worker at `HOST:PORT`; of several, the first that answers")
	set.IntVar(&flags.calls, "calls", actors.RecordedCalls, "list each replica's last `N` calls")
	set.BoolVar(&flags.plaintext, "plaintext", false, "ask a job that has encryption turned off")
	set.DurationVar(&flags.timeout, "timeout", 30*time.Second, "how long to wait for a worker")
	complete(cmd, map[string][]string{"join": nil, "calls": nil, "timeout": nil})
	return cmd
}

func (f *traceFlags) run(ctx context.Context, out, warnings io.Writer) error {
	given := listItems(f.join)
	switch {
	case len(given) == 0:
		return errors.New("give --join the host:port of any worker of the job")
	case f.timeout <= 0:
		return errors.New("--timeout must be above zero")
	case f.calls < 1 || f.calls > actors.RecordedCalls:
		return fmt.Errorf("give --calls from 1 to %d, which is all that a replica keeps", actors.RecordedCalls)
	}
	visitor := mesh.Visitor{Secret: strings.TrimSpace(os.Getenv("RONDO_SECRET")), Plaintext: f.plaintext}
	visitor.Request = &pb.StatusRequest{Calls: uint32(f.calls)}
	a, err := askJob(ctx, visitor, given, f.timeout)
	if err != nil {
		return err
	}
	if !a.fromMember() {
		return fmt.Errorf("the worker at %s knows of no members, so there are no calls to show: see 'rondo status', or try again", a.address)
	}
	if missing := timeline.Missing(a.status); len(missing) > 0 {
		fmt.Fprintf(warnings, "rondo: the trace lacks the workers that did not answer: %q\n", missing)
	}
	return timeline.Write(out, a.job, a.status)
}
