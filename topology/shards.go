package topology

import (
	"slices"

	"github.com/rondo-go/rondo/internal/shardtree"
)

// treeReduceShards combines each node at the owner of its first shard, which
// leaves the root at the owner of shard 0, and broadcasts it.
func treeReduceShards(b *builder) {
	reduce := reduceEvenShards
	if b.spec.owners != nil {
		reduce = reduceOwnedShards
	}
	rank, sum := reduce(b)
	tree := binomial(b.all, rank)
	if b.zones > 1 {
		tree = b.treeFrom(rank, narrowTree) // The result then enters each zone once.
	}
	tree.share(b, b.output(0), sum)
}

// reduceEvenShards returns the rank at which the root ends up, and where it is on that rank.
func reduceEvenShards(b *builder) (rank int, root Ref) {
	s := shardReducer{b: b, Division: shardtree.Division{Shards: b.spec.Shards, Ranks: b.spec.Ranks}}
	s.inputs = b.spec.shardInputs(b.rank)
	all := shardtree.Range{Hi: s.Shards}
	if b.rank == 0 {
		return 0, s.evaluate(all)
	}
	s.contribute(all)
	return 0, Ref{}
}

// shardReducer combines a tree in which each rank has one run of shards. It visits only the nodes near that run.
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
