package rondo

import (
	"context"
	"fmt"
	"reflect"

	"github.com/rondo-go/rondo/internal/guard"
	"github.com/rondo-go/rondo/internal/shardtree"
	"github.com/rondo-go/rondo/topology"
)

var mergeShardsKind = newKind("MergeShards", topology.AllGather, true)

// MergeShards is [ReduceShards] for values of any type, such as maps, structs
// and protobuf messages. It returns the same value on every member, for any
// number of members and whoever dies.
//
// merge is given lower shards as a and higher ones as b. It may change and
// return either, and must be deterministic. Protobuf messages travel as such,
// and other values by [encoding/gob]. A type with a field that gob would drop,
// such as an unexported one or a pointer to a number, is refused. Neither
// function may tell a nil slice from an empty one, or -0 from 0, since gob does not.
//
// Both encodings copy a value in one go, during which the process can stand
// still. For gigabytes of numbers use [ReduceShards].
func MergeShards[V any](ctx context.Context, g *Group, shards int,
	compute func(ctx context.Context, shard int) (V, error), merge func(a, b V) V, opts ...CallOption,
) (V, Result, error) {
	var tree shardTree[V]
	var shares [][]byte
	result, err := untilDealt(func(members *view) *call {
		c := newCall(ctx, g, mergeShardsKind, opts).deal(members, shards, compute != nil && merge != nil)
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
		c.refuse(guard.Call(func() (err error) {
			share, err = encodeValues(nodes)
			return err
		}))
		shares = make([][]byte, len(c.seen.ids))
		return exchangeOf(c, shares, [][]byte{share}, true)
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
