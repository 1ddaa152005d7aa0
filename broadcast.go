package rondo

import (
	"context"

	"github.com/rondo-go/rondo/actors"
	"github.com/rondo-go/rondo/internal/kernel"
	"github.com/rondo-go/rondo/internal/vector"
	"github.com/rondo-go/rondo/reducers"
	"github.com/rondo-go/rondo/tensor"
	"github.com/rondo-go/rondo/topology"
)

var (
	broadcastKind = newKind("Broadcast", topology.Broadcast, false)
	barrierKind   = newKind("Barrier", topology.Barrier, false)
)

// Broadcast copies the root's buf to every other member's, which has the same
// length. If the root is lost it fails with [ErrRootLost], and like any error
// that leaves every buf as it was.
func Broadcast[T Element](ctx context.Context, g *Group, buf []T, root int, opts ...CallOption) (Result, error) {
	return broadcast(ctx, g, broadcastKind, buf, root, opts).run()
}

// StartBroadcast is [Broadcast] in the background.
func StartBroadcast[T Element](ctx context.Context, g *Group, buf []T, root int, opts ...CallOption) *Handle {
	return broadcast(ctx, g, broadcastKind, buf, root, opts).start()
}

func broadcast[T Element](ctx context.Context, g *Group, k *kind, buf []T, root int, opts []CallOption) *call {
	c := newCall(ctx, g, k, opts)
	c.dtype, c.count, c.plan = tensor.DTypeOf[T](), len(buf), planBroadcast
	c.setRoot(root)
	receives := c.ok() && !c.isRoot()
	c.vectors[0] = vector.Vector{Data: kernel.Bytes(buf), Saves: receives}
	if receives {
		c.written = kernel.Bytes(buf)
	} else {
		c.read = kernel.Bytes(buf)
	}
	return c
}

func planBroadcast(c *call, _ int, team *actors.Team, plan *reducers.Plan) error {
	if c.isRoot() {
		plan.Inputs = c.vectors[:1]
	} else {
		plan.Outputs = c.vectors[:1]
	}
	return team.Route(plan, c.spec(team), c.vectors[0].Size())
}

// Barrier returns once every member has called it, or is gone.
func Barrier(ctx context.Context, g *Group, opts ...CallOption) (Result, error) {
	return barrier(ctx, g, barrierKind, opts).runAndRecycle()
}

// StartBarrier is [Barrier] in the background.
func StartBarrier(ctx context.Context, g *Group, opts ...CallOption) *Handle {
	return barrier(ctx, g, barrierKind, opts).start()
}

func barrier(ctx context.Context, g *Group, k *kind, opts []CallOption) *call {
	c := newCall(ctx, g, k, opts)
	c.plan, c.Record.Small = planReduction, true
	return c
}
