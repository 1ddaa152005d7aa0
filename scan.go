package rondo

import (
	"context"

	"github.com/rondo-go/rondo/internal/collective"
)

// Scan gives each member the combination of its own src and those of all lower
// ranks. Its buffers are as for [AllReduce]. After a death it runs over the
// members that remain.
func Scan[T Element](ctx context.Context, g *Group, dst, src []T, op Op, opts ...CallOption) (Result, error) {
	var req collective.Request
	fill(&req, collective.Scan, dst, src, op, 0)
	return g.run(ctx, &req, opts)
}

// StartScan is [Scan] in the background.
func StartScan[T Element](ctx context.Context, g *Group, dst, src []T, op Op, opts ...CallOption) *Handle {
	var req collective.Request
	fill(&req, collective.Scan, dst, src, op, 0)
	return g.start(ctx, &req, opts)
}

// ExclusiveScan is [Scan] without the member's own src. The first member gets
// zeros, whatever the op.
func ExclusiveScan[T Element](ctx context.Context, g *Group, dst, src []T, op Op, opts ...CallOption) (Result, error) {
	var req collective.Request
	fill(&req, collective.ExclusiveScan, dst, src, op, 0)
	return g.run(ctx, &req, opts)
}

// StartExclusiveScan is [ExclusiveScan] in the background.
func StartExclusiveScan[T Element](ctx context.Context, g *Group, dst, src []T, op Op, opts ...CallOption) *Handle {
	var req collective.Request
	fill(&req, collective.ExclusiveScan, dst, src, op, 0)
	return g.start(ctx, &req, opts)
}
