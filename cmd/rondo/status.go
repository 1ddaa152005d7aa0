package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/rondo-go/rondo/cmd/rondo/internal/status"
	"github.com/rondo-go/rondo/internal/mesh"
	pb "github.com/rondo-go/rondo/messages"
)

// statusFlags holds the flags of "rondo status".
type statusFlags struct {
	join                   []string
	watch, json, plaintext bool
	stacks                 bool
	interval, timeout      time.Duration
}

func newStatusCommand() *cobra.Command {
	var flags statusFlags
	cmd := &cobra.Command{
		Use:   "status --join ADDRESS [--stacks [REPLICA...]]",
		Short: "Show a job's members, view changes, stragglers and stuck calls",
		Long: `Status asks a worker about its job, with the secret in RONDO_SECRET. It does
not join or disturb the job, and works while the job has no quorum.`,
		Example: `  RONDO_SECRET=$(cat secret) rondo status --join node3:7946

  # One line of JSON every second, until the job ends.
  rondo status --join node3:7946,node4:7946 --watch --json

  # Where replica 3 hangs.
  rondo status --join node3:7946 --stacks 3`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			return flags.run(cmd.Context(), cmd.OutOrStdout(), args)
		},
	}
	set := cmd.Flags()
	set.StringArrayVar(&flags.join, "join", nil, "ask the worker at `HOST:PORT`; of several, the first that answers")
	set.BoolVar(&flags.watch, "watch", false, "ask again and again, turning to other members if the worker goes")
	set.BoolVar(&flags.json, "json", false, "print each answer as one line of JSON")
	set.BoolVar(&flags.stacks, "stacks", false, "print the goroutine stacks of the given replicas' workers, or of all")
	set.BoolVar(&flags.plaintext, "plaintext", false, "ask a job that has encryption turned off")
	set.DurationVar(&flags.interval, "interval", time.Second, "the pause between answers of --watch")
	set.DurationVar(&flags.timeout, "timeout", 10*time.Second, "how long to wait for a worker")
	complete(cmd, map[string][]string{"join": nil, "interval": nil, "timeout": nil})
	return cmd
}

// listItems splits lists as they are pasted from RONDO_JOIN or from a log.
func listItems(lists []string) []string {
	return strings.FieldsFunc(strings.Join(lists, " "), func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`,;"'`, r) })
}

func (f *statusFlags) run(ctx context.Context, out io.Writer, args []string) error {
	given := listItems(f.join)
	request, err := f.request(args)
	switch {
	case err != nil:
		return err
	case len(given) == 0:
		return errors.New("give --join the host:port of any worker of the job")
	case f.interval <= 0 || f.timeout <= 0:
		return errors.New("--interval and --timeout must be above zero")
	}
	visitor := mesh.Visitor{Secret: strings.TrimSpace(os.Getenv("RONDO_SECRET")), Plaintext: f.plaintext, Request: request}
	for addresses := given; ; {
		report, answered, err := f.ask(ctx, visitor, addresses)
		if err != nil {
			return err
		}
		if err := f.print(out, report); err != nil {
			return err
		}
		if !f.watch {
			return checkStacks(report, request.GetStacksOf())
		}
		// Another job may take over a port.
		visitor.Job = report.Job
		addresses = []string{answered}
		for _, worker := range report.Workers {
			if worker.Address != answered {
				addresses = append(addresses, worker.Address)
			}
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(f.interval):
		}
	}
}

func (f *statusFlags) request(args []string) (request *pb.StatusRequest, err error) {
	request = &pb.StatusRequest{Calls: mesh.StatusCalls}
	if f.stacks {
		request.StackBytes = mesh.MaxStackBytes
	}
	switch {
	case len(args) == 0:
	case f.stacks:
		request.StacksOf, err = parseReplicas(args)
	default:
		err = fmt.Errorf("%q is not expected: give addresses to --join, and replicas after --stacks", args[0])
	}
	return request, err
}

// checkStacks says so if stacks that were asked for by name have not come.
func checkStacks(report status.Report, wanted []uint32) error {
	for _, id := range wanted {
		gave := func(w status.Worker) bool { return w.Stacks != "" && slices.Contains(w.Replicas, id) }
		if !slices.ContainsFunc(report.Workers, gave) {
			return fmt.Errorf("replica %d gave no stacks: it is no member, or its worker does not answer", id)
		}
	}
	return nil
}

// ask also returns the address at which the answer was given.
func (f *statusFlags) ask(ctx context.Context, visitor mesh.Visitor, addresses []string) (status.Report, string, error) {
	a, err := askJob(ctx, visitor, addresses, f.timeout)
	if err != nil {
		return status.Report{}, "", err
	}
	report := status.New(a.job, a.status)
	report.Via = a.via
	return report, a.address, nil
}

func (f *statusFlags) print(out io.Writer, report status.Report) error {
	if f.json {
		return json.NewEncoder(out).Encode(report)
	}
	if f.watch {
		fmt.Fprintf(out, "\n--- %s\n", time.Now().Format(time.DateTime))
	}
	return report.WriteText(out)
}
