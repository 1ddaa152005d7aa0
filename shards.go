package rondo

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/rondo-go/rondo/actors"
	"github.com/rondo-go/rondo/internal/guard"
	"github.com/rondo-go/rondo/internal/kernel"
	"github.com/rondo-go/rondo/internal/shardtree"
	"github.com/rondo-go/rondo/internal/vector"
	"github.com/rondo-go/rondo/reducers"
	"github.com/rondo-go/rondo/tensor"
	"github.com/rondo-go/rondo/topology"
)

// maxShards keeps the divisor of a mean exact.
const maxShards = 1 << 24

var reduceShardsKind = newKind("ReduceShards", topology.ReduceShards, true)

// ReduceShards has the members compute shards 0 to shards-1 between them, and
// gives all of them the combination in dst. Each shard counts exactly once and
// in one fixed order, so the result has the same bits for any number of members
// and whoever dies. There may be up to 2^24 shards, and [Mean] divides by their number.
//
// compute fills out, which comes zeroed and as long as dst, with the value of
// one shard. It runs on the caller's goroutine. It must give the same value on
// any member, and is run again after a death. Its error or panic fails the call
// on every member, and any error leaves dst as it was.
func ReduceShards[T Element](ctx context.Context, g *Group, dst []T, shards int, op Op,
	compute func(ctx context.Context, shard int, out []T) error, opts ...CallOption,
) (Result, error) {
	var held [][]byte
	defer func() { putBuffers(held...) }()
	return untilDealt(func(members *view) *call {
		putBuffers(held...)
		held = nil
		c := newCall(ctx, g, reduceShardsKind, opts).deal(members, shards, compute != nil)
		c.setArithmetic(tensor.DTypeOf[T](), len(dst), op)
		if !c.ok() {
			return c
		}
		tree := shardTree[[]byte]{c, shardLeaf(c, compute), func(a, b []byte) ([]byte, error) {
			c.combine(a, a, b)
			putBuffers(b)
			return a, nil
		}}
		held = tree.ownNodes(shards)
		c.planShards(kernel.Bytes(dst), held, shards)
		return c
	})
}

// shardLeaf computes a shard in the type that the call combines in.
func shardLeaf[T Element](c *call, compute func(context.Context, int, []T) error) func(int) ([]byte, error) {
	return func(shard int) ([]byte, error) {
		out := getBuffer(c.count * c.dtype.Size())
		clear(out)
		if err := compute(c.ctx, shard, kernel.Slice[T](out)); err != nil || c.wire == c.dtype {
			return out, err
		}
		defer putBuffers(out)
		wide := getBuffer(c.count * c.wire.Size())
		kernel.Widen(c.dtype, wide, out)
		return wide, nil
	}
}

func (c *call) planShards(dst []byte, nodes [][]byte, shards int) {
	inputs := make([]vector.Vector, len(nodes))
	for i, node := range nodes {
		inputs[i].Data = node
	}
	c.vectors[1] = c.vector(dst)
	c.written = dst
	c.vectors[1].Saves = true // compute may read dst when it is run again.
	c.someIdle = shards < len(c.seen.ids)
	if c.mean {
		c.vectors[1].Divisor = shards
	}
	c.plan = func(c *call, _ int, team *actors.Team, plan *reducers.Plan) error {
		plan.Inputs, plan.Outputs = inputs, c.vectors[1:]
		spec := c.spec(team)
		spec.Shards, spec.Ordered = shards, false
		return team.Route(plan, spec, c.vectors[1].Size())
	}
}

// deal has a call share out shards among members, or among those that the
// caller last saw if that is nil.
func (c *call) deal(members *view, shards int, hasFunctions bool) *call {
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
func untilDealt(prepare func(members *view) *call) (Result, error) {
	var members *view
	var lost []ID
	for {
		c := prepare(members)
		result, err := c.run()
		lost = append(lost, result.Lost...)
		if !resized(err) || c.requireAll || c.ended == nil || len(c.ended.ids) == len(c.seen.ids) {
			result.Lost = lost
			return result, err
		}
		members = c.ended
	}
}

// shardTree evaluates nodes of the fixed tree over shard numbers.
type shardTree[V any] struct {
	call  *call
	leaf  func(shard int) (V, error)
	merge func(a, b V) (V, error)
}

// ownNodes computes this member's share, or has the call refused.
func (t shardTree[V]) ownNodes(shards int) (values []V) {
	t.call.refuse(guard.Call(func() error {
		for _, node := range shardtree.Nodes(shards, len(t.call.seen.ids), t.call.seen.Rank) {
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
	return kernel.Bytes(make([]uint64, (size+7)/8))[:size] // Aligned for any element.
}

func putBuffers(bufs ...[]byte) {
	for _, buf := range bufs {
		shardBuffers.Put(&buf)
	}
}
