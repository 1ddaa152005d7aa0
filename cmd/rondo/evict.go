package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rondo-go/rondo/cmd/rondo/internal/status"
	"github.com/rondo-go/rondo/internal/mesh"
)

// evictFlags holds the flags of "rondo evict".
type evictFlags struct {
	join      []string
	plaintext bool
	timeout   time.Duration
}

func newEvictCommand() *cobra.Command {
	var flags evictFlags
	cmd := &cobra.Command{
		Use:   "evict --join ADDRESS REPLICA...",
		Short: "Put replicas out of a running job",
		Long: `Evict puts replicas out of a job, by the IDs that "rondo status" shows, and returns
once they are out. It needs the job's secret in RONDO_SECRET. The others go on as
after a death. It does not end the process of a replica that hangs.`,
		Example:           `  RONDO_SECRET=$(cat secret) rondo evict --join node3:7946 2`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			return flags.run(cmd.Context(), cmd.OutOrStdout(), args)
		},
	}
	set := cmd.Flags()
	set.StringArrayVar(&flags.join, "join", nil, "ask the worker at `HOST:PORT`; of several, the first that answers")
	set.BoolVar(&flags.plaintext, "plaintext", false, "ask a job that has encryption turned off")
	set.DurationVar(&flags.timeout, "timeout", 30*time.Second, "how long to wait for a worker, and then for the eviction")
	complete(cmd, map[string][]string{"join": nil, "timeout": nil})
	return cmd
}

func (f *evictFlags) run(ctx context.Context, out io.Writer, args []string) error {
	given := listItems(f.join)
	victims, err := parseReplicas(args)
	switch {
	case len(given) == 0:
		return errors.New("give --join the host:port of any worker of the job")
	case f.timeout <= 0:
		return errors.New("--timeout must be above zero")
	case err != nil:
		return err
	}
	visitor := mesh.Visitor{Secret: strings.TrimSpace(os.Getenv("RONDO_SECRET")), Plaintext: f.plaintext}
	report, answered, err := (&statusFlags{timeout: f.timeout}).ask(ctx, visitor, given)
	if err != nil {
		return err
	}
	address, err := chooseAsker(report, victims)
	if err != nil {
		return err
	}
	if address == report.Asked {
		address = answered // The address that the worker gives its peers may be out of reach from here.
	}
	visitor.Job = report.Job
	ctx, cancel := context.WithTimeout(ctx, f.timeout)
	defer cancel()
	if err := visitor.Evict(ctx, address, victims); err != nil {
		return fmt.Errorf("%w; see with 'rondo status' whether it has happened", err)
	}
	for _, id := range victims {
		fmt.Fprintln(out, "evicted replica", id)
	}
	return nil
}

// parseReplicas also takes a list as an error or the log prints it, in brackets.
func parseReplicas(args []string) (ids []uint32, err error) {
	for _, word := range listItems([]string{strings.NewReplacer("[", " ", "]", " ").Replace(strings.Join(args, " "))}) {
		id, err := strconv.ParseUint(word, 10, 31)
		if err != nil {
			return nil, fmt.Errorf("%q is no replica's ID: give the numbers that 'rondo status' lists", word)
		}
		ids = append(ids, uint32(id))
	}
	slices.Sort(ids)
	ids = slices.Compact(ids)
	if len(ids) == 0 || len(ids) > mesh.MaxEvicted {
		return nil, fmt.Errorf("give the IDs of 1 to %d replicas, as 'rondo status' lists them", mesh.MaxEvicted)
	}
	return ids, nil
}

// chooseAsker returns the address of a worker that stays, and so can confirm the eviction. It prefers the one that was asked.
func chooseAsker(report status.Report, victims []uint32) (address string, err error) {
	if len(report.Workers) == 0 {
		return "", fmt.Errorf("the worker at %s knows of no members (it is %s): ask another, or try again", report.Asked, report.State)
	}
	var members []uint32
	for _, w := range report.Workers {
		members = append(members, w.Replicas...)
		stays := slices.ContainsFunc(w.Replicas, func(id uint32) bool { return !slices.Contains(victims, id) })
		if stays && w.Health == "ok" && (address == "" || w.Address == report.Asked) {
			address = w.Address
		}
	}
	for _, id := range victims {
		if !slices.Contains(members, id) {
			return "", fmt.Errorf("the job has no replica %d, so nobody was evicted: 'rondo status' lists those that it has", id)
		}
	}
	if address == "" {
		return "", errors.New("that would leave no healthy replica, so nobody was evicted: to end the job, stop its processes")
	}
	return address, nil
}
