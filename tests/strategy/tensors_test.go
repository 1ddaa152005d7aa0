package strategy_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/rondotest"
	"github.com/rondo-go/rondo/tensor"
	"github.com/rondo-go/rondo/tests/internal/procs"
)

// These tests use no strategy. They are here for this package's checks.

func filled(value float32, shape ...int) tensor.Tensor {
	return must(must(tensor.Constant(value, shape...)).Dense())
}

func allNear(what string, got tensor.Tensor, want float64, shape ...int) {
	expect(what+"'s shape", got.Shape(), shape)
	for _, value := range must(tensor.Values[float32](got)) {
		if math.Abs(float64(value)-want) > 1e-5 {
			expect(what, float64(value), want)
		}
	}
}

func checkShapedAllReduces(ctx context.Context, world *rondo.Group) error {
	g := must(rondo.FindGroup(world, "world"))
	expect("the world", g.Members(), world.Members())
	n, own := float64(g.Size()), 0.01*float32(g.Rank()+1)
	sum := 0.01 * n * (n + 1) / 2
	for _, shape := range [][]int{{3, 1, 3, 3}, {3, 4, 6, 3}} {
		x := filled(own, shape...)
		var sums []tensor.Tensor
		var handles []*rondo.Handle
		for i := range 3 {
			sums = append(sums, filled(0, shape...))
			handles = append(handles, rondo.StartAllReduceTensor(ctx, g, sums[i], x, rondo.Sum))
		}
		for i, h := range handles {
			must(h.Wait())
			allNear("a sum in flight", sums[i], sum, shape...)
		}
		for i := range 3 {
			must(rondo.AllReduceTensor(ctx, g, x, x, rondo.Sum))
			allNear("a chained sum", x, sum*math.Pow(n, float64(i)), shape...)
		}
	}
	for _, c := range []struct {
		op   string
		want float64
	}{{"sum", n * (n + 1) / 2}, {"prod", math.Gamma(n + 1)}, {"max", n}, {"min", 1}} {
		got := filled(0, 2, 2)
		must(rondo.AllReduceTensor(ctx, g, got, must(tensor.Constant(float32(g.Rank()+1), 2, 2)), must(rondo.ParseOp(c.op))))
		allNear(c.op, got, c.want, 2, 2)
	}
	return nil
}

var shapedWorker = procs.Register("shaped", func([]string) error { return rondo.Run(context.Background(), checkShapedAllReduces, patience) })

func TestShapedAllReduceOutsideTheStrategy(t *testing.T) {
	rondotest.Run(t, 1, checkShapedAllReduces)
	rondotest.Run(t, 2, checkShapedAllReduces, rondo.WithReplicas(2), patience)
	procs.StartJob(t, 2, shapedWorker).Succeeds()
}

func TestShapedAllReduceOnAGroupFoundByName(t *testing.T) {
	rondotest.Run(t, 5, func(ctx context.Context, world *rondo.Group) error {
		ends := []rondo.ID{0, 4}
		if !slices.Contains(ends, world.ID()) {
			fails(errOf(rondo.FindGroup(world, "ends")), `no open group "ends"`, `"world"`)
			return nil
		}
		must(rondo.NewGroup(ctx, world, "ends", ends))
		g := must(rondo.FindGroup(world, "ends"))
		expect("ranks there and back", []int{world.Translate(4, g), g.Translate(1, world)}, []int{1, 4})
		x := filled(float32(world.Rank()+1), 2, 3)
		must(rondo.AllReduceTensor(ctx, g, x, x, rondo.Sum))
		allNear("the sum", x, 6, 2, 3)

		later := must(rondo.NewGroup(ctx, g, "ends", []rondo.ID{4, 0}))
		expect("the latest of a name", must(rondo.FindGroup(g, "ends")).Members(), later.Members())
		noError(later.Close())
		expect("the one that is still open", must(rondo.FindGroup(world, "ends")).Members(), ends)
		noError(g.Close())
		expect("a closed group is invalid", errors.Is(errOf(rondo.FindGroup(world, "ends")), rondo.ErrInvalid), true)
		fails(errOf(rondo.FindGroup(nil, "world")), "nil")
		return nil
	}, patience)
}

// Only rank 0 is at fault, and both must get the error.
func TestShapedAllReduceRefusesBadTensorsOnEveryMember(t *testing.T) {
	rondotest.Run(t, 2, func(ctx context.Context, g *rondo.Group) error {
		giant := must(tensor.Constant[float32](1, 1<<20, 1<<20))
		for _, c := range []struct {
			dst, src tensor.Tensor
			want     string
		}{
			{filled(0, 3, 2), filled(1, 3, 2), "shape [3 2]"},
			{filled(0, 3, 2), filled(1, 2, 3), "one type and shape"},
			{must(tensor.Zeros(tensor.TypeInt32, 2, 3)), filled(1, 2, 3), "one type and shape"},
			{giant, giant, "dst is a constant"},
			{tensor.Tensor{}, tensor.Tensor{}, "zero Tensor"},
		} {
			if g.Rank() > 0 {
				c.dst = filled(1, 2, 3)
				c.src = c.dst
			}
			fails(errOf(rondo.AllReduceTensor(ctx, g, c.dst, c.src, rondo.Sum)), c.want)
		}
		if _, err := rondo.AllReduceTensor(ctx, nil, filled(0), filled(0), rondo.Sum); !errors.Is(err, rondo.ErrInvalid) {
			return fmt.Errorf("on a nil group: %w", err)
		}
		return checkShapedAllReduces(ctx, g)
	}, patience)
}

func TestShapedAllReduceInPlaceOutlivesADeath(t *testing.T) {
	errs := rondotest.Start(t, 3, func(ctx context.Context, g *rondo.Group) error {
		if g.Rank() == 0 {
			cluster := rondotest.From(ctx)
			cluster.AtChunk(3, func() { cluster.Kill(0) })
		}
		for g.Size() == 3 {
			x := filled(1, 8, 64)
			result, err := rondo.AllReduceTensor(ctx, g, x, x, rondo.Sum)
			if err != nil {
				return err
			}
			allNear("the sum", x, float64(len(result.Contributors)), 8, 64)
		}
		return nil
	}, patience).Wait()
	if errs[0] == nil || errs[1] != nil || errs[2] != nil {
		t.Errorf("only worker 0 should fail: %v", errs)
	}
}
