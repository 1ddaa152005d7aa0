package collective

import (
	"github.com/rondo-go/rondo/actors"
	"github.com/rondo-go/rondo/internal/vector"
	"github.com/rondo-go/rondo/reducers"
	"github.com/rondo-go/rondo/tensor"
)

// broadcast sets up a call whose root is known.
func (c *Call) broadcast(t tensor.DType, buf []byte) {
	c.dtype = t
	c.count = len(buf) / t.Size()
	c.plan = planBroadcast
	c.vectors[0] = vector.Vector{Data: buf, Saves: !c.isRoot && !c.kind.traits().disposable}
	if c.isRoot {
		c.read = buf
	} else {
		c.written = buf
	}
}

func planBroadcast(c *Call, _ int, routes *actors.Routes, plan *reducers.Plan) error {
	if c.isRoot {
		plan.Inputs = c.vectors[:1]
	} else {
		plan.Outputs = c.vectors[:1]
	}
	return routes.Route(plan, c.spec(routes), c.vectors[0].Size())
}
