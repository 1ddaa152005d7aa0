package collective

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/rondo-go/rondo/actors"
	"github.com/rondo-go/rondo/internal/agree"
	"github.com/rondo-go/rondo/internal/bulk"
	"github.com/rondo-go/rondo/internal/guard"
	"github.com/rondo-go/rondo/internal/kernel"
	"github.com/rondo-go/rondo/internal/shardtree"
	"github.com/rondo-go/rondo/internal/vector"
	"github.com/rondo-go/rondo/reducers"
)

// maxShards keeps the divisor of a mean exact.
const maxShards = 1 << 24

// ReduceShards has the members compute numbered shards between them, and combines those in req.Dst. It reads the request's
// type, op and options too. compute fills out, which comes zeroed, with one shard's value.
func (g *Group) ReduceShards(ctx context.Context, req *Request, shards int, compute func(shard int, out []byte) error) (Result, error) {
	var held [][]byte
	defer func() { putBuffers(held...) }()
	return untilDealt(func(members *agree.Team) *Call {
		putBuffers(held...)
		held = nil
		c := newCall(ctx, g, reduceShards, req.Options).deal(members, shards, compute != nil)
		c.setArithmetic(req.Type, len(req.Dst)/req.Type.Size(), req.Op)
		if !c.ok() {
			return c
		}
		tree := shardTree[[]byte]{c, c.shardLeaf(compute), func(a, b []byte) ([]byte, error) {
			c.combineShards(a, b)
			putBuffers(b)
			return a, nil
		}}
		held = tree.ownNodes(shards)
		c.planShards(req.Dst, held, shards)
		return c
	})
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

// shardLeaf computes a shard in the type that the call combines in.
func (c *Call) shardLeaf(compute func(int, []byte) error) func(int) ([]byte, error) {
	return func(shard int) ([]byte, error) {
		out := getBuffer(c.count * c.dtype.Size())
		bulk.Clear(out)
		if err := compute(shard, out); err != nil || c.wire == c.dtype {
			return out, err
		}
		defer putBuffers(out)
		wide := getBuffer(c.count * c.wire.Size())
		bulk.Each(len(out), func(start, end int) { kernel.Widen(c.dtype, wide[2*start:2*end], out[start:end]) })
		return wide, nil
	}
}

func (c *Call) planShards(dst []byte, nodes [][]byte, shards int) {
	inputs := make([]vector.Vector, len(nodes))
	for i, node := range nodes {
		inputs[i].Data = node
	}
	c.vectors[1] = c.vector(dst)
	c.written = dst
	c.vectors[1].Saves = true // compute may read dst when it is run again.
	c.someIdle = shards < len(c.seen.Members)
	if c.mean {
		c.vectors[1].Divisor = shards
	}
	c.plan = func(c *Call, _ int, routes *actors.Routes, plan *reducers.Plan) error {
		plan.Inputs = inputs
		plan.Outputs = c.vectors[1:]
		spec := c.spec(routes)
		spec.Shards = shards
		spec.Ordered = false // The tree over the shards is in order already.
		return routes.Route(plan, spec, c.vectors[1].Size())
	}
}

// deal has a call share out shards among members, or among those that the
// caller last saw if that is nil.
func (c *Call) deal(members *agree.Team, shards int, hasFunctions bool) *Call {
	if members != nil {
		c.seen = members
	}
	c.detail = fmt.Sprintf("%d shards", shards)
	if shards < 1 || shards > maxShards {
		c.refuse(fmt.Errorf("there are %d shards: use from 1 to %d", shards, maxShards))
	}
	if !hasFunctions {
		c.refuse(errors.New("a function argument is nil"))
	}
	return c
}

// untilDealt makes a call that deals out shards, and makes it again among the
// members that remain for as long as some go. All members see the same
// outcomes, so all make the same calls.
func untilDealt(prepare func(members *agree.Team) *Call) (Result, error) {
	var members *agree.Team
	var lost []uint32
	for {
		c := prepare(members)
		result, err := c.run()
		lost = append(lost, result.Lost...)
		if !resized(err) || c.options.RequireAll || c.ended == nil || len(c.ended.Members) == len(c.seen.Members) {
			result.Lost = lost
			return result, err
		}
		members = c.ended
	}
}

// shardTree evaluates nodes of the fixed tree over shard numbers.
type shardTree[V any] struct {
	call  *Call
	leaf  func(shard int) (V, error)
	merge func(a, b V) (V, error)
}

// ownNodes computes this member's share, or has the call refused.
func (t shardTree[V]) ownNodes(shards int) (values []V) {
	t.call.fail(guard.Call(func() error {
		for _, node := range shardtree.Nodes(shards, len(t.call.seen.Members), t.call.seen.Rank) {
			value, err := t.evaluate(node, nil)
			if err != nil {
				return err
			}
			values = append(values, value)
		}
		return nil
	}))
	return values
}

// evaluate returns a node's value, going no deeper than the nodes that are known.
func (t shardTree[V]) evaluate(node shardtree.Range, known map[shardtree.Range]V) (value V, err error) {
	if value, ok := known[node]; ok {
		return value, nil
	}
	if node.Hi-node.Lo == 1 {
		if err := t.call.ctx.Err(); err != nil {
			return value, err
		}
		if value, err = t.leaf(node.Lo); err != nil {
			err = fmt.Errorf("shard %d: %w", node.Lo, err)
		}
		return value, err
	}
	left, right := node.Split()
	a, err := t.evaluate(left, known)
	if err != nil {
		return value, err
	}
	b, err := t.evaluate(right, known)
	if err != nil {
		return value, err
	}
	return t.merge(a, b)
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
