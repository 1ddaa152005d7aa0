package collective

import (
	"context"

	"github.com/rondo-go/rondo/actors"
	"github.com/rondo-go/rondo/internal/kernel"
)

// A loop of all-reduces or barriers makes the same few calls again and again. A group keeps those that have
// returned, with their signatures and the plans of the small ones, so that the next one of the same shape needs only its buffers.

// maxSpares is how many different calls a group keeps.
const maxSpares = 4

// reuse is what a call needs in order to be made again.
type reuse struct {
	allowed bool
	shape   Shape
	size    int
	planned *actors.Routes // What the task's plan was made for, if it still holds.
}

// Run makes a call, waits for it, and fills in a zero result.
func (g *Group) Run(ctx context.Context, req *Request, result *Result) (err error) {
	if c := g.takeSpare(ctx, req); c != nil {
		c.ctx = ctx
		c.bind(req.Dst, req.Src)
		c.admit()
		outcome, err := g.replica.Run(ctx, &c.task)
		return c.conclude(outcome, err, result)
	}
	c := newCall(ctx, g, req.Kind, req.Options)
	c.prepare(req)
	if req.Kind == AllReduce || req.Kind == Barrier {
		c.reuse = reuse{allowed: true, shape: req.Shape, size: len(req.Src)}
		c.vectors[0].KeepsCopy = c.task.Small
	}
	*result, err = c.run()
	return err
}

// Start makes a call in the background.
func (g *Group) Start(ctx context.Context, req *Request) *Call {
	c := newCall(ctx, g, req.Kind, req.Options)
	c.prepare(req)
	c.start()
	return c
}

// takeSpare returns a call that was prepared for just such a request, counted as open, or else nil.
func (g *Group) takeSpare(ctx context.Context, req *Request) *Call {
	if g == nil || ctx == nil {
		return nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	for i, c := range &g.spares {
		if c != nil && c.seen == g.seen.Load() && c.suits(req) {
			g.spares[i] = nil
			g.open++
			return c
		}
	}
	return nil
}

func (c *Call) suits(req *Request) bool {
	if len(req.Src) != c.reuse.size || len(req.Dst) != c.reuse.size || req.Shape != c.reuse.shape {
		return false
	}
	if c.vectors[0].Saves {
		return &req.Dst[0] == &req.Src[0]
	}
	return !kernel.Overlap(req.Dst, req.Src)
}

func (c *Call) bind(dst, src []byte) {
	c.vectors[0].Data = src
	c.vectors[1].Data = dst
	c.read = src
	c.written = dst
}

// retire lets go of the caller's memory and context, and reports whether the call can be made again.
func (c *Call) retire() bool {
	if !c.task.Reuse() {
		return false
	}
	c.ctx = nil
	c.bind(nil, nil)
	return true
}

// keep takes a retired call, in place of another if need be. The caller holds mu.
func (g *Group) keep(c *Call) {
	for i, spare := range &g.spares {
		if spare == nil {
			g.spares[i] = c
			return
		}
	}
	g.evictions++
	g.spares[g.evictions%maxSpares] = c
}
