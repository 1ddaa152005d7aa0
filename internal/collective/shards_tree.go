package collective

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/rondo-go/rondo/actors"
	"github.com/rondo-go/rondo/internal/guard"
	"github.com/rondo-go/rondo/internal/shardtree"
)

// shardTree evaluates nodes of the fixed tree over shard numbers, and keeps them from one attempt at a call to the next.
type shardTree[V any] struct {
	ctx    context.Context
	shards int
	watch  actors.ShardWatch
	leaf   func(shard int) (V, error)
	// merge may change and return either value, so a node leaves held before it is merged.
	merge func(a, b V) V
	// held has the nodes that are computed. No two overlap.
	held map[shardtree.Range]V
	// The nodes that valuesOf returned last enter held only if there is another attempt, which spares most calls the map.
	lastNodes  []shardtree.Range
	lastValues []V
}

// watchShards lets a status tell which shard is being computed, until t.watch is closed.
func (t *shardTree[V]) watchShards(g *Group, kind Kind) {
	if g != nil && g.member != nil {
		g.replica.WatchShards(&t.watch, kind.String())
	}
}

// begin starts an attempt.
func (t *shardTree[V]) begin(ctx context.Context, shards int) {
	t.ctx = ctx
	t.shards = shards
	for i, value := range t.lastValues {
		t.hold(t.lastNodes[i], value)
	}
	t.lastValues = nil
}

func (t *shardTree[V]) hold(node shardtree.Range, value V) {
	if t.held == nil {
		t.held = map[shardtree.Range]V{}
	}
	t.held[node] = value
}

// computed returns the shards that are in the nodes held.
func (t *shardTree[V]) computed() shardtree.Set {
	return shardtree.SetOf(slices.Collect(maps.Keys(t.held))...)
}

// valuesOf computes what it lacks of some nodes, and returns their values. The next attempt has them too.
func (t *shardTree[V]) valuesOf(nodes []shardtree.Range) ([]V, error) {
	t.lastNodes = nodes
	t.lastValues = make([]V, 0, len(nodes))
	err := guard.Call(func() error {
		for _, node := range nodes {
			value, err := t.take(node)
			if err != nil {
				return err
			}
			t.lastValues = append(t.lastValues, value)
		}
		return nil
	})
	return t.lastValues, err
}

// take returns a node's value, and uses up the nodes held within it.
func (t *shardTree[V]) take(node shardtree.Range) (value V, err error) {
	if value, ok := t.held[node]; ok {
		delete(t.held, node)
		return value, nil
	}
	if node.Len() == 1 {
		if err := t.ctx.Err(); err != nil {
			return value, err
		}
		t.watch.Begin(node.Lo)
		defer t.watch.End()
		if value, err = t.leaf(node.Lo); err != nil {
			err = fmt.Errorf("shard %d: %w", node.Lo, err)
		}
		return value, err
	}
	left, right := node.Split()
	a, err := t.take(left)
	if err != nil {
		return value, err
	}
	b, err := t.take(right)
	if err != nil {
		return value, err
	}
	return t.merge(a, b), nil
}

// add computes one shard, and merges it upwards for as long as the other child is held.
func (t *shardTree[V]) add(shard int) error {
	return guard.Call(func() error {
		for node := (shardtree.Range{Lo: shard, Hi: shard + 1}); ; node = shardtree.Parent(t.shards, node) {
			value, err := t.take(node)
			if err != nil {
				return err
			}
			t.hold(node, value)
			if node.Len() == t.shards || !t.holdsChildren(shardtree.Parent(t.shards, node)) {
				return nil
			}
		}
	})
}

func (t *shardTree[V]) holdsChildren(node shardtree.Range) bool {
	left, right := node.Split()
	_, hasLeft := t.held[left]
	_, hasRight := t.held[right]
	return hasLeft && hasRight
}
