package strategy_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/rondotest"
	"github.com/rondo-go/rondo/strategy"
	"github.com/rondo-go/rondo/tensor"
)

func valueCases() []tableCase {
	return []tableCase{
		{"VariableInitialization", checkInitialization},
		{"VariableKinds", checkKinds},
		{"MinimizeLoss", checkMinimize},
		{"GradientBuckets", checkBuckets},
		{"ReduceAndGather", checkReduce},
		{"ReduceAxisKeepsPrecision", checkAxisTypes},
		{"AllReduceOfAPairAndItsGradient", checkPair},
		{"TapeThroughGather", checkGatherGradient},
	}
}

func checkInitialization(ctx context.Context, s *strategy.Strategy, _ place) {
	random := func(r int, data []float64) {
		source := rand.New(rand.NewPCG(uint64(r), 0))
		for i := range data {
			data[i] = float64(source.IntN(1 << 20))
		}
	}
	v := must(strategy.NewVariable(ctx, s, "random", []int{2, 3}, func(r *strategy.Replica, data []float64) { random(r.Rank(), data) }))
	first := make([]float64, 6)
	random(0, first)
	copies := valuesOf(ctx, s, func(r *strategy.Replica) tensor.Tensor {
		expect("copy", v.On(r), first)
		return must(tensor.New(v.On(r), v.Shape()...))
	})
	same("mean", must(s.Reduce(ctx, rondo.Mean, copies)), must(tensor.New(must(v.Read(ctx)), 2, 3)))
}

func checkKinds(ctx context.Context, s *strategy.Strategy, p place) {
	scalar := func(name string, opts ...strategy.VariableOption) (*strategy.Variable[float32], error) {
		return strategy.NewVariable[float32](ctx, s, name, nil, nil, opts...)
	}
	expect("mirrored trains", must(scalar("mirrored")).Trainable(), true)
	expect("frozen trains", must(scalar("frozen", strategy.Trainable(false))).Trainable(), false)
	expect("asked trains", must(scalar("asked", strategy.Trainable(true), strategy.SyncOnRead(rondo.Sum))).Trainable(), true)
	n := float32(p.size())
	ops := []rondo.Op{rondo.Sum, rondo.Mean, rondo.Min, rondo.Max}
	for i, want := range []float32{n * (n + 1) / 2, (n + 1) / 2, 1, n} {
		v := must(scalar(ops[i].String(), strategy.SyncOnRead(ops[i])))
		expect("sync-on-read trains", v.Trainable(), false)
		noError(each(ctx, s, func(r *strategy.Replica) {
			v.On(r)[0] = float32(r.Rank() + 1)
			g := strategy.NewGradients[float32](r, rondo.Sum)
			g.Add(ctx, v, []float32{1})
			fails(g.Wait(ctx), "not trainable")
		}))
		expect(v.Name(), must(v.Read(ctx)), []float32{want})
	}
	fails(errOf(scalar("mirrored")), "already")
	fails(errOf(scalar("__metadata__")), "cannot name")
	fails(errOf(scalar("product", strategy.SyncOnRead(rondo.Prod))), "cannot be read")
	fails(errOf(strategy.NewVariable[int8](ctx, s, "giant", []int{1 << 20, 1 << 20}, nil)), tensor.ErrTooLarge.Error())
}

func checkMinimize(ctx context.Context, s *strategy.Strategy, p place) {
	w := must(strategy.NewVariable(ctx, s, "w", nil, func(r *strategy.Replica, w []float64) { w[0] = float64(5 + r.Rank()) }))
	miss := 4.0
	for range 10 {
		copies := valuesOf(ctx, s, func(r *strategy.Replica) tensor.Tensor {
			gradient, g := []float64{2 * (w.On(r)[0] - 1)}, strategy.NewGradients[float64](r, rondo.Sum)
			g.Add(ctx, w, gradient)
			noError(g.Wait(ctx))
			w.On(r)[0] -= 0.05 * gradient[0]
			return tensor.Scalar(w.On(r)[0])
		})
		same("all agree", must(s.Reduce(ctx, rondo.Min, copies)), must(s.Reduce(ctx, rondo.Max, copies)))
		now := math.Abs(must(w.Read(ctx))[0] - 1)
		expect("|w-1| falls by its factor", now < miss && math.Abs(now-miss*(1-0.1*float64(p.size()))) < 1e-12, true)
		miss = now
	}
}

func checkBuckets(ctx context.Context, s *strategy.Strategy, p place) {
	var layers []*strategy.Variable[float32]
	for i, length := range []int{3, 3, 0, 5000, 1, 1} {
		layers = append(layers, must(strategy.NewVariable[float32](ctx, s, "layer"+string(rune('a'+i)), []int{length}, nil)))
	}
	exchange := func(r *strategy.Replica, layers []*strategy.Variable[float32]) error {
		g := strategy.NewGradients[float32](r, rondo.Sum)
		g.BucketBytes = 16
		gradients := make([][]float32, len(layers))
		for i, v := range layers {
			gradients[i] = slices.Repeat([]float32{float32(i)}, v.Shape()[0])
			g.Add(ctx, v, gradients[i])
		}
		if err := g.Wait(ctx); err != nil {
			return err
		}
		for i, v := range layers {
			expect(v.Name(), gradients[i], slices.Repeat([]float32{float32(i * p.size())}, v.Shape()[0]))
		}
		return nil
	}
	noError(each(ctx, s, func(r *strategy.Replica) {
		noError(exchange(r, layers))
		swapped := slices.Clone(layers)
		if r.Rank() == 1 {
			swapped[0], swapped[1] = swapped[1], swapped[0]
		}
		expect("another order is a mismatch", errors.Is(exchange(r, swapped), rondo.ErrMismatch), p.size() > 1)
	}))
	// One replica fails with a bucket under way, and the others send more.
	fails(each(ctx, s, func(r *strategy.Replica) {
		g := strategy.NewGradients[float32](r, rondo.Sum)
		g.BucketBytes = 1
		for range 20 {
			g.Add(ctx, layers[0], make([]float32, 3))
			if r.Rank() == 0 {
				panic(errDeliberate)
			}
		}
		noError(g.Wait(ctx))
	}), errDeliberate.Error())
	noError(each(ctx, s, func(r *strategy.Replica) { noError(exchange(r, layers)) }))
}

// Replica 0 calls Wait only once replica 1 has the result, so the bucket must
// have travelled while replica 0 was busy.
func TestStrategyBucketsOverlapWithComputation(t *testing.T) {
	var finished sync.WaitGroup
	finished.Add(1)
	rondotest.Run(t, 2, program(func(ctx context.Context, s *strategy.Strategy) {
		v := must(strategy.NewVariable[float32](ctx, s, "v", []int{1 << 20}, nil))
		noError(each(ctx, s, func(r *strategy.Replica) {
			gradient, g := slices.Repeat([]float32{1}, 1<<20), strategy.NewGradients[float32](r, rondo.Sum)
			g.Add(ctx, v, gradient)
			if r.Rank() == 0 {
				finished.Wait()
			} else {
				defer finished.Done()
			}
			noError(g.Wait(ctx))
			expect("sum", gradient[len(gradient)-1], 2)
		}))
	}), patience)
}

func checkReduce(ctx context.Context, s *strategy.Strategy, p place) {
	n := p.size()
	ids := valuesOf(ctx, s, func(r *strategy.Replica) tensor.Tensor { return tensor.Scalar(r.Rank()) })
	same("sum of IDs", must(s.Reduce(ctx, rondo.Sum, ids)), tensor.Scalar(n*(n-1)/2))

	// Replica r has a [2,r] matrix, with r above and 1 below.
	uneven := valuesOf(ctx, s, func(r *strategy.Replica) tensor.Tensor {
		rows := append(slices.Repeat([]float64{float64(r.Rank())}, r.Rank()), slices.Repeat([]float64{1}, r.Rank())...)
		return must(tensor.New(rows, 2, r.Rank()))
	})
	var above []float64
	squares := 0.0
	for r := range n {
		above, squares = append(above, slices.Repeat([]float64{float64(r)}, r)...), squares+float64(r*r)
	}
	columns := len(above)
	same("gather", must(s.Gather(ctx, uneven, 1)), must(tensor.New(append(above, slices.Repeat([]float64{1}, columns)...), 2, columns)))
	same("sum along an axis", must(s.ReduceAxis(ctx, rondo.Sum, uneven, 1)), tensor.Vector(squares, float64(columns)))
	if n > 1 {
		same("mean along an axis", must(s.ReduceAxis(ctx, rondo.Mean, uneven, 1)), tensor.Vector(squares/float64(columns), 1))
	}
	fails(errOf(s.ReduceAxis(ctx, rondo.Sum, uneven, 2)), "no axis 2")
	fails(errOf(s.Gather(ctx, ids, 0)), "no axis 0")
}

func checkAxisTypes(ctx context.Context, s *strategy.Strategy, p place) {
	all := func(t tensor.Tensor) []tensor.Tensor { return slices.Repeat([]tensor.Tensor{t}, p.replicas) }
	big := tensor.ToFloat16(40000)
	same("float16 mean", must(s.ReduceAxis(ctx, rondo.Mean, all(tensor.Vector(big, big)), 0)), tensor.Scalar(big))
	cube, n := all(must(tensor.New([]int{1, 2, 3, 4, 5, 6, 7, 8}, 2, 2, 2))), p.size()
	same("middle axis", must(s.ReduceAxis(ctx, rondo.Sum, cube, 1)), must(tensor.New([]int{4 * n, 6 * n, 12 * n, 14 * n}, 2, 2)))
	fails(errOf(s.ReduceAxis(ctx, rondo.Mean, cube, 1)), "a mean floats")
}

// scaleBy records y = x·c, element by element.
func scaleBy(tape *strategy.Tape, x *strategy.Node, c ...float64) *strategy.Node {
	times := func(t tensor.Tensor) tensor.Tensor {
		product := must(t.Clone().Dense())
		for i, values := 0, must(tensor.Values[float64](product)); i < len(values); i++ {
			values[i] *= c[i]
		}
		return product
	}
	return tape.Record(times(x.Value()), func(_ context.Context, dy tensor.Tensor) ([]tensor.Tensor, error) {
		return []tensor.Tensor{times(dy)}, nil
	}, x)
}

func checkGatherGradient(ctx context.Context, s *strategy.Strategy, p place) {
	noError(each(ctx, s, func(r *strategy.Replica) {
		tape := strategy.NewTape(r)
		x, unused := tape.Watch(tensor.Vector(1.0, 1.0)), tape.Watch(tensor.Scalar(float32(1)))
		all := must(tape.AllGather(ctx, x, 0))
		var weights []float64
		for i := range 2 * p.size() {
			weights = append(weights, float64(i))
		}
		// The target depends on the gathered value by two paths.
		target := tape.Record(all.Value(), func(_ context.Context, dy tensor.Tensor) ([]tensor.Tensor, error) {
			return []tensor.Tensor{dy, dy}, nil
		}, scaleBy(tape, all, weights...), all)
		gradients, n, i := must(tape.Gradient(ctx, target, x, unused)), float64(p.size()), float64(2*r.Rank())
		same("gradient", gradients[0], tensor.Vector(n*(i+1), n*(i+2)))
		same("gradient of what is unused", gradients[1], tensor.Scalar(float32(0)))
		fails(errOf(strategy.NewTape(r).Gradient(ctx, target, x)), "another tape")
	}))
}

// These rows are about one or two replicas, in one worker and in several.
func checkPair(ctx context.Context, s *strategy.Strategy, p place) {
	if p.size() > 2 {
		return
	}
	inputs := [][]tensor.Tensor{{tensor.Scalar(1.0), tensor.Vector(39.0, 2)}, {tensor.Scalar(3.0), tensor.Vector(3.0, 41)}}
	results := [][]tensor.Tensor{{tensor.Scalar(4.0), tensor.Vector(42.0, 43)}, {tensor.Scalar(2.0), tensor.Vector(21, 21.5)}}
	gradients := []float64{4, 2}
	if p.size() == 1 {
		results, gradients = [][]tensor.Tensor{inputs[0], inputs[0]}, []float64{1, 1}
	}
	noError(each(ctx, s, func(r *strategy.Replica) {
		for i, op := range []rondo.Op{rondo.Sum, rondo.Mean} {
			for j, got := range must(r.AllReduce(ctx, op, inputs[r.Rank()]...)) {
				same(op.String(), got, results[i][j])
			}
			c, want := []float64{1, 3}[r.Rank()], tensor.Scalar(gradients[i])
			same("backward rule", must(r.AllReduceBackward(ctx, op, tensor.Scalar(c))), want)
			tape := strategy.NewTape(r)
			x := tape.Watch(tensor.Scalar(42.0))
			y := scaleBy(tape, must(tape.AllReduce(ctx, op, x)), c)
			same("tape", must(tape.Gradient(ctx, y, x))[0], want)
		}
		fails(errOf(r.AllReduceBackward(ctx, rondo.Max, tensor.Scalar(1.0))), "no backward rule")
	}))
}
