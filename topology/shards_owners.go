package topology

import (
	"errors"
	"slices"

	"github.com/rondo-go/rondo/internal/shardtree"
)

// owners lists who has computed which shards: rank ranks[i] has those from ends[i-1] to ends[i]-1.
type owners struct{ ends, ranks []int }

// WithOwners returns the spec of a [ReduceShards] whose shards are not divided evenly and in rank order, as after a
// death. They lie in runs: rank ranks[i] has those from ends[i-1], or from 0, to ends[i]-1. Neighbouring runs must have
// different ranks. A rank's inputs are the largest nodes of the fixed tree within its runs, from left to right.
//
// The specs from two calls of WithOwners are never equal.
func (s Spec) WithOwners(ends, ranks []int) Spec {
	s.owners = &owners{slices.Clone(ends), slices.Clone(ranks)}
	return s
}

func (o *owners) validate(s Spec) error {
	valid := len(o.ends) > 0 && len(o.ends) == len(o.ranks) && o.ends[0] > 0 && o.ends[len(o.ends)-1] == s.Shards
	for i := 0; valid && i < len(o.ends); i++ {
		valid = o.ranks[i] >= 0 && o.ranks[i] < s.Ranks && (i == 0 || o.ends[i] > o.ends[i-1] && o.ranks[i] != o.ranks[i-1])
	}
	if !valid {
		return errors.New("topology: the owners do not fit: give rising ends, the last equal to Shards, and for each a rank of the group that differs from the one before")
	}
	return nil
}

// of returns the rank that has a shard, and where its run ends.
func (o *owners) of(shard int) (rank, end int) {
	i, _ := slices.BinarySearch(o.ends, shard+1)
	return o.ranks[i], o.ends[i]
}

// shardInputs returns the nodes of the fixed tree that are a rank's inputs.
func (s Spec) shardInputs(rank int) []shardtree.Range {
	if s.owners == nil {
		return shardtree.Nodes(s.Shards, s.Ranks, rank)
	}
	var own shardtree.Set
	start := 0
	for i, end := range s.owners.ends {
		if s.owners.ranks[i] == rank {
			own = append(own, shardtree.Range{Lo: start, Hi: end})
		}
		start = end
	}
	return own.Nodes(s.Shards)
}

// mixedLevels returns, from the root down, the nodes at each depth whose shards have more than one owner.
func (o *owners) mixedLevels(shards int) (levels [][]shardtree.Range) {
	for level := []shardtree.Range{{Hi: shards}}; len(level) > 0; {
		var mixed, below []shardtree.Range
		for _, node := range level {
			if _, end := o.of(node.Lo); end < node.Hi {
				left, right := node.Split()
				mixed = append(mixed, node)
				below = append(below, left, right)
			}
		}
		levels = append(levels, mixed)
		level = below
	}
	return levels
}

// ownedShardReducer combines a tree in which a rank may have shards anywhere. It goes up one level at a time, and sends
// before it receives, so that no chain of messages is longer than the tree is deep.
type ownedShardReducer struct {
	*owners
	b *builder
	// values has where this rank holds the largest node so far that begins at a shard.
	values map[int]Ref
}

// reduceOwnedShards returns the rank at which the root ends up, and where it is on that rank.
func reduceOwnedShards(b *builder) (rank int, root Ref) {
	s := ownedShardReducer{owners: b.spec.owners, b: b, values: map[int]Ref{}}
	for i, node := range b.spec.shardInputs(b.rank) {
		s.values[node.Lo] = b.input(i)
	}
	for _, level := range slices.Backward(s.mixedLevels(b.spec.Shards)) {
		for _, node := range level {
			s.sendRight(node)
		}
		for _, node := range level {
			s.combine(node)
		}
	}
	return s.ranks[0], s.values[0]
}

// sendRight sends a node's right child to the owner of its left one, if that is for this rank to do.
func (s *ownedShardReducer) sendRight(node shardtree.Range) {
	_, right := node.Split()
	from, _ := s.of(right.Lo)
	if to, _ := s.of(node.Lo); from == s.b.rank && to != from {
		s.b.send(to, s.values[right.Lo])
	}
}

// combine works out a node, if this rank has its first shard.
func (s *ownedShardReducer) combine(node shardtree.Range) {
	if owner, _ := s.of(node.Lo); owner != s.b.rank {
		return
	}
	left, acc := s.values[node.Lo], s.accumulator(node.Lo)
	_, right := node.Split()
	if peer, _ := s.of(right.Lo); peer == s.b.rank {
		s.b.combine(acc, left, s.values[right.Lo])
	} else {
		s.b.add(Step{Action: Combine, Peer: peer, Dst: acc, A: left, B: acc.incoming()})
	}
	s.values[node.Lo] = acc
}

// accumulator returns where to combine the nodes that begin at a shard.
func (s *ownedShardReducer) accumulator(shard int) Ref {
	switch held := s.values[shard]; {
	case held.Buffer != Input:
		return held
	case shard == 0:
		return s.b.output(0)
	}
	return Ref{Buffer: Scratch, Index: s.b.scratch, Hi: s.b.parts}
}
