package strategy_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/internal/harness"
	"github.com/rondo-go/rondo/internal/mesh"
	"github.com/rondo-go/rondo/rondotest"
	"github.com/rondo-go/rondo/strategy"
	"github.com/rondo-go/rondo/tensor"
	"github.com/rondo-go/rondo/tests/internal/procs"
)

func giantCase[T rondo.Element](value T) tensor.Tensor {
	return must(tensor.Constant(value, 1024, 1024, 1024, 1024))
}

// checkGiants takes a type's one, lowest and highest values.
func checkGiants[T rondo.Element](ctx context.Context, s *strategy.Strategy, greatest rondo.Op, values ...T) {
	first := tensor.Range{End: 1}
	for _, value := range values {
		giants := valuesOf(ctx, s, func(*strategy.Replica) tensor.Tensor { return giantCase(value) })
		for _, giant := range append(giants, must(s.Reduce(ctx, greatest, giants))) {
			expect("shape", giant.Shape(), []int{1024, 1024, 1024, 1024})
			same("corner", must(giant.Slice(first, first, first, first)), must(tensor.New([]T{value}, 1, 1, 1, 1)))
			expect("too large to expand", errors.Is(errOf(tensor.Values[T](giant)), tensor.ErrTooLarge), true)
		}
	}
	// Only the last replica has the highest value.
	mixed := valuesOf(ctx, s, func(r *strategy.Replica) tensor.Tensor {
		if r.Rank() == r.Size()-1 {
			return giantCase(values[2])
		}
		return giantCase(values[1])
	})
	same("greatest", must(s.Reduce(ctx, greatest, mixed)), giantCase(values[2]))
}

func allGiants(ctx context.Context, s *strategy.Strategy) {
	checkGiants(ctx, s, rondo.Or, true, false, true)
	checkGiants[int8](ctx, s, rondo.Max, 1, math.MinInt8, math.MaxInt8)
	checkGiants[int16](ctx, s, rondo.Max, 1, math.MinInt16, math.MaxInt16)
	checkGiants[int32](ctx, s, rondo.Max, 1, math.MinInt32, math.MaxInt32)
	checkGiants[int64](ctx, s, rondo.Max, 1, math.MinInt64, math.MaxInt64)
	checkGiants[uint8](ctx, s, rondo.Max, 1, 0, math.MaxUint8)
	checkGiants[uint16](ctx, s, rondo.Max, 1, 0, math.MaxUint16)
	checkGiants[uint32](ctx, s, rondo.Max, 1, 0, math.MaxUint32)
	checkGiants[uint64](ctx, s, rondo.Max, 1, 0, math.MaxUint64)
	checkGiants(ctx, s, rondo.Max, tensor.ToFloat16(1), tensor.ToFloat16(-65504), tensor.ToFloat16(65504))
	checkGiants(ctx, s, rondo.Max, tensor.ToBFloat16(1), 0xff7f, 0x7f7f)
	checkGiants[float32](ctx, s, rondo.Max, 1, -math.MaxFloat32, math.MaxFloat32)
	checkGiants(ctx, s, rondo.Max, 1, -math.MaxFloat64, math.MaxFloat64)

	ones, n := slices.Repeat([]tensor.Tensor{giantCase(1.0)}, len(s.Devices())), s.Size()
	same("sum", must(s.Reduce(ctx, rondo.Sum, ones)), giantCase(float64(n)))
	same("mean", must(s.Reduce(ctx, rondo.Mean, ones)), giantCase(1.0))
	same("sum along an axis", must(s.ReduceAxis(ctx, rondo.Sum, ones, 1)), must(tensor.Constant(float64(1024*n), 1024, 1024, 1024)))
	same("gather", must(s.Gather(ctx, ones, 0)), must(tensor.Constant(1.0, 1024*n, 1024, 1024, 1024)))
}

var giantWorker = procs.Register("strategy-giant", func([]string) error {
	if err := rondo.Run(context.Background(), program(allGiants), rondo.WithReplicas(2), patience); err != nil {
		return err
	}
	// Getrusage would count the memory of the process that started this one.
	status, err := os.ReadFile("/proc/self/status")
	fmt.Printf("%s\n", regexp.MustCompile(`VmHWM:.*`).Find(status))
	return err
})

func TestStrategyGiantConstantsStayUnder100MiB(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("peak memory is read from /proc")
	}
	job := procs.StartJob(t, 2, giantWorker)
	for _, w := range job.Workers {
		peak := must(strconv.Atoi(w.Await(`VmHWM:\s*(\d+) kB`)[1]))
		if t.Logf("peak resident memory: %d KiB", peak); peak >= 100<<10 {
			t.Errorf("a worker used %d KiB", peak)
		}
	}
	job.Succeeds()
}

// This constant could be expanded, so only the traffic tells that it was not.
func TestStrategyConstantsAreOneValueOnTheWire(t *testing.T) {
	var sent atomic.Int64
	fabric := mesh.NewFabric()
	fabric.Intercept(func(_, _ uint64, m proto.Message) { sent.Add(int64(proto.Size(m))) })
	ctx, errs := harness.With(t.Context(), harness.Hooks{Attach: fabric.Attach}), make(chan error)
	for rank := range 2 {
		go func() {
			errs <- rondo.Run(ctx, program(func(ctx context.Context, s *strategy.Strategy) {
				total := must(s.Reduce(ctx, rondo.Sum, []tensor.Tensor{must(tensor.Constant(1.5, 1024, 1024))}))
				expect("is a constant", total.IsConstant(), true)
				same("sum", total, must(tensor.Constant(3.0, 1024, 1024)))
			}), rondo.WithRank(rank, 2), rondo.WithJoin("127.0.0.1:1"), patience)
		}()
	}
	if err := errors.Join(<-errs, <-errs); err != nil {
		t.Fatal(err)
	}
	if n := sent.Load(); n == 0 || n > 64<<10 {
		t.Errorf("the whole job sent %d bytes, for a constant of 8 MiB", n)
	}
}

func TestStrategyExpandsAConstantWhereItMeetsDenseData(t *testing.T) {
	rondotest.Run(t, 3, program(func(ctx context.Context, s *strategy.Strategy) {
		noError(each(ctx, s, func(r *strategy.Replica) {
			mixed := must(tensor.Constant(10, 3))
			if r.Rank() == 1 {
				mixed = tensor.Vector(1, 2, 3)
			}
			sums := must(r.AllReduce(ctx, rondo.Sum, mixed, giantCase(1)))
			same("constants and dense data", sums[0], tensor.Vector(21, 22, 23))
			same("constants in the same call", sums[1], giantCase(3))
		}))
		pairs := rondo.NewOp("first pair", 2, func(dst, a, _ []int) { copy(dst, a) })
		same("a user's op", must(s.Reduce(ctx, pairs, []tensor.Tensor{must(tensor.Constant(7, 2))})), tensor.Vector(7, 7))
		err := errOf(s.Reduce(ctx, pairs, []tensor.Tensor{giantCase(1)}))
		expect("a giant that must be expanded is refused", errors.Is(err, tensor.ErrTooLarge), true)
	}), patience)
}
