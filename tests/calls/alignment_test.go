package calls_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/internal/harness"
	"github.com/rondo-go/rondo/tests/internal/jobs"
	"github.com/rondo-go/rondo/tests/internal/procs"
)

// alignmentProgram registers a worker of two replicas, so that chunks also pass
// within a process. Its argument is "tls" or "plain".
func alignmentProgram(name string, fn func(context.Context, *rondo.Group) error) procs.Command {
	return procs.Register("alignment "+name, func(args []string) error {
		ctx := harness.With(context.Background(), harness.Hooks{ForceTLS: args[0] == "tls"})
		return rondo.Run(ctx, fn, rondo.WithReplicas(2))
	})
}

func onEveryTransport(t *testing.T, program procs.Command, env ...string) {
	run := func(transport, security string) {
		t.Run(transport+" "+security, func(t *testing.T) {
			procs.StartJob(t, 2, program.With(security), append(env, jobs.Patient, "RONDO_TRANSPORT="+transport)...).Succeeds()
		})
	}
	for _, transport := range jobs.Transports() {
		run(transport, "plain")
	}
	run("tcp", "tls")
}

// Gonum's assembly uses loads that fault on a float64 which is not aligned.
var gonumWorker = alignmentProgram("gonum", func(ctx context.Context, g *rondo.Group) error {
	heavier := rondo.NewOp("heavier", 8, func(dst, a, b []float64) {
		if floats.Sum(b) > floats.Sum(a) {
			a = b
		}
		copy(dst, a)
	})
	x := slices.Repeat([]float64{float64(g.Rank())}, 8)
	if _, err := rondo.AllReduce(ctx, g, x, x, heavier); err != nil {
		return err
	}
	if want := slices.Repeat([]float64{float64(g.Size() - 1)}, 8); !slices.Equal(x, want) {
		return fmt.Errorf("got %v, want %v", x, want)
	}
	return nil
})

func TestCallsLetAnOpUseGonum(t *testing.T) { onEveryTransport(t, gonumWorker) }

var alignmentSweep = alignmentProgram("sweep", func(ctx context.Context, g *rondo.Group) error {
	for _, width := range []int{1, 3} {
		for _, records := range []int{1, 7, 900} {
			err := errors.Join(
				alignedCalls[int16](ctx, g, width, records),
				alignedCalls[float32](ctx, g, width, records),
				alignedCalls[float64](ctx, g, width, records),
			)
			if err != nil {
				return fmt.Errorf("%d records of %d: %w", records, width, err)
			}
		}
	}
	return nil
})

func TestCallsShowUserCodeOnlyAlignedSlices(t *testing.T) {
	for _, chunk := range []string{"1001", "65536"} {
		t.Run("chunks of "+chunk, func(t *testing.T) {
			onEveryTransport(t, alignmentSweep, "RONDO_CHUNK_SIZE="+chunk)
		})
	}
}

// checkAligned panics, which fails the call, unless every slice is aligned.
func checkAligned[T rondo.Element](all ...[]T) {
	for _, s := range all {
		if address := reflect.ValueOf(s).Pointer(); address%reflect.TypeFor[T]().Size() != 0 {
			panic(fmt.Sprintf("a %T starts at %#x", s, address))
		}
	}
}

// alignedCalls sums ones by each call that runs the user's code.
func alignedCalls[T int16 | float32 | float64](ctx context.Context, g *rondo.Group, width, records int) error {
	sum := rondo.NewOp("aligned sum", width, func(dst, a, b []T) {
		checkAligned(dst, a, b)
		for i := range dst {
			dst[i] = a[i] + b[i]
		}
	})
	length := width * records
	ones := slices.Repeat([]T{1}, length*g.Size())
	src := ones[:length]
	dst := make([]T, length)
	compute := func(ctx context.Context, _ int, out []T) error {
		checkAligned(out)
		copy(out, ones)
		return ctx.Err()
	}
	for _, c := range []struct {
		want int
		call func() (rondo.Result, error)
	}{
		{g.Size(), func() (rondo.Result, error) { return rondo.AllReduce(ctx, g, dst, src, sum) }},
		{g.Rank() + 1, func() (rondo.Result, error) { return rondo.Scan(ctx, g, dst, src, sum) }},
		{g.Size(), func() (rondo.Result, error) { return rondo.ReduceScatter(ctx, g, dst, ones, sum) }},
		{11, func() (rondo.Result, error) { return rondo.ReduceShards(ctx, g, dst, 11, sum, compute) }},
		{11 * g.Size(), func() (rondo.Result, error) {
			return rondo.AllReduceFused(ctx, g, [][]T{dst[width:], dst[:width]}, sum)
		}},
	} {
		if _, err := c.call(); err != nil {
			return err
		}
		if i := slices.IndexFunc(dst, func(v T) bool { return v != T(c.want) }); i >= 0 {
			return fmt.Errorf("element %d is %v, want %d", i, dst[i], c.want)
		}
	}
	return nil
}
