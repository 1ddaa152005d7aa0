package strategy_test

import (
	"cmp"
	"context"
	"slices"
	"testing"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/rondotest"
	"github.com/rondo-go/rondo/strategy"
	"github.com/rondo-go/rondo/tensor"
)

// Each gradient fills a bucket, so the two travel as separate calls.
func TestStrategyTapeGivesEachSourceItsOwnGradient(t *testing.T) {
	const length = 1 << 20
	rondotest.Run(t, 3, program(func(ctx context.Context, s *strategy.Strategy) {
		var variables []*strategy.Variable[float32]
		for _, name := range []string{"a", "b", "a again"} {
			variables = append(variables, must(strategy.NewVariable[float32](ctx, s, name, []int{length}, nil)))
		}
		noError(each(ctx, s, func(r *strategy.Replica) {
			ones := slices.Repeat([]float32{1}, length)
			tape := strategy.NewTape(r)
			a := tape.Watch(tensor.Vector(variables[0].On(r)...))
			b := tape.Watch(tensor.Vector(variables[1].On(r)...))
			target := tape.Record(tensor.Scalar(float32(0)), func(context.Context, tensor.Tensor) ([]tensor.Tensor, error) {
				return []tensor.Tensor{tensor.Vector(ones...), tensor.Vector(ones...)}, nil
			}, a, b)
			found := must(tape.Gradient(ctx, target, a, b, a))
			gradients := strategy.NewGradients[float32](r, rondo.Sum)
			for i, v := range variables {
				gradients.Add(ctx, v, must(tensor.Values[float32](found[i])))
			}
			noError(gradients.Wait(ctx))
			for _, gradient := range found {
				same("gradient", gradient, must(tensor.Constant[float32](3, length)))
			}
			expect("the backward function's own memory", slices.Max(ones), 1)
		}))
	}), patience)
}

func TestStrategyBackwardFunctionsMayReuseABuffer(t *testing.T) {
	rondotest.Run(t, 1, program(func(ctx context.Context, s *strategy.Strategy) {
		noError(each(ctx, s, func(r *strategy.Replica) {
			tape := strategy.NewTape(r)
			scratch := []float64{0}
			scaled := func(x *strategy.Node, factor float64) *strategy.Node {
				return tape.Record(x.Value(), func(context.Context, tensor.Tensor) ([]tensor.Tensor, error) {
					scratch[0] = factor
					return []tensor.Tensor{tensor.Vector(scratch...)}, nil
				}, x)
			}
			x := tape.Watch(tensor.Vector(0.0))
			target := tape.Record(x.Value(), func(_ context.Context, dy tensor.Tensor) ([]tensor.Tensor, error) {
				return []tensor.Tensor{dy, dy}, nil
			}, scaled(x, 2), scaled(x, 5))
			same("gradient", must(tape.Gradient(ctx, target, x))[0], tensor.Vector(7.0))
		}))
	}))
}

func TestStrategyGradientsThatOverlapAreAnError(t *testing.T) {
	rondotest.Run(t, 3, program(func(ctx context.Context, s *strategy.Strategy) {
		var variables []*strategy.Variable[int32]
		for _, name := range []string{"a", "b", "c"} {
			variables = append(variables, must(strategy.NewVariable[int32](ctx, s, name, []int{4}, nil)))
		}
		add := func(bucketBytes int, offsets ...int) error {
			return errOf(strategy.Run(ctx, s, func(ctx context.Context, r *strategy.Replica) (bool, error) {
				memory := make([]int32, 20)
				g := strategy.NewGradients[int32](r, rondo.Sum)
				g.BucketBytes = bucketBytes
				for i, v := range variables {
					g.Add(ctx, v, memory[offsets[i]:][:4])
				}
				return true, g.Wait(ctx)
			}))
		}
		for _, bucketBytes := range []int{1, 1 << 20} {
			for _, last := range []int{5, 8, 11} {
				fails(add(bucketBytes, 8, 0, last), `"a" and "c" overlap`)
			}
			noError(add(bucketBytes, 8, 0, 4))
		}
	}), patience)
}

func TestStrategyGradientsOfTwoSetsOrReplicasCannotShareMemory(t *testing.T) {
	rondotest.Run(t, 1, program(func(ctx context.Context, s *strategy.Strategy) {
		v := must(strategy.NewVariable[int32](ctx, s, "v", []int{4}, nil))
		memory := [][]int32{make([]int32, 4), make([]int32, 4)}
		add := func(sets int, of func(*strategy.Replica) int) error {
			return errOf(strategy.Run(ctx, s, func(ctx context.Context, r *strategy.Replica) (_ bool, err error) {
				var all []*strategy.Gradients[int32]
				for range sets {
					all = append(all, strategy.NewGradients[int32](r, rondo.Sum))
					all[len(all)-1].Add(ctx, v, memory[of(r)])
				}
				for _, g := range all {
					err = cmp.Or(err, g.Wait(ctx))
				}
				return true, err
			}))
		}
		fails(add(2, (*strategy.Replica).Local), `"v" and "v" overlap`)
		fails(add(1, func(*strategy.Replica) int { return 0 }), `"v" and "v" overlap`)
		// A set that is never waited for holds its memory only until its function returns.
		noError(each(ctx, s, func(r *strategy.Replica) {
			strategy.NewGradients[int32](r, rondo.Sum).Add(ctx, v, memory[r.Local()])
		}))
		noError(add(1, (*strategy.Replica).Local))
	}), patience, rondo.WithReplicas(2))
}

// The arithmetic works in pieces, which must line up.
func TestStrategyArithmeticOnLongTensors(t *testing.T) {
	const length = 600_001
	rondotest.Run(t, 1, program(func(ctx context.Context, s *strategy.Strategy) {
		rows := make([]tensor.Float16, 2*length)
		mean := make([]tensor.Float16, length)
		twice := make([]tensor.Float16, length)
		for i := range length {
			mean[i] = tensor.ToFloat16(float32(i % 251))
			twice[i] = tensor.ToFloat16(float32(i % 251 * 2))
		}
		copy(rows[length:], twice)
		values := []tensor.Tensor{must(tensor.New(rows, 2, length))}
		same("mean", must(s.ReduceAxis(ctx, rondo.Mean, values, 0)), tensor.Vector(mean...))
		noError(each(ctx, s, func(r *strategy.Replica) {
			tape := strategy.NewTape(r)
			x := tape.Watch(tensor.Vector(mean...))
			target := tape.Record(x.Value(), func(context.Context, tensor.Tensor) ([]tensor.Tensor, error) {
				return []tensor.Tensor{x.Value(), x.Value()}, nil
			}, x, x)
			same("sum", must(tape.Gradient(ctx, target, x))[0], tensor.Vector(twice...))
		}))
	}))
}
