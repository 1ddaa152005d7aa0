package collective

import (
	"errors"
	"fmt"
	"slices"

	"github.com/rondo-go/rondo/actors"
	"github.com/rondo-go/rondo/internal/kernel"
	"github.com/rondo-go/rondo/internal/vector"
	"github.com/rondo-go/rondo/reducers"
)

// scatter sets up a call that learns the length of every member's dst, unless they are all equal, and cuts src to match.
func (c *Call) scatter(req *Request) {
	dst, src := req.Dst, req.Src
	own := len(dst) / req.Type.Size()
	if c.kind == Scatter {
		c.dtype = req.Type
		c.wire = req.Type
		c.setRoot(req.Root)
	} else {
		c.setArithmetic(req.Type, len(src)/req.Type.Size(), req.Op)
		c.checkPart(own)
	}
	if c.options.EqualLengths {
		c.count = own
	} else {
		c.task.Stages = 2
	}
	c.vectors[1] = c.vector(dst)
	sends := c.ok() && (c.root == noRoot || c.isRoot)
	if sends {
		c.read = src
	}
	// A Scatter in place leaves the root's own piece as it is.
	if c.kind != Scatter || !kernel.Overlap(dst, c.read) {
		c.written = dst
	}
	var lengths []int64
	c.plan = func(c *Call, stage int, routes *actors.Routes, plan *reducers.Plan) (err error) {
		if c.options.EqualLengths {
			lengths = slices.Repeat([]int64{int64(own)}, len(routes.Members))
		} else if stage == 0 {
			lengths, err = shareNumbers(routes, plan, int64(own))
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
		return c.routeEntries(routes, plan, lengths, c.wire)
	}
}

func (c *Call) pieces(dst, src []byte, lengths []int64) ([]vector.Vector, error) {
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
		pieces[rank] = c.vector(rest[:size])
		rest = rest[size:]
	}
	if own := &pieces[c.seen.Rank]; kernel.Overlap(dst, src) && (share(own, dst) != nil || !own.Saves) {
		return nil, errors.New("dst overlaps src: use this rank's own piece of src, or a separate slice")
	}
	return pieces, nil
}
