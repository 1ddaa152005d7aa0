package topology

import (
	"slices"

	"github.com/rondo-go/rondo/internal/shardtree"
)

// treeReduceShards combines each node at the owner of its first shard, which
// leaves the root at rank 0, and broadcasts it.
func treeReduceShards(b *builder) {
	s := shardReducer{b: b, Division: shardtree.Division{Shards: b.spec.Shards, Ranks: b.spec.Ranks}}
	s.inputs = shardtree.Nodes(s.Shards, s.Ranks, b.rank)
	var sum Ref
	if root := (shardtree.Range{Hi: s.Shards}); b.rank == 0 {
		sum = s.evaluate(root)
	} else {
		s.contribute(root)
	}
	tree := binomial(b.all, 0)
	if b.zones > 1 {
		tree = b.treeFrom(0, narrowTree) // The result then enters each zone once.
	}
	tree.share(b, b.output(0), sum)
}

type shardReducer struct {
	shardtree.Division
	b      *builder
	inputs []shardtree.Range
}

// contribute sends up this rank's nodes below one that belongs to another rank.
func (s *shardReducer) contribute(at shardtree.Range) {
	if !s.Run(s.b.rank).Overlaps(at) {
		return
	}
	left, right := at.Split()
	s.contribute(left)
	if s.Owner(right.Lo) == s.b.rank {
		s.b.send(s.Owner(at.Lo), s.evaluate(right))
	} else {
		s.contribute(right)
	}
}

// evaluate computes a node that belongs to this rank and returns where it is.
// The nodes that are not inputs all cross the end of the rank's run, so they
// lie on one path and a single accumulator serves them all.
func (s *shardReducer) evaluate(at shardtree.Range) Ref {
	if i := slices.Index(s.inputs, at); i >= 0 {
		return s.b.input(i)
	}
	left, right := at.Split()
	acc := s.b.output(0)
	if peer := s.Owner(right.Lo); peer != s.b.rank {
		return s.b.absorb(peer, acc, s.evaluate(left))
	}
	s.b.combine(acc, s.evaluate(left), s.evaluate(right))
	return acc
}
