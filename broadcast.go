package rondo

import (
	"context"

	"github.com/rondo-go/rondo/internal/collective"
)

// Broadcast copies the root's buf to every other member's, which has the same
// length. If the root is lost it fails with [ErrRootLost], and like any error
// that leaves every buf as it was.
func Broadcast[T Element](ctx context.Context, g *Group, buf []T, root int, opts ...CallOption) (Result, error) {
	var req collective.Request
	fill(&req, collective.Broadcast, buf, nil, Op{}, root)
	return g.run(ctx, &req, opts)
}

// StartBroadcast is [Broadcast] in the background.
func StartBroadcast[T Element](ctx context.Context, g *Group, buf []T, root int, opts ...CallOption) *Handle {
	var req collective.Request
	fill(&req, collective.Broadcast, buf, nil, Op{}, root)
	return g.start(ctx, &req, opts)
}

// Barrier returns once every member has called it, or is gone.
func Barrier(ctx context.Context, g *Group, opts ...CallOption) (Result, error) {
	var req collective.Request
	fill[byte](&req, collective.Barrier, nil, nil, Op{}, 0)
	return g.run(ctx, &req, opts)
}

// StartBarrier is [Barrier] in the background.
func StartBarrier(ctx context.Context, g *Group, opts ...CallOption) *Handle {
	var req collective.Request
	fill[byte](&req, collective.Barrier, nil, nil, Op{}, 0)
	return g.start(ctx, &req, opts)
}
