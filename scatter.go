package rondo

import (
	"context"

	"github.com/rondo-go/rondo/internal/collective"
)

// Scatter cuts the root's src into one piece for each rank, in rank order, and
// gives each member its piece in dst. A piece is as long as that member's dst,
// so lengths may differ by rank, and must add up to that of src. Other members'
// src is ignored. The root's dst may be its own piece of src.
//
// The pieces belong to ranks, so if any member is gone it fails with
// [ErrResized], or [ErrRootLost] for the root.
func Scatter[T Element](ctx context.Context, g *Group, dst, src []T, root int, opts ...CallOption) (Result, error) {
	var req collective.Request
	fill(&req, collective.Scatter, dst, src, Op{}, root)
	return g.run(ctx, &req, opts)
}

// StartScatter is [Scatter] in the background.
func StartScatter[T Element](ctx context.Context, g *Group, dst, src []T, root int, opts ...CallOption) *Handle {
	var req collective.Request
	fill(&req, collective.Scatter, dst, src, Op{}, root)
	return g.start(ctx, &req, opts)
}

// ReduceScatter combines every member's src as [AllReduce] does, and gives each
// member one piece of the result, cut as in [Scatter]. dst may be the member's
// own piece of src.
//
// The pieces belong to ranks, so if any member is gone it fails with [ErrResized].
func ReduceScatter[T Element](ctx context.Context, g *Group, dst, src []T, op Op, opts ...CallOption) (Result, error) {
	var req collective.Request
	fill(&req, collective.ReduceScatter, dst, src, op, 0)
	return g.run(ctx, &req, opts)
}

// StartReduceScatter is [ReduceScatter] in the background.
func StartReduceScatter[T Element](ctx context.Context, g *Group, dst, src []T, op Op, opts ...CallOption) *Handle {
	var req collective.Request
	fill(&req, collective.ReduceScatter, dst, src, op, 0)
	return g.start(ctx, &req, opts)
}
