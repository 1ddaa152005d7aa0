package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/cmd/rondo/internal/bench"
	"github.com/rondo-go/rondo/tensor"
)

var opNames = names([]rondo.Op{rondo.Sum, rondo.Prod, rondo.Min, rondo.Max, rondo.Mean, rondo.And, rondo.Or, rondo.Xor})

// benchFlags holds the flags of "rondo bench" as they were typed.
type benchFlags struct {
	smallest, largest, op, dtype      string
	factor, iterations, warmup, check int
	replicas                          int
	json                              bool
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
	set.IntVarP(&flags.iterations, "iters", "n", 20, "time `N` calls")
	set.IntVarP(&flags.warmup, "warmup_iters", "w", 5, "make `N` calls first")
	set.StringVarP(&flags.op, "op", "o", "sum", "reduce with `OP`: "+strings.Join(opNames, ", "))
	set.StringVarP(&flags.dtype, "datatype", "d", "float32", "use elements of `TYPE`, as in int64, half or bfloat16")
	set.IntVarP(&flags.check, "check", "c", 1, "check the results, unless `N` is 0")
	set.IntVar(&flags.replicas, "replicas", 1, "run `N` ranks in this worker")
	set.BoolVar(&flags.json, "json", false, "print a line of JSON for each size")
	complete(cmd, map[string][]string{
		"minbytes": nil, "maxbytes": nil, "stepfactor": nil, "iters": nil, "warmup_iters": nil, "op": opNames, "datatype": nil, "check": nil,
		"replicas": nil,
	})
	return cmd
}

func (f *benchFlags) run(cmd *cobra.Command, args []string) error {
	plan, err := f.plan(append(args, "all-reduce")[0])
	if err != nil {
		return err
	}
	return rondo.Run(cmd.Context(), func(ctx context.Context, g *rondo.Group) error {
		rows, wrong := 0, int64(0)
		err := plan.Run(ctx, g, func(row bench.Row) error {
			rows, wrong = rows+1, wrong+row.Wrong()
			if g.Rank() != 0 {
				return nil
			}
			return f.print(cmd.OutOrStdout(), row, rows == 1)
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

func (f *benchFlags) plan(collective string) (bench.Plan, error) {
	plan := bench.Plan{Iterations: f.iterations, Warmup: f.warmup, Check: f.check != 0}
	// nccl-tests writes all_reduce and alltoall.
	bare := strings.NewReplacer("-", "", "_", "", " ", "").Replace
	i := slices.IndexFunc(bench.Collectives(), func(name string) bool { return strings.EqualFold(bare(name), bare(collective)) })
	switch {
	case i < 0:
		return plan, fmt.Errorf("unknown collective %q: choose one of %s", collective, strings.Join(bench.Collectives(), ", "))
	case f.iterations < 1 || f.warmup < 0 || f.factor < 2 || f.factor > 1<<30:
		return plan, errors.New("give -n at least 1, -w at least 0, and -f from 2 to 2^30")
	}
	var opErr, typeErr, sizeErr error
	plan.Collective = bench.Collectives()[i]
	plan.Op, opErr = rondo.ParseOp(f.op)
	plan.Type, typeErr = tensor.ParseDType(f.dtype)
	plan.Sizes, sizeErr = f.sizes()
	return plan, errors.Join(opErr, typeErr, sizeErr)
}

func (f *benchFlags) sizes() (sizes []int, err error) {
	smallest, firstErr := parseSize("-b", f.smallest)
	largest, lastErr := parseSize("-e", f.largest)
	if err := errors.Join(firstErr, lastErr); err != nil {
		return nil, err
	}
	if smallest > largest {
		return nil, fmt.Errorf("-b %s is more than -e %s", f.smallest, f.largest)
	}
	for size := smallest; ; size = max(size*f.factor, 1) {
		if sizes = append(sizes, size); size > largest/f.factor || largest == 0 {
			return sizes, nil
		}
	}
}
