package collective

import (
	"context"
	"fmt"
	"reflect"

	"github.com/rondo-go/rondo/internal/agree"
	"github.com/rondo-go/rondo/internal/guard"
	"github.com/rondo-go/rondo/internal/shardtree"
	"github.com/rondo-go/rondo/tensor"
)

// MergeShards is [Group.ReduceShards] for values of any type.
func MergeShards[V any](ctx context.Context, g *Group, shards int,
	compute func(ctx context.Context, shard int) (V, error), merge func(a, b V) V, o Options,
) (V, Result, error) {
	var tree shardTree[V]
	var shares [][]byte
	result, err := untilDealt(func(members *agree.Team) *Call {
		c := newCall(ctx, g, mergeShards, o).deal(members, shards, compute != nil && merge != nil)
		c.detail += " of " + reflect.TypeFor[V]().String()
		if c.refuse(checkTravels[V]()); !c.ok() {
			return c
		}
		tree = shardTree[V]{
			call:  c,
			leaf:  func(shard int) (V, error) { return compute(ctx, shard) },
			merge: func(a, b V) (V, error) { return merge(a, b), nil },
		}
		nodes := tree.ownNodes(shards)
		var share []byte
		c.fail(guard.Call(func() (err error) {
			share, err = encodeValues(nodes)
			return err
		}))
		shares = make([][]byte, len(c.seen.Members))
		c.exchange(&Request{Shape: Shape{Type: tensor.TypeUint8}, Src: share, Entries: EntriesOf(shares)})
		return c
	})
	var root V
	if err != nil {
		return root, result, err
	}
	// Every member finishes from the same bytes, so an error here is everyone's.
	if err := guard.Call(func() (err error) {
		root, err = tree.root(shards, shares)
		return err
	}); err != nil {
		return root, result, fmt.Errorf("rondo: MergeShards: %w", err)
	}
	return root, result, nil
}

// root merges every member's encoded nodes.
func (t shardTree[V]) root(shards int, shares [][]byte) (root V, err error) {
	known := map[shardtree.Range]V{}
	for rank, share := range shares {
		nodes := shardtree.Nodes(shards, len(shares), rank)
		values, err := decodeValues[V](share, len(nodes))
		if err != nil {
			return root, fmt.Errorf("decoding the values of rank %d: %w", rank, err)
		}
		for i, node := range nodes {
			known[node] = values[i]
		}
	}
	return t.evaluate(shardtree.Range{Hi: shards}, known)
}
