package collective

import (
	"errors"
	"fmt"

	"github.com/rondo-go/rondo/actors"
	"github.com/rondo-go/rondo/internal/agree"
	"github.com/rondo-go/rondo/internal/bulk"
	"github.com/rondo-go/rondo/internal/extent"
	"github.com/rondo-go/rondo/internal/vector"
	"github.com/rondo-go/rondo/reducers"
)

// smallCall is the largest all-reduce whose result is kept, which spares it the round that closes other calls.
const smallCall = 16 << 10

func (c *Call) allReduce(req *Request) {
	c.setInput(req.Type, req.Src, req.Op)
	c.setOutput(req.Dst)
	c.plan = planReduction
	c.task.Small = len(req.Src) <= smallCall
}

func (c *Call) barrier() {
	c.plan = planReduction
	c.task.Small = true
}

func (c *Call) allReduceFused(req *Request) {
	fused, size := &vector.Fused{}, 0
	for _, part := range req.Parts {
		fused.Add(part)
		size += len(part)
		c.detailHash = mix(c.detailHash, uint64(len(part)/req.Type.Size()))
	}
	c.detail = fmt.Sprintf("in %d buffers whose lengths hash to %04x", len(req.Parts), uint16(c.detailHash))
	c.setArithmetic(req.Type, size/req.Type.Size(), req.Op)
	for _, part := range req.Parts {
		c.checkPart(len(part) / req.Type.Size())
	}
	extents := extent.OfEach(req.Parts)
	c.more = func() extent.Use { return extent.Use{Writes: extents} }
	if extent.AnyOverlap(extents) {
		c.refuse(errors.New("two of the buffers overlap: list each once"))
	}
	c.vectors[0] = vector.Vector{Fused: fused, Stored: c.dtype, Wire: c.wire, Saves: true}
	c.vectors[1] = vector.Vector{Fused: fused, Stored: c.dtype, Wire: c.wire}
	c.plan = planReduction
	c.task.Small = size <= smallCall
}

func (c *Call) reduce(req *Request) {
	c.setRoot(req.Root)
	c.setInput(req.Type, req.Src, req.Op)
	if c.ok() && c.isRoot {
		c.setOutput(req.Dst)
	}
	c.plan = planReduction
}

func planReduction(c *Call, _ int, routes *actors.Routes, plan *reducers.Plan) error {
	plan.Inputs = c.vectors[:1]
	if c.root == noRoot || c.isRoot {
		plan.Outputs = c.vectors[1:]
	}
	switch {
	case !c.mean:
	case c.options.Compress != 0: // The sum might not fit the narrow type.
		c.vectors[0].Divisor = len(routes.Members)
	default:
		c.vectors[1].Divisor = len(routes.Members)
	}
	return routes.Route(plan, c.spec(routes), c.vectors[0].Size())
}

func (c *Call) scan(req *Request) {
	c.setInput(req.Type, req.Src, req.Op)
	c.setOutput(req.Dst)
	c.plan = planScan
	if dst := req.Dst; c.kind == ExclusiveScan {
		c.succeeded = func(among *agree.Team) {
			if among.Rank == 0 {
				bulk.Clear(dst)
			}
		}
	}
}

func planScan(c *Call, _ int, routes *actors.Routes, plan *reducers.Plan) error {
	terms := routes.Rank
	if c.kind == Scan {
		terms++
	}
	if c.mean {
		c.vectors[1].Divisor = terms
	}
	plan.Inputs = c.vectors[:1]
	if terms > 0 {
		plan.Outputs = c.vectors[1:]
	}
	return routes.Route(plan, c.spec(routes), c.vectors[0].Size())
}
