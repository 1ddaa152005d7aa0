package rondo

import (
	"context"

	"github.com/rondo-go/rondo/actors"
	"github.com/rondo-go/rondo/internal/bulk"
	"github.com/rondo-go/rondo/internal/kernel"
	"github.com/rondo-go/rondo/reducers"
	"github.com/rondo-go/rondo/tensor"
	"github.com/rondo-go/rondo/topology"
)

var (
	scanKind          = newKind("Scan", topology.Scan, false)
	exclusiveScanKind = newKind("ExclusiveScan", topology.ExclusiveScan, false)
)

// Scan gives each member the combination of its own src and those of all lower
// ranks. Its buffers are as for [AllReduce]. After a death it runs over the
// members that remain.
func Scan[T Element](ctx context.Context, g *Group, dst, src []T, op Op, opts ...CallOption) (Result, error) {
	return scan(ctx, g, scanKind, dst, src, op, opts).run()
}

// StartScan is [Scan] in the background.
func StartScan[T Element](ctx context.Context, g *Group, dst, src []T, op Op, opts ...CallOption) *Handle {
	return scan(ctx, g, scanKind, dst, src, op, opts).start()
}

// ExclusiveScan is [Scan] without the member's own src. The first member gets
// zeros, whatever the op.
func ExclusiveScan[T Element](ctx context.Context, g *Group, dst, src []T, op Op, opts ...CallOption) (Result, error) {
	return scan(ctx, g, exclusiveScanKind, dst, src, op, opts).run()
}

// StartExclusiveScan is [ExclusiveScan] in the background.
func StartExclusiveScan[T Element](ctx context.Context, g *Group, dst, src []T, op Op, opts ...CallOption) *Handle {
	return scan(ctx, g, exclusiveScanKind, dst, src, op, opts).start()
}

func scan[T Element](ctx context.Context, g *Group, k *kind, dst, src []T, op Op, opts []CallOption) *call {
	c := newCall(ctx, g, k, opts)
	c.setInput(tensor.DTypeOf[T](), kernel.Bytes(src), op)
	c.setOutput(kernel.Bytes(dst))
	c.plan = planScan
	if k == exclusiveScanKind {
		c.succeeded = func(among *view) {
			if among.Rank == 0 {
				bulk.Clear(dst)
			}
		}
	}
	return c
}

func planScan(c *call, _ int, team *actors.Team, plan *reducers.Plan) error {
	terms := team.Rank
	if c.kind == scanKind {
		terms++
	}
	if c.mean {
		c.vectors[1].Divisor = terms
	}
	plan.Inputs = c.vectors[:1]
	if terms > 0 {
		plan.Outputs = c.vectors[1:]
	}
	return team.Route(plan, c.spec(team), c.vectors[0].Size())
}
