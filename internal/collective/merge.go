package collective

import (
	"context"
	"fmt"
	"reflect"

	"github.com/rondo-go/rondo/internal/guard"
	"github.com/rondo-go/rondo/internal/shardtree"
	"github.com/rondo-go/rondo/tensor"
)

// MergeShards is [Group.ReduceShards] for values of any type.
func MergeShards[V any](ctx context.Context, g *Group, shards int,
	compute func(ctx context.Context, shard int) (V, error), merge func(a, b V) V, o Options,
) (V, Result, error) {
	m := &shardMerge[V]{compute: compute}
	m.merge = merge
	m.watchShards(g, mergeShards)
	defer m.watch.Close()
	d := dealing{ctx: ctx, g: g, kind: mergeShards, options: o, shards: shards, work: m}
	result, err := d.run()
	var root V
	if err != nil {
		return root, result, err
	}
	// Every member finishes from the same bytes, so an error here is everyone's.
	if err := guard.Call(func() (err error) {
		root, err = m.root(d.hand.Deal)
		return err
	}); err != nil {
		return root, result, fmt.Errorf("rondo: MergeShards: %w", err)
	}
	return root, result, nil
}

// shardMerge is the work of a MergeShards.
type shardMerge[V any] struct {
	shardTree[V]
	compute func(ctx context.Context, shard int) (V, error)
	encoded [][]byte // Each member's nodes, once the call has succeeded.
}

func (m *shardMerge[V]) check(c *Call, shards int) {
	if m.compute == nil || m.merge == nil {
		c.refuse(errNilFunction)
	}
	c.detail += " of " + reflect.TypeFor[V]().String()
	c.refuse(checkTravels[V]())
	m.begin(c.ctx, shards)
	m.leaf = func(shard int) (V, error) { return m.compute(m.ctx, shard) }
}

func (m *shardMerge[V]) finish(c *Call, h *hand) {
	nodes, err := m.valuesOf(h.nodes)
	c.fail(err)
	var own []byte
	c.fail(guard.Call(func() (err error) {
		own, err = encodeValues(nodes)
		return err
	}))
	m.encoded = make([][]byte, len(h.Members))
	c.exchange(&Request{Shape: Shape{Type: tensor.TypeUint8}, Src: own, Entries: EntriesOf(m.encoded)})
}

// root merges every member's encoded nodes. This member's own are decoded too, in case encoding has changed them.
func (m *shardMerge[V]) root(deal *shardtree.Deal) (root V, err error) {
	m.lastValues = nil
	for rank, encoded := range m.encoded {
		nodes := deal.Shares[rank].Nodes(deal.Shards)
		values, err := decodeValues[V](encoded, len(nodes))
		if err != nil {
			return root, fmt.Errorf("decoding the values of rank %d: %w", rank, err)
		}
		for i, node := range nodes {
			m.hold(node, values[i])
		}
	}
	return m.take(shardtree.Range{Hi: deal.Shards})
}
