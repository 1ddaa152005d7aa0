package collective

import (
	"context"
	"sync"

	"github.com/rondo-go/rondo/actors"
	"github.com/rondo-go/rondo/internal/bulk"
	"github.com/rondo-go/rondo/internal/kernel"
	"github.com/rondo-go/rondo/internal/vector"
	"github.com/rondo-go/rondo/reducers"
	"github.com/rondo-go/rondo/tensor"
)

// ReduceShards has the members compute numbered shards between them, and combines those in req.Dst. It reads the request's
// type, op and options too. compute fills out, which comes zeroed, with one shard's value.
func (g *Group) ReduceShards(ctx context.Context, req *Request, shards int, compute func(shard int, out []byte) error) (Result, error) {
	r := &shardReduction{dtype: req.Type, op: req.Op, dst: req.Dst, compute: compute}
	defer r.release()
	r.watchShards(g, reduceShards)
	defer r.watch.Close()
	d := dealing{ctx: ctx, g: g, kind: reduceShards, options: req.Options, shards: shards, work: r}
	return d.run()
}

// shardReduction is the work of a ReduceShards.
type shardReduction struct {
	shardTree[[]byte]
	dtype   tensor.DType
	op      *Op
	dst     []byte
	compute func(shard int, out []byte) error
	free    [][]byte // The buffers of nodes that have been combined into others.
}

func (r *shardReduction) check(c *Call, shards int) {
	if r.compute == nil {
		c.refuse(errNilFunction)
	}
	c.setArithmetic(r.dtype, len(r.dst)/r.dtype.Size(), r.op)
	r.begin(c.ctx, shards)
	r.leaf = func(shard int) ([]byte, error) { return r.computeAs(c.wire, shard) }
	r.merge = func(a, b []byte) []byte {
		c.combineShards(a, b)
		r.free = append(r.free, b)
		return a
	}
}

// computeAs computes a shard in the type that the call combines in.
func (r *shardReduction) computeAs(wire tensor.DType, shard int) ([]byte, error) {
	if wire == r.dtype {
		out := r.buffer(len(r.dst))
		bulk.Clear(out)
		return out, r.compute(shard, out)
	}
	out := getBuffer(len(r.dst))
	defer putBuffers(out)
	bulk.Clear(out)
	if err := r.compute(shard, out); err != nil {
		return nil, err
	}
	wide := r.buffer(2 * len(out))
	bulk.Each(len(out), func(start, end int) { kernel.Widen(r.dtype, wide[2*start:2*end], out[start:end]) })
	return wide, nil
}

// buffer returns memory for a node. All the nodes of a call have the same size.
func (r *shardReduction) buffer(size int) []byte {
	if len(r.free) == 0 {
		return getBuffer(size)
	}
	buf := r.free[len(r.free)-1]
	r.free = r.free[:len(r.free)-1]
	return buf
}

func (r *shardReduction) finish(c *Call, h *hand) {
	nodes, err := r.valuesOf(h.nodes)
	c.fail(err)
	c.planShards(r.dst, nodes, h)
}

func (r *shardReduction) release() {
	putBuffers(r.free...)
	putBuffers(r.lastValues...)
	for _, buf := range r.held {
		putBuffers(buf)
	}
}

// combineShards combines b into a. A kernel gets them in pieces, since it cannot
// be preempted. A user's op gets them whole, since a piece might cut a record.
func (c *Call) combineShards(a, b []byte) {
	if c.userOp != nil {
		c.combine(a, a, b)
		return
	}
	bulk.Each(len(a), func(start, end int) { c.combine(a[start:end], a[start:end], b[start:end]) })
}

func (c *Call) planShards(dst []byte, nodes [][]byte, h *hand) {
	inputs := make([]vector.Vector, len(nodes))
	for i, node := range nodes {
		inputs[i].Data = node
	}
	c.vectors[1] = c.vector(dst)
	c.written = dst
	c.vectors[1].Saves = true // compute may read dst when it is run again.
	c.someIdle = h.someIdle
	if c.mean {
		c.vectors[1].Divisor = h.Shards
	}
	c.plan = func(c *Call, _ int, routes *actors.Routes, plan *reducers.Plan) error {
		plan.Inputs = inputs
		plan.Outputs = c.vectors[1:]
		spec := h.spec
		spec.Algorithm = c.spec(routes).Algorithm
		return routes.Route(plan, spec, c.vectors[1].Size())
	}
}

// shardBuffers spares a training loop new buffers at every step.
var shardBuffers sync.Pool

func getBuffer(size int) []byte {
	if buf, ok := shardBuffers.Get().(*[]byte); ok && cap(*buf) >= size {
		return (*buf)[:size]
	}
	return kernel.Bytes(bulk.Make[uint64]((size + 7) / 8))[:size] // Aligned for any element.
}

func putBuffers(bufs ...[]byte) {
	for _, buf := range bufs {
		shardBuffers.Put(&buf)
	}
}
