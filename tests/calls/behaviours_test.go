package calls_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/tests/internal/check"
	"github.com/rondo-go/rondo/tests/internal/jobs"
	"github.com/rondo-go/rondo/tests/internal/reference"
)

func TestCallsBehaveAsOtherAllReducesDo(t *testing.T) {
	for _, n := range []int{1, 2, 5} {
		t.Run(fmt.Sprint(n, " replicas in one worker"), func(t *testing.T) { jobs.Run(t, 1, behaviours, rondo.WithReplicas(n)) })
		t.Run(fmt.Sprint(n, " workers"), func(t *testing.T) { jobs.Run(t, n, behaviours) })
	}
}

// behaviours also runs across processes, on every transport.
func behaviours(ctx context.Context, g *rondo.Group) error {
	return errors.Join(threeInFlight(ctx, g), threeChained(ctx, g), twoShapes(ctx, g), opsByName(ctx, g), groupOfRanks(ctx, g))
}

const shape = 3 * 1 * 3 * 3

func filled(g *rondo.Group, length int) []float32 {
	return slices.Repeat([]float32{0.01 * float32(g.Rank()+1)}, length)
}

// nearSum checks x against factor times the sum of all that filled gives.
func nearSum(g *rondo.Group, x []float32, factor int) error {
	want := 0.01 * float64(factor*g.Size()*(g.Size()+1)/2)
	for i, got := range x {
		if !(math.Abs(float64(got)-want) <= 1e-5) {
			return fmt.Errorf("element %d of %d is %v, want %v", i, len(x), got, want)
		}
	}
	return nil
}

func threeInFlight(ctx context.Context, g *rondo.Group) (err error) {
	x := filled(g, shape)
	var sums [3][shape]float32
	var handles [3]*rondo.Handle
	for i := range handles {
		handles[i] = rondo.StartAllReduce(ctx, g, sums[i][:], x, rondo.Sum)
	}
	for i, h := range handles {
		err = errors.Join(err, check.Err(h.Wait()), nearSum(g, sums[i][:], 1))
	}
	return err
}

func threeChained(ctx context.Context, g *rondo.Group) (err error) {
	x, n := filled(g, shape), g.Size()
	for _, factor := range []int{1, n, n * n} {
		err = errors.Join(err, check.Err(rondo.AllReduce(ctx, g, x, x, rondo.Sum)), nearSum(g, x, factor))
	}
	return err
}

func twoShapes(ctx context.Context, g *rondo.Group) (err error) {
	for _, length := range []int{shape, 3 * 4 * 6 * 3} {
		sum := make([]float32, length)
		err = errors.Join(err, check.Err(rondo.AllReduce(ctx, g, sum, filled(g, length), rondo.Sum)), nearSum(g, sum, 1))
	}
	return err
}

func opsByName(ctx context.Context, g *rondo.Group) error {
	n, factorial := g.Size(), 1
	for i := range n {
		factorial *= i + 1
	}
	for _, c := range []struct {
		name string
		want int
	}{{"sum", n * (n + 1) / 2}, {"prod", factorial}, {"max", n}, {"min", 1}, {" SUM\r\n", n * (n + 1) / 2}, {"Product", factorial}} {
		op, err := rondo.ParseOp(c.name)
		x := []int{g.Rank() + 1}
		if err := errors.Join(err, check.Err(rondo.AllReduce(ctx, g, x, x, op)), check.Equal(x, []int{c.want})); err != nil {
			return fmt.Errorf("op %q: %w", c.name, err)
		}
	}
	_, err := rondo.ParseOp("median")
	return check.Failed(err, nil, `"median"`, "sum, prod, min, max")
}

// groupOfRanks makes the group of world ranks 0 and 4, where there are so many.
func groupOfRanks(ctx context.Context, g *rondo.Group) error {
	_, _, err := rondo.Subgroup(ctx, g, []int{0, 0})
	if err := check.Failed(err, nil, "rank 0 is listed twice"); err != nil || g.Size() < 5 {
		return err
	}
	sub, _, err := rondo.Subgroup(ctx, g, []int{0, 4})
	if err != nil || g.Rank()%4 != 0 {
		return errors.Join(err, check.Equal([]*rondo.Group{sub}, []*rondo.Group{nil}))
	}
	got := []int{sub.Rank(), g.Translate(4, sub), sub.Translate(1, g), g.Translate(2, sub), sub.Translate(2, g)}
	return errors.Join(check.Equal(got, []int{g.Rank() / 4, 1, 4, -1, -1}), reference.StillWorks(ctx, sub, 2), sub.Close())
}
