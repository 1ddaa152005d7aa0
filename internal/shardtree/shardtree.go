// Package shardtree is the fixed binary tree along which shards are combined,
// and the deals by which members divide them.
package shardtree

import "math/bits"

// Range is the shards Lo to Hi-1. The range of all shards is the root of the
// tree, whose other nodes come from [Range.Split].
type Range struct{ Lo, Hi int }

// Split returns a node's children. The left one's length is the largest power
// of two below the node's. A range of fewer than two shards is returned as
// left, with an empty right.
func (r Range) Split() (left, right Range) {
	mid := r.Hi
	if r.Lo < r.Hi && r.Hi-r.Lo > 1 {
		mid = r.Lo + 1<<(bits.Len(uint(r.Hi-r.Lo-1))-1)
	}
	return Range{r.Lo, mid}, Range{mid, r.Hi}
}

// Overlaps reports whether two ranges have a shard in common.
func (r Range) Overlaps(s Range) bool { return max(r.Lo, s.Lo) < min(r.Hi, s.Hi) }

func (r Range) contains(s Range) bool { return r.Lo <= s.Lo && s.Hi <= r.Hi }

// Nodes lists, left to right, the largest tree nodes within a rank's run of
// shards. It returns nil for a rank that has no shards or is not in the group.
func Nodes(shards, ranks, rank int) []Range {
	if shards < 1 || rank < 0 || rank >= ranks {
		return nil
	}
	return appendNodes(nil, Range{0, shards}, Division{shards, ranks}.Run(rank))
}

func appendNodes(nodes []Range, at, run Range) []Range {
	switch {
	case !run.Overlaps(at):
		return nodes
	case run.contains(at):
		return append(nodes, at)
	}
	left, right := at.Split()
	return appendNodes(appendNodes(nodes, left, run), right, run)
}

// Division gives each rank a run of shards. Runs are in rank order and differ in
// length by at most one, the longer first, so rank 0 always has shard 0.
type Division struct{ Shards, Ranks int }

// Run returns the shards of a rank.
func (d Division) Run(rank int) Range {
	start := func(r int) int { return r*(d.Shards/d.Ranks) + min(r, d.Shards%d.Ranks) }
	return Range{start(rank), start(rank + 1)}
}

// Owner returns the rank that has a shard.
func (d Division) Owner(shard int) int {
	short, longRuns := d.Shards/d.Ranks, d.Shards%d.Ranks
	if shard < d.Run(longRuns).Lo {
		return shard / (short + 1)
	}
	return (shard - longRuns) / short
}
