package bench

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/tensor"
)

// A Sweep is a plan that may be repeated for every root, type or op.
type Sweep struct {
	Plan
	AllRoots, AllTypes, AllOps bool
}

// Run carries out the plans one after another, and gives each row to report.
func (s Sweep) Run(ctx context.Context, g *rondo.Group, report func(Row) error) error {
	c := collectives[slices.Index(Collectives(), s.Collective)]
	roots := []int{s.Root}
	switch {
	case !c.rooted:
		roots[0] = 0
	case s.AllRoots:
		roots = make([]int, g.Size())
		for rank := range roots {
			roots[rank] = rank
		}
	case s.Root >= g.Size():
		return fmt.Errorf("the root is rank %d, and the job has %d ranks: give -r a lower one", s.Root, g.Size())
	}
	for _, root := range roots {
		for _, plan := range s.plans(c) {
			plan.Root = root
			if err := plan.Run(ctx, g, report); err != nil {
				return err
			}
		}
	}
	return nil
}

// plans leaves out the pairs of a type and an op that do not exist, unless the user has named both.
func (s Sweep) plans(c collective) (plans []Plan) {
	types := []tensor.DType{s.Type}
	if s.AllTypes {
		types = slices.Sorted(maps.Keys(runners))
	}
	if c.name == "barrier" {
		types = types[:1]
	}
	ops := []rondo.Op{s.Op}
	if s.AllOps {
		ops = []rondo.Op{rondo.Sum, rondo.Prod, rondo.Min, rondo.Max, rondo.Mean, rondo.And, rondo.Or, rondo.Xor}
	}
	if !c.reduces {
		ops = ops[:1]
	}
	for _, dtype := range types {
		for _, op := range ops {
			if !c.reduces || !s.AllTypes && !s.AllOps || applies(op, dtype) {
				plan := s.Plan
				plan.Type = dtype
				plan.Op = op
				plans = append(plans, plan)
			}
		}
	}
	return plans
}

func applies(op rondo.Op, dtype tensor.DType) bool {
	floating := slices.Contains([]tensor.DType{tensor.TypeFloat16, tensor.TypeBFloat16, tensor.TypeFloat32, tensor.TypeFloat64}, dtype)
	switch op {
	case rondo.Mean:
		return floating
	case rondo.And, rondo.Or, rondo.Xor:
		return !floating
	}
	return true
}
