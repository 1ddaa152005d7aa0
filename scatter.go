package rondo

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rondo-go/rondo/actors"
	"github.com/rondo-go/rondo/internal/kernel"
	"github.com/rondo-go/rondo/internal/vector"
	"github.com/rondo-go/rondo/reducers"
	"github.com/rondo-go/rondo/tensor"
	"github.com/rondo-go/rondo/topology"
)

var (
	scatterKind       = newKind("Scatter", topology.Scatter, true)
	reduceScatterKind = newKind("ReduceScatter", topology.ReduceScatter, true)
)

// Scatter cuts the root's src into one piece for each rank, in rank order, and
// gives each member its piece in dst. A piece is as long as that member's dst,
// so lengths may differ by rank, and must add up to that of src. Other members'
// src is ignored. The root's dst may be its own piece of src.
//
// The pieces belong to ranks, so if any member is gone it fails with
// [ErrResized], or [ErrRootLost] for the root.
func Scatter[T Element](ctx context.Context, g *Group, dst, src []T, root int, opts ...CallOption) (Result, error) {
	return scatter(ctx, g, dst, src, root, opts).run()
}

// StartScatter is [Scatter] in the background.
func StartScatter[T Element](ctx context.Context, g *Group, dst, src []T, root int, opts ...CallOption) *Handle {
	return scatter(ctx, g, dst, src, root, opts).start()
}

func scatter[T Element](ctx context.Context, g *Group, dst, src []T, root int, opts []CallOption) *call {
	c := newCall(ctx, g, scatterKind, opts)
	c.dtype, c.wire = tensor.DTypeOf[T](), tensor.DTypeOf[T]()
	c.setRoot(root)
	return c.cutByRank(kernel.Bytes(dst), kernel.Bytes(src))
}

// ReduceScatter combines every member's src as [AllReduce] does, and gives each
// member one piece of the result, cut as in [Scatter]. dst may be the member's
// own piece of src.
//
// The pieces belong to ranks, so if any member is gone it fails with [ErrResized].
func ReduceScatter[T Element](ctx context.Context, g *Group, dst, src []T, op Op, opts ...CallOption) (Result, error) {
	return reduceScatter(ctx, g, dst, src, op, opts).run()
}

// StartReduceScatter is [ReduceScatter] in the background.
func StartReduceScatter[T Element](ctx context.Context, g *Group, dst, src []T, op Op, opts ...CallOption) *Handle {
	return reduceScatter(ctx, g, dst, src, op, opts).start()
}

func reduceScatter[T Element](ctx context.Context, g *Group, dst, src []T, op Op, opts []CallOption) *call {
	c := newCall(ctx, g, reduceScatterKind, opts)
	c.setArithmetic(tensor.DTypeOf[T](), len(src), op)
	c.checkPart(len(dst))
	return c.cutByRank(kernel.Bytes(dst), kernel.Bytes(src))
}

// cutByRank sets up a call that learns the length of every member's dst, and
// then cuts src to match.
func (c *call) cutByRank(dst, src []byte) *call {
	var lengths []int64
	c.Stages, c.vectors[1] = 2, c.vector(dst)
	sends := c.ok() && (c.root < 0 || c.isRoot())
	if sends {
		c.read = src
	}
	// A Scatter in place leaves the root's own piece as it is.
	if c.kind != scatterKind || !kernel.Overlap(dst, c.read) {
		c.written = dst
	}
	c.plan = func(c *call, stage int, team *actors.Team, plan *reducers.Plan) (err error) {
		if stage == 0 {
			lengths, err = shareLengths(team, plan, len(dst)/c.dtype.Size())
			return err
		}
		if sends {
			if plan.Inputs, err = c.pieces(dst, src, lengths); err != nil {
				return err
			}
		}
		if c.mean {
			c.vectors[1].Divisor = len(lengths)
		}
		plan.Outputs = c.vectors[1:]
		return team.Route(plan, c.spec(team), int(slices.Max(lengths))*c.wire.Size())
	}
	return c
}

func (c *call) pieces(dst, src []byte, lengths []int64) ([]vector.Vector, error) {
	var total int64
	for _, length := range lengths {
		total += length
	}
	if count := int64(len(src) / c.dtype.Size()); total != count {
		return nil, fmt.Errorf("src has %d elements, but the members' dst have %d in all: make them add up", count, total)
	}
	pieces, rest := make([]vector.Vector, len(lengths)), src
	for rank, length := range lengths {
		size := int(length) * c.dtype.Size()
		pieces[rank], rest = c.vector(rest[:size]), rest[size:]
	}
	if own := &pieces[c.seen.Rank]; kernel.Overlap(dst, src) && (share(own, dst) != nil || !own.Saves) {
		return nil, errors.New("dst overlaps src: use this rank's own piece of src, or a separate slice")
	}
	return pieces, nil
}
