package shardtree

import (
	"cmp"
	"slices"
	"sort"
)

// Len returns the number of shards in a range.
func (r Range) Len() int { return r.Hi - r.Lo }

// A Set is shards, as ascending runs of which none is empty and no two touch.
// Nothing changes a set once it is made.
type Set []Range

// SetOf returns the shards that are in any of the runs.
func SetOf(runs ...Range) Set {
	sorted := slices.Clone(runs)
	slices.SortFunc(sorted, func(a, b Range) int { return cmp.Compare(a.Lo, b.Lo) })
	var s Set
	for _, run := range sorted {
		s = s.Extended(run)
	}
	return s
}

// Extended adds a run that begins no earlier than the set's last. Like append, it is for a set that is still being made.
func (s Set) Extended(run Range) Set {
	switch last := len(s) - 1; {
	case run.Len() <= 0:
	case last >= 0 && run.Lo <= s[last].Hi:
		s[last].Hi = max(s[last].Hi, run.Hi)
	default:
		s = append(s, run)
	}
	return s
}

// Len returns the number of shards in a set.
func (s Set) Len() (shards int) {
	for _, run := range s {
		shards += run.Len()
	}
	return shards
}

// Union returns the shards that are in either set.
func (s Set) Union(t Set) Set { return SetOf(slices.Concat(s, t)...) }

// Intersect returns the shards that are in both sets.
func (s Set) Intersect(t Set) (both Set) {
	for _, run := range s {
		for _, other := range t.overlapping(run) {
			both = append(both, Range{max(run.Lo, other.Lo), min(run.Hi, other.Hi)})
		}
	}
	return both
}

// Minus returns the shards of s that are not in t.
func (s Set) Minus(t Set) (rest Set) {
	for _, run := range s {
		for _, other := range t.overlapping(run) {
			rest = rest.Extended(Range{run.Lo, other.Lo})
			run.Lo = other.Hi
		}
		rest = rest.Extended(run)
	}
	return rest
}

// overlapping returns the runs that have a shard in common with r.
func (s Set) overlapping(r Range) Set {
	first := sort.Search(len(s), func(i int) bool { return s[i].Hi > r.Lo })
	end := sort.Search(len(s), func(i int) bool { return s[i].Lo >= r.Hi })
	return s[first:end]
}

// Nodes lists, left to right, the largest nodes within a set of the tree over so many shards.
func (s Set) Nodes(shards int) (nodes []Range) {
	for _, run := range s {
		nodes = appendNodes(nodes, Range{0, shards}, run)
	}
	return nodes
}

// Parent returns the node above one that is not the root, in the tree over so many shards.
func Parent(shards int, node Range) Range {
	for at := (Range{0, shards}); ; {
		switch left, right := at.Split(); {
		case left == node || right == node:
			return at
		case node.Lo < left.Hi:
			at = left
		default:
			at = right
		}
	}
}
