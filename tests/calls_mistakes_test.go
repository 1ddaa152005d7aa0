package tests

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
	"github.com/rondo-go/rondo/topology"
)

// callsOnBuffer makes a call with a buffer that it must leave intact if it fails.
type callsOnBuffer func(ctx context.Context, g *rondo.Group, x []float32) error

func callsSum(length int, opts ...rondo.CallOption) callsOnBuffer {
	return callsReduce(length, rondo.Sum, opts...)
}

func callsReduce(length int, op rondo.Op, opts ...rondo.CallOption) callsOnBuffer {
	return func(ctx context.Context, g *rondo.Group, x []float32) error {
		return callsErr(rondo.AllReduce(ctx, g, x[:length], x[:length], op, opts...))
	}
}

func callsBroadcast(root int) callsOnBuffer {
	return func(ctx context.Context, g *rondo.Group, x []float32) error {
		return callsErr(rondo.Broadcast(ctx, g, x[:100], root))
	}
}

func callsFuse(cut int) callsOnBuffer {
	return func(ctx context.Context, g *rondo.Group, x []float32) error {
		return callsErr(rondo.AllReduceFused(ctx, g, [][]float32{x[:cut], x[cut:100]}, rondo.Sum))
	}
}

func callsShards(shards int) callsOnBuffer {
	return func(ctx context.Context, g *rondo.Group, x []float32) error {
		return callsErr(rondo.ReduceShards(ctx, g, x[:10], shards, rondo.Sum, func(context.Context, int, []float32) error { return nil }))
	}
}

func callsAllGather(ctx context.Context, g *rondo.Group, x []float32) error {
	return callsErr(rondo.AllGather(ctx, g, make([][]float32, g.Size()), x))
}

// callsMistake is a call in which rank 1 does one thing and the rest another.
type callsMistake struct {
	name       string
	odd, usual callsOnBuffer
	says       []string
}

// fails makes the call, which must fail alike everywhere and do no harm.
func (m callsMistake) fails(ctx context.Context, g *rondo.Group, agreement *callsAgreement, target error) error {
	x, call, size := slices.Repeat([]float32{float32(g.Rank() + 1)}, 20000), m.usual, g.Size()
	if g.Rank() == 1 {
		call = m.odd
	}
	err := call(ctx, g, x)
	err = errors.Join(callsFailed(err, target, m.says...), agreement.on(m.name, err),
		callsDiffer(x, slices.Repeat([]float32{float32(g.Rank() + 1)}, len(x))), callsStillWorks(ctx, g, size))
	if err != nil {
		err = fmt.Errorf("%s: %w", m.name, err)
	}
	return err
}

var callsMismatches = []callsMistake{
	{"lengths", callsSum(200), callsSum(100), []string{"called AllReduce(100 × float32, sum)", "rank 1 called AllReduce(200 × float32, sum)"}},
	{"small and large", callsSum(1), callsSum(20000), []string{"(1 × float32", "(20000 × float32"}},
	{"large lengths", callsSum(19999), callsSum(20000), []string{"19999", "20000"}},
	{"one empty", callsSum(0), callsSum(100), []string{"(0 × float32", "(100 × float32"}},
	{"types", func(ctx context.Context, g *rondo.Group, _ []float32) error {
		return callsErr(rondo.AllReduce(ctx, g, make([]int32, 100), make([]int32, 100), rondo.Sum))
	}, callsSum(100), []string{"100 × int32", "100 × float32"}},
	{"ops", callsReduce(100, rondo.Mean), callsSum(100), []string{"mean", "sum"}},
	{"names", callsSum(100, rondo.Named("bias")), callsSum(100, rondo.Named("scale")), []string{`"bias"`, `"scale"`}},
	{"algorithms", callsSum(100, rondo.Using(topology.Ring)), callsSum(100, rondo.Using(topology.Tree)), []string{"using ring", "using tree"}},
	{"compression", callsSum(100, rondo.Compress(tensor.TypeFloat16)), callsSum(100), []string{"compressed to float16"}},
	{"require all", callsSum(100, rondo.RequireAll()), callsSum(100), []string{"requiring all"}},
	{"collectives", callsBroadcast(0), callsSum(100), []string{"Broadcast(", "AllReduce("}},
	{"two roots", callsBroadcast(1), callsBroadcast(0), []string{"root replica 0", "root replica 1"}},
	{"each takes the other for the root", callsBroadcast(0), callsBroadcast(1), []string{"root replica 0", "root replica 1"}},
	{"fused cuts", callsFuse(40), callsFuse(60), []string{"AllReduceFused(100 × float32"}},
	{"shards", callsShards(5), callsShards(6), []string{"5 shards", "6 shards"}},
	{"gather and barrier", callsAllGather, func(ctx context.Context, g *rondo.Group, _ []float32) error {
		return callsErr(rondo.Barrier(ctx, g))
	}, []string{"AllGather(float32)", "Barrier()"}},
}

func TestCallsThatDisagreeFailEverywhere(t *testing.T) {
	for _, replicas := range []int{1, 3} {
		t.Run(fmt.Sprint(replicas, " to a worker"), func(t *testing.T) {
			// The clock here moves only while all wait, so a busy machine cannot break the 2 s.
			synctest.Test(t, func(t *testing.T) {
				var agreement callsAgreement
				callsRun(t, 3/replicas, func(ctx context.Context, g *rondo.Group) error {
					for _, m := range callsMismatches {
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

func callsFirst(dst, a, _ []float32) { copy(dst, a) }

var callsBadArguments = []callsMistake{
	{"unequal lengths", func(ctx context.Context, g *rondo.Group, x []float32) error {
		return callsErr(rondo.AllReduce(ctx, g, x[100:150], x[:100], rondo.Sum))
	}, callsSum(100), []string{"replica 1", "dst has 50 elements and src has 100"}},
	{"partial overlap", func(ctx context.Context, g *rondo.Group, x []float32) error {
		return callsErr(rondo.AllReduce(ctx, g, x[1:], x[:len(x)-1], rondo.Sum))
	}, callsSum(19999), []string{"overlaps"}},
	{"nil context", func(_ context.Context, g *rondo.Group, x []float32) error {
		return callsSum(100)(nil, g, x)
	}, callsSum(100), []string{"context is nil"}},
	{"zero op", callsReduce(100, rondo.Op{}), callsSum(100), []string{"zero Op"}},
	{"xor of floats", callsReduce(100, rondo.Xor), callsReduce(100, rondo.Xor), []string{"xor does not apply to float32"}},
	{"root too high", callsBroadcast(3), callsBroadcast(0), []string{"the root is 3", "0 to 2"}},
	{"root negative", callsBroadcast(-1), callsBroadcast(-1), []string{"the root is -1"}},
	{"compress to int", callsSum(100, rondo.Compress(tensor.TypeInt8)), callsSum(100), []string{"cannot compress float32 to int8"}},
	{"unknown algorithm", callsSum(100, rondo.Using(99)), callsSum(100, rondo.Using(99)), []string{"no algorithm(99)", "Using"}},
	{"no shards", callsShards(0), callsShards(5), []string{"0 shards"}},
	{"too many shards", callsShards(1 << 30), callsShards(1 << 30), []string{"from 1 to 16777216"}},
	{"op with no function", callsReduce(100, rondo.NewOp[float32]("f", 1, nil)), callsSum(100), []string{"no function"}},
	{"op of another type", callsReduce(99, callsMatrices), callsSum(99), []string{"defined on uint32"}},
	{"op of no width", callsReduce(100, rondo.NewOp("f", 0, callsFirst)), callsSum(100), []string{"records of 0"}},
	{"op too wide", callsReduce(0, rondo.NewOp("f", 1<<30, callsFirst)), callsSum(0), []string{"from 1 to 65536"}},
	{"part of a record", callsReduce(100, rondo.NewOp("f", 3, callsFirst)), callsSum(100), []string{"multiple of 3, not 100"}},
	{"fused twice", func(ctx context.Context, g *rondo.Group, x []float32) error {
		return callsErr(rondo.AllReduceFused(ctx, g, [][]float32{x[:50], x[:50]}, rondo.Sum))
	}, callsFuse(50), []string{"overlap"}},
	{"too few entries", func(ctx context.Context, g *rondo.Group, x []float32) error {
		return callsErr(rondo.AllGather(ctx, g, make([][]float32, 2), x))
	}, callsAllGather, []string{"dst has 2 entries", "3 members"}},
	{"entries overlap", func(ctx context.Context, g *rondo.Group, x []float32) error {
		return callsErr(rondo.AllGather(ctx, g, [][]float32{x, nil, x}, x[:1]))
	}, callsAllGather, []string{"overlaps"}},
	{"pieces too long", callsReduceScatter(30, 41), callsReduceScatter(0, 10), []string{"src has 30 elements", "31 in all"}},
	{"another rank's piece", callsReduceScatter(0, 10), callsReduceScatter(30, 40), []string{"own piece"}},
}

func callsReduceScatter(from, to int) callsOnBuffer {
	return func(ctx context.Context, g *rondo.Group, x []float32) error {
		dst := x[from:to]
		if g.Rank() != 1 {
			dst = slices.Clone(dst)
		}
		return callsErr(rondo.ReduceScatter(ctx, g, dst, x[:30], rondo.Sum))
	}
}

func TestCallsWithABadArgumentFailEverywhere(t *testing.T) {
	var agreement callsAgreement
	callsRun(t, 3, func(ctx context.Context, g *rondo.Group) error {
		for _, m := range callsBadArguments {
			if err := m.fails(ctx, g, &agreement, nil); err != nil {
				return err
			}
		}
		return callsFailed(callsErr(rondo.Barrier(ctx, nil)), nil, "group is nil")
	})
}

func TestCallsOnWhatWasNeverMadeDoNotPanic(t *testing.T) {
	var noContext context.Context
	worker, joinErr := rondo.Join(noContext)
	err := errors.Join(
		callsFailed(joinErr, nil, "context is nil"), worker.Close(), new(rondo.Worker).Close(), new(rondo.Group).Close(),
		callsFailed(callsErr(rondo.Barrier(t.Context(), new(rondo.Group))), nil, "group is nil"),
		callsFailed(callsErr(new(rondo.Handle).Wait()), nil, "has no call"),
		callsFailed(callsErr((*rondo.Handle)(nil).Wait()), nil, "has no call"),
	)
	if err != nil {
		t.Error(err)
	}
}

func TestCallsSurviveAnOpThatPanics(t *testing.T) {
	var agreement callsAgreement
	callsRun(t, 3, func(ctx context.Context, g *rondo.Group) error {
		for _, algorithm := range callsAlgorithms {
			blocks := 0
			op := rondo.NewOp("fragile", 1, func(dst, _, _ []float32) {
				if clear(dst); blocks == 3 { // By now some of the input is overwritten.
					panic("out of cheese")
				}
				blocks++
			})
			call := callsReduce(20000, op, rondo.Using(algorithm))
			if err := (callsMistake{algorithm.String(), call, call, []string{"panicked", "out of cheese"}}).fails(ctx, g, &agreement, nil); err != nil {
				return err
			}
		}
		return nil
	}, rondo.WithChunkSize(1024))
}
