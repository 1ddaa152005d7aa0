package rondo

import (
	"context"

	"github.com/rondo-go/rondo/internal/collective"
)

// AllReduce combines every member's src, element by element, and gives all of
// them the result in dst. The two have the same length on every member. dst may
// be src, at the cost of a copy from which to redo the call; a partial overlap
// is an error.
func AllReduce[T Element](ctx context.Context, g *Group, dst, src []T, op Op, opts ...CallOption) (Result, error) {
	var req collective.Request
	fill(&req, collective.AllReduce, dst, src, op, 0)
	return g.run(ctx, &req, opts)
}

// StartAllReduce is [AllReduce] in the background.
func StartAllReduce[T Element](ctx context.Context, g *Group, dst, src []T, op Op, opts ...CallOption) *Handle {
	var req collective.Request
	fill(&req, collective.AllReduce, dst, src, op, 0)
	return g.start(ctx, &req, opts)
}

// AllReduceFused all-reduces each of several buffers in place, as one call with
// one outcome. That is much faster than a call for each if they are small. The
// list has the same lengths, in the same order, on every member.
func AllReduceFused[T Element](ctx context.Context, g *Group, bufs [][]T, op Op, opts ...CallOption) (Result, error) {
	req := fusedRequest(bufs, op)
	return g.run(ctx, &req, opts)
}

// StartAllReduceFused is [AllReduceFused] in the background.
func StartAllReduceFused[T Element](ctx context.Context, g *Group, bufs [][]T, op Op, opts ...CallOption) *Handle {
	req := fusedRequest(bufs, op)
	return g.start(ctx, &req, opts)
}

func fusedRequest[T Element](bufs [][]T, op Op) collective.Request {
	var req collective.Request
	fill[T](&req, collective.AllReduceFused, nil, nil, op, 0)
	req.Parts = bytesOfEach(bufs)
	return req
}

// Reduce is [AllReduce] with a result for the root only. Other members' dst is
// ignored, and may be nil. If the root is lost it fails with [ErrRootLost].
func Reduce[T Element](ctx context.Context, g *Group, dst, src []T, op Op, root int, opts ...CallOption) (Result, error) {
	var req collective.Request
	fill(&req, collective.Reduce, dst, src, op, root)
	return g.run(ctx, &req, opts)
}

// StartReduce is [Reduce] in the background.
func StartReduce[T Element](ctx context.Context, g *Group, dst, src []T, op Op, root int, opts ...CallOption) *Handle {
	var req collective.Request
	fill(&req, collective.Reduce, dst, src, op, root)
	return g.start(ctx, &req, opts)
}
