package calls_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/tensor"
	"github.com/rondo-go/rondo/tests/internal/check"
	"github.com/rondo-go/rondo/tests/internal/jobs"
	"github.com/rondo-go/rondo/tests/internal/reference"
	"github.com/rondo-go/rondo/topology"
)

// onBuffer makes a call with a buffer that it must leave intact if it fails.
type onBuffer func(ctx context.Context, g *rondo.Group, x []float32) error

func sumCall(length int, opts ...rondo.CallOption) onBuffer {
	return reduceCall(length, rondo.Sum, opts...)
}

func reduceCall(length int, op rondo.Op, opts ...rondo.CallOption) onBuffer {
	return func(ctx context.Context, g *rondo.Group, x []float32) error {
		return check.Err(rondo.AllReduce(ctx, g, x[:length], x[:length], op, opts...))
	}
}

func broadcastCall(root int) onBuffer {
	return func(ctx context.Context, g *rondo.Group, x []float32) error {
		return check.Err(rondo.Broadcast(ctx, g, x[:100], root))
	}
}

func fusedCall(cut int) onBuffer {
	return func(ctx context.Context, g *rondo.Group, x []float32) error {
		return check.Err(rondo.AllReduceFused(ctx, g, [][]float32{x[:cut], x[cut:100]}, rondo.Sum))
	}
}

func shardsCall(shards int) onBuffer {
	return func(ctx context.Context, g *rondo.Group, x []float32) error {
		return check.Err(rondo.ReduceShards(ctx, g, x[:10], shards, rondo.Sum, func(context.Context, int, []float32) error { return nil }))
	}
}

func allGatherCall(ctx context.Context, g *rondo.Group, x []float32) error {
	return check.Err(rondo.AllGather(ctx, g, make([][]float32, g.Size()), x))
}

// mistake is a call in which rank 1 does one thing and the rest another.
type mistake struct {
	name       string
	odd, usual onBuffer
	says       []string
}

// fails makes the call, which must fail alike everywhere and do no harm.
func (m mistake) fails(ctx context.Context, g *rondo.Group, agreement *check.Agreement, target error) error {
	x, call, size := slices.Repeat([]float32{float32(g.Rank() + 1)}, 20000), m.usual, g.Size()
	if g.Rank() == 1 {
		call = m.odd
	}
	err := call(ctx, g, x)
	err = errors.Join(check.Failed(err, target, m.says...), agreement.On(m.name, err),
		check.Equal(x, slices.Repeat([]float32{float32(g.Rank() + 1)}, len(x))), reference.StillWorks(ctx, g, size))
	if err != nil {
		err = fmt.Errorf("%s: %w", m.name, err)
	}
	return err
}

var mismatches = []mistake{
	{"lengths", sumCall(200), sumCall(100), []string{"called AllReduce(100 × float32, sum)", "rank 1 called AllReduce(200 × float32, sum)"}},
	{"small and large", sumCall(1), sumCall(20000), []string{"(1 × float32", "(20000 × float32"}},
	{"large lengths", sumCall(19999), sumCall(20000), []string{"19999", "20000"}},
	{"one empty", sumCall(0), sumCall(100), []string{"(0 × float32", "(100 × float32"}},
	{"types", func(ctx context.Context, g *rondo.Group, _ []float32) error {
		return check.Err(rondo.AllReduce(ctx, g, make([]int32, 100), make([]int32, 100), rondo.Sum))
	}, sumCall(100), []string{"100 × int32", "100 × float32"}},
	{"ops", reduceCall(100, rondo.Mean), sumCall(100), []string{"mean", "sum"}},
	{"names", sumCall(100, rondo.Named("bias")), sumCall(100, rondo.Named("scale")), []string{`"bias"`, `"scale"`}},
	{"algorithms", sumCall(100, rondo.Using(topology.Ring)), sumCall(100, rondo.Using(topology.Tree)), []string{"using ring", "using tree"}},
	{"compression", sumCall(100, rondo.Compress(tensor.TypeFloat16)), sumCall(100), []string{"compressed to float16"}},
	{"require all", sumCall(100, rondo.RequireAll()), sumCall(100), []string{"requiring all"}},
	{"collectives", broadcastCall(0), sumCall(100), []string{"Broadcast(", "AllReduce("}},
	{"two roots", broadcastCall(1), broadcastCall(0), []string{"root replica 0", "root replica 1"}},
	{"each takes the other for the root", broadcastCall(0), broadcastCall(1), []string{"root replica 0", "root replica 1"}},
	{"fused cuts", fusedCall(40), fusedCall(60), []string{"AllReduceFused(100 × float32"}},
	{"shards", shardsCall(5), shardsCall(6), []string{"5 shards", "6 shards"}},
	{"gather and barrier", allGatherCall, func(ctx context.Context, g *rondo.Group, _ []float32) error {
		return check.Err(rondo.Barrier(ctx, g))
	}, []string{"AllGather(float32)", "Barrier()"}},
}

func TestCallsThatDisagreeFailEverywhere(t *testing.T) {
	for _, replicas := range []int{1, 3} {
		t.Run(fmt.Sprint(replicas, " to a worker"), func(t *testing.T) {
			// The clock here moves only while all wait, so a busy machine cannot break the 2 s.
			synctest.Test(t, func(t *testing.T) {
				var agreement check.Agreement
				jobs.Run(t, 3/replicas, func(ctx context.Context, g *rondo.Group) error {
					for _, m := range mismatches {
						start := time.Now()
						if err := m.fails(ctx, g, &agreement, rondo.ErrMismatch); err != nil {
							return err
						}
						if took := time.Since(start); took > 2*time.Second {
							return fmt.Errorf("%s: the mismatch took %v to find", m.name, took)
						}
					}
					return nil
				}, rondo.WithReplicas(replicas))
			})
		})
	}
}

func keepFirst(dst, a, _ []float32) { copy(dst, a) }

var badArguments = []mistake{
	{"unequal lengths", func(ctx context.Context, g *rondo.Group, x []float32) error {
		return check.Err(rondo.AllReduce(ctx, g, x[100:150], x[:100], rondo.Sum))
	}, sumCall(100), []string{"replica 1", "dst has 50 elements and src has 100"}},
	{"partial overlap", func(ctx context.Context, g *rondo.Group, x []float32) error {
		return check.Err(rondo.AllReduce(ctx, g, x[1:], x[:len(x)-1], rondo.Sum))
	}, sumCall(19999), []string{"overlaps"}},
	{"nil context", func(_ context.Context, g *rondo.Group, x []float32) error {
		return sumCall(100)(nil, g, x)
	}, sumCall(100), []string{"context is nil"}},
	{"zero op", reduceCall(100, rondo.Op{}), sumCall(100), []string{"zero Op"}},
	{"xor of floats", reduceCall(100, rondo.Xor), reduceCall(100, rondo.Xor), []string{"xor does not apply to float32"}},
	{"root too high", broadcastCall(3), broadcastCall(0), []string{"the root is 3", "0 to 2"}},
	{"root negative", broadcastCall(-1), broadcastCall(-1), []string{"the root is -1"}},
	{"compress to int", sumCall(100, rondo.Compress(tensor.TypeInt16)), sumCall(100), []string{"cannot compress float32 to int16", "or int8"}},
	{"unknown algorithm", sumCall(100, rondo.Using(99)), sumCall(100, rondo.Using(99)), []string{"no algorithm(99)", "Using"}},
	{"no shards", shardsCall(0), shardsCall(5), []string{"0 shards"}},
	{"too many shards", shardsCall(1 << 30), shardsCall(1 << 30), []string{"from 1 to 16777216"}},
	{"op with no function", reduceCall(100, rondo.NewOp[float32]("f", 1, nil)), sumCall(100), []string{"no function"}},
	{"op of another type", reduceCall(99, reference.Matrices), sumCall(99), []string{"defined on uint32"}},
	{"op of no width", reduceCall(100, rondo.NewOp("f", 0, keepFirst)), sumCall(100), []string{"records of 0"}},
	{"op too wide", reduceCall(0, rondo.NewOp("f", 1<<30, keepFirst)), sumCall(0), []string{"from 1 to 65536"}},
	{"part of a record", reduceCall(100, rondo.NewOp("f", 3, keepFirst)), sumCall(100), []string{"multiple of 3, not 100"}},
	{"fused twice", func(ctx context.Context, g *rondo.Group, x []float32) error {
		return check.Err(rondo.AllReduceFused(ctx, g, [][]float32{x[:50], x[:50]}, rondo.Sum))
	}, fusedCall(50), []string{"overlap"}},
	{"too few entries", func(ctx context.Context, g *rondo.Group, x []float32) error {
		return check.Err(rondo.AllGather(ctx, g, make([][]float32, 2), x))
	}, allGatherCall, []string{"dst has 2 entries", "3 members"}},
	{"entries overlap", func(ctx context.Context, g *rondo.Group, x []float32) error {
		return check.Err(rondo.AllGather(ctx, g, [][]float32{x, nil, x}, x[:1]))
	}, allGatherCall, []string{"overlaps"}},
	{"pieces too long", reduceScatterCall(30, 41), reduceScatterCall(0, 10), []string{"src has 30 elements", "31 in all"}},
	{"another rank's piece", reduceScatterCall(0, 10), reduceScatterCall(30, 40), []string{"own piece"}},
}

func reduceScatterCall(from, to int) onBuffer {
	return func(ctx context.Context, g *rondo.Group, x []float32) error {
		dst := x[from:to]
		if g.Rank() != 1 {
			dst = slices.Clone(dst)
		}
		return check.Err(rondo.ReduceScatter(ctx, g, dst, x[:30], rondo.Sum))
	}
}

func TestCallsWithABadArgumentFailEverywhere(t *testing.T) {
	var agreement check.Agreement
	jobs.Run(t, 3, func(ctx context.Context, g *rondo.Group) error {
		for _, m := range badArguments {
			if err := m.fails(ctx, g, &agreement, nil); err != nil {
				return err
			}
		}
		return check.Failed(check.Err(rondo.Barrier(ctx, nil)), nil, "group is nil")
	})
}

func TestCallsOnWhatWasNeverMadeDoNotPanic(t *testing.T) {
	var noContext context.Context
	worker, joinErr := rondo.Join(noContext)
	err := errors.Join(
		check.Failed(joinErr, nil, "context is nil"), worker.Close(), new(rondo.Worker).Close(), new(rondo.Group).Close(),
		check.Failed(check.Err(rondo.Barrier(t.Context(), new(rondo.Group))), nil, "group is nil"),
		check.Failed(check.Err(new(rondo.Handle).Wait()), nil, "has no call"),
		check.Failed(check.Err((*rondo.Handle)(nil).Wait()), nil, "has no call"),
	)
	if err != nil {
		t.Error(err)
	}
}

func TestCallsSurviveAnOpThatPanics(t *testing.T) {
	var agreement check.Agreement
	jobs.Run(t, 3, func(ctx context.Context, g *rondo.Group) error {
		for _, algorithm := range topology.Algorithms() {
			blocks := 0
			op := rondo.NewOp("fragile", 1, func(dst, _, _ []float32) {
				if clear(dst); blocks == 3 { // By now some of the input is overwritten.
					panic("out of cheese")
				}
				blocks++
			})
			call := reduceCall(20000, op, rondo.Using(algorithm))
			if err := (mistake{algorithm.String(), call, call, []string{"panicked", "out of cheese"}}).fails(ctx, g, &agreement, nil); err != nil {
				return err
			}
		}
		return nil
	}, rondo.WithChunkSize(1024))
}
