package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/cmd/rondo/internal/bench"
)

var opNames = names([]rondo.Op{rondo.Sum, rondo.Prod, rondo.Min, rondo.Max, rondo.Mean, rondo.And, rondo.Or, rondo.Xor})

// benchFlags holds the flags of "rondo bench" as they were typed.
type benchFlags struct {
	smallest, largest, op, dtype      string
	step, root, average               string
	gpus                              int
	factor, iterations, warmup, check int
	replicas                          int
	json                              bool
	// adds says that sizes grow by the step and not by the factor.
	adds bool
}

func newBenchCommand() *cobra.Command {
	var flags benchFlags
	cmd := &cobra.Command{
		Use:   "bench [COLLECTIVE]",
		Short: "Time a collective, as nccl-tests does",
		Long: `Bench is one worker of a benchmark: start it with "rondo run" or any other
launcher. Rank 0 prints the mean time of a call on the slowest rank.

COLLECTIVE is one of these, by default the first:
  ` + strings.Join(bench.Collectives(), "\n  "),
		Example: `  rondo run -n 4 --no-prefix rondo bench -b 4 -e 64M -f 4
  rondo run -n 2 --transport tcp --no-prefix rondo bench all-gather -b 4M -e 4M --json`,
		Args: cobra.MaximumNArgs(1), ValidArgs: bench.Collectives(),
		RunE: flags.run,
	}
	set := cmd.Flags()
	set.StringVarP(&flags.smallest, "minbytes", "b", "8", "the first `SIZE`, as in 512, 4K or 16MiB")
	set.StringVarP(&flags.largest, "maxbytes", "e", "32M", "the last `SIZE`, up to 8G")
	set.IntVarP(&flags.factor, "stepfactor", "f", 2, "multiply the size by `N` at each step")
	set.StringVarP(&flags.step, "stepbytes", "i", "", "add `SIZE` at each step instead, unless -f is given too")
	set.IntVarP(&flags.iterations, "iters", "n", 20, "time `N` calls")
	set.IntVarP(&flags.warmup, "warmup_iters", "w", 5, "make `N` calls first")
	set.StringVarP(&flags.op, "op", "o", "sum", "reduce with `OP`: "+strings.Join(opNames, ", ")+", or all")
	set.StringVarP(&flags.dtype, "datatype", "d", "float32", "use elements of `TYPE`, as in int64, half or bfloat16, or all")
	set.StringVarP(&flags.root, "root", "r", "0", "make `RANK` the root of a call that has one, or all in turn")
	set.StringVarP(&flags.average, "average", "a", "3", "report the time of rank 0 (0), or the mean (1), least (2) or most (3) of all ranks")
	set.IntVarP(&flags.gpus, "ngpus", "g", 1, "`N` must be 1; it is accepted for the scripts of nccl-tests")
	set.IntVarP(&flags.check, "check", "c", 1, "check the results, unless `N` is 0")
	set.IntVar(&flags.replicas, "replicas", 1, "run `N` ranks in this worker")
	set.BoolVar(&flags.json, "json", false, "print a line of JSON for each size")
	complete(cmd, map[string][]string{
		"minbytes": nil, "maxbytes": nil, "stepfactor": nil, "iters": nil, "warmup_iters": nil, "op": opNames, "datatype": nil, "check": nil,
		"replicas": nil, "stepbytes": nil, "root": nil, "average": {"0", "1", "2", "3"}, "ngpus": nil,
	})
	return cmd
}

func (f *benchFlags) run(cmd *cobra.Command, args []string) error {
	f.adds = cmd.Flags().Changed("stepbytes") && (!cmd.Flags().Changed("stepfactor") || f.factor == 1)
	sweep, err := f.sweep(append(args, "all-reduce")[0])
	if err != nil {
		return err
	}
	return rondo.Run(cmd.Context(), func(ctx context.Context, g *rondo.Group) error {
		var wrong int64
		lastRoot := -1
		err := sweep.Run(ctx, g, func(row bench.Row) error {
			wrong += row.Wrong()
			first := row.Root != lastRoot
			lastRoot = row.Root
			if g.Rank() != 0 {
				return nil
			}
			return f.print(cmd.OutOrStdout(), row, first)
		})
		if err == nil && wrong > 0 {
			err = fmt.Errorf("%d elements were wrong", wrong)
		}
		return err
	}, rondo.WithReplicas(f.replicas))
}

func (f *benchFlags) print(out io.Writer, row bench.Row, first bool) error {
	if f.json {
		return json.NewEncoder(out).Encode(row)
	}
	if first {
		fmt.Fprint(out, row.Heading())
	}
	_, err := fmt.Fprintln(out, row)
	return err
}
