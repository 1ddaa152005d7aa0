package rondo

import (
	"context"
	"errors"
	"fmt"

	"github.com/rondo-go/rondo/actors"
	"github.com/rondo-go/rondo/internal/extent"
	"github.com/rondo-go/rondo/internal/kernel"
	"github.com/rondo-go/rondo/internal/vector"
	"github.com/rondo-go/rondo/reducers"
	"github.com/rondo-go/rondo/tensor"
	"github.com/rondo-go/rondo/topology"
)

// smallCall is the largest all-reduce whose result is kept, which spares it the
// round that closes other calls.
const smallCall = 16 << 10

var (
	allReduceKind = newKind("AllReduce", topology.AllReduce, false)
	fusedKind     = newKind("AllReduceFused", topology.AllReduce, false)
	reduceKind    = newKind("Reduce", topology.Reduce, false)
)

// AllReduce combines every member's src, element by element, and gives all of
// them the result in dst. The two have the same length on every member. dst may
// be src, at the cost of a copy from which to redo the call; a partial overlap
// is an error.
func AllReduce[T Element](ctx context.Context, g *Group, dst, src []T, op Op, opts ...CallOption) (Result, error) {
	return allReduce(ctx, g, dst, src, op, opts).runAndRecycle()
}

// StartAllReduce is [AllReduce] in the background.
func StartAllReduce[T Element](ctx context.Context, g *Group, dst, src []T, op Op, opts ...CallOption) *Handle {
	return allReduce(ctx, g, dst, src, op, opts).start()
}

func allReduce[T Element](ctx context.Context, g *Group, dst, src []T, op Op, opts []CallOption) *call {
	return newCall(ctx, g, allReduceKind, opts).allReduce(tensor.DTypeOf[T](), kernel.Bytes(dst), kernel.Bytes(src), op)
}

func (c *call) allReduce(t tensor.DType, dst, src []byte, op Op) *call {
	c.setInput(t, src, op)
	c.setOutput(dst)
	c.plan, c.Record.Small = planReduction, len(src) <= smallCall
	return c
}

// AllReduceFused all-reduces each of several buffers in place, as one call with
// one outcome. That is much faster than a call for each if they are small. The
// list has the same lengths, in the same order, on every member.
func AllReduceFused[T Element](ctx context.Context, g *Group, bufs [][]T, op Op, opts ...CallOption) (Result, error) {
	return allReduceFused(ctx, g, bufs, op, opts).run()
}

// StartAllReduceFused is [AllReduceFused] in the background.
func StartAllReduceFused[T Element](ctx context.Context, g *Group, bufs [][]T, op Op, opts ...CallOption) *Handle {
	return allReduceFused(ctx, g, bufs, op, opts).start()
}

func allReduceFused[T Element](ctx context.Context, g *Group, bufs [][]T, op Op, opts []CallOption) *call {
	c, fused, count := newCall(ctx, g, fusedKind, opts), &vector.Fused{}, 0
	for _, buf := range bufs {
		fused.Add(kernel.Bytes(buf))
		count, c.detailHash = count+len(buf), mix(c.detailHash, uint64(len(buf)))
	}
	c.detail = fmt.Sprintf("in %d buffers whose lengths hash to %04x", len(bufs), uint16(c.detailHash))
	c.setArithmetic(tensor.DTypeOf[T](), count, op)
	for _, buf := range bufs {
		c.checkPart(len(buf))
	}
	extents := extent.OfEach(bytesOfEach(bufs))
	c.more = func() extent.Use { return extent.Use{Writes: extents} }
	if extent.AnyOverlap(extents) {
		c.refuse(errors.New("two of the buffers overlap: list each once"))
	}
	c.vectors[0] = vector.Vector{Fused: fused, Stored: c.dtype, Wire: c.wire, Saves: true}
	c.vectors[1] = vector.Vector{Fused: fused, Stored: c.dtype, Wire: c.wire}
	c.plan, c.Record.Small = planReduction, count*c.dtype.Size() <= smallCall
	return c
}

// Reduce is [AllReduce] with a result for the root only. Other members' dst is
// ignored, and may be nil. If the root is lost it fails with [ErrRootLost].
func Reduce[T Element](ctx context.Context, g *Group, dst, src []T, op Op, root int, opts ...CallOption) (Result, error) {
	return reduce(ctx, g, dst, src, op, root, opts).run()
}

// StartReduce is [Reduce] in the background.
func StartReduce[T Element](ctx context.Context, g *Group, dst, src []T, op Op, root int, opts ...CallOption) *Handle {
	return reduce(ctx, g, dst, src, op, root, opts).start()
}

func reduce[T Element](ctx context.Context, g *Group, dst, src []T, op Op, root int, opts []CallOption) *call {
	c := newCall(ctx, g, reduceKind, opts)
	c.setRoot(root)
	c.setInput(tensor.DTypeOf[T](), kernel.Bytes(src), op)
	if c.ok() && c.isRoot() {
		c.setOutput(kernel.Bytes(dst))
	}
	c.plan = planReduction
	return c
}

func planReduction(c *call, _ int, team *actors.Team, plan *reducers.Plan) error {
	plan.Inputs, plan.Outputs = c.vectors[:1], c.vectors[1:]
	switch {
	case !c.mean:
	case c.compress != 0: // The sum might not fit the narrow type.
		c.vectors[0].Divisor = len(team.Members)
	default:
		c.vectors[1].Divisor = len(team.Members)
	}
	if c.root >= 0 && !c.isRoot() {
		plan.Outputs = nil
	}
	return team.Route(plan, c.spec(team), c.vectors[0].Size())
}
