package shardtree

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/rondo-go/rondo/internal/property"
)

func TestSplit(t *testing.T) {
	for r, mid := range map[Range]int{{0, 2}: 1, {0, 3}: 2, {0, 8}: 4, {0, 9}: 8, {8, 14}: 12, {5, 6}: 6, {5, 5}: 5, {5, 2}: 2} {
		if left, right := r.Split(); left != (Range{r.Lo, mid}) || right != (Range{mid, r.Hi}) {
			t.Errorf("%v splits into %v and %v, want a cut at %d", r, left, right, mid)
		}
	}
}

// recordParents maps every node below one to its parent.
func recordParents(parents map[Range]Range, at Range) {
	if at.Hi-at.Lo > 1 {
		left, right := at.Split()
		parents[left], parents[right] = at, at
		recordParents(parents, left)
		recordParents(parents, right)
	}
}

func TestNodesAreMaximalAndCoverEverything(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		shards, ranks := rapid.IntRange(1, 200).Draw(t, "shards"), rapid.IntRange(1, 40).Draw(t, "ranks")
		root := Range{0, shards}
		parents := map[Range]Range{root: {-1, shards}}
		recordParents(parents, root)
		next := 0
		for rank := range ranks {
			nodes := Nodes(shards, ranks, rank)
			run := Range{next, next}
			if len(nodes) > 0 {
				run.Hi = nodes[len(nodes)-1].Hi
			}
			for _, at := range nodes {
				if parent, ok := parents[at]; !ok || at.Lo != next || run.contains(parent) {
					t.Fatalf("rank %d: %v is not the largest node from shard %d", rank, at, next)
				}
				next = at.Hi
			}
			if extra := run.Hi - run.Lo - shards/ranks; extra != 0 && extra != 1 {
				t.Fatalf("rank %d: run %v is not balanced", rank, run)
			}
		}
		if next != shards {
			t.Fatalf("the runs end at shard %d", next)
		}
	})
}

func TestNodesOfNobody(t *testing.T) {
	for _, c := range [][3]int{{0, 2, 0}, {-1, 2, 0}, {4, 0, 0}, {4, 2, 2}, {4, 2, -1}, {1, 2, 1}} {
		if got := Nodes(c[0], c[1], c[2]); got != nil {
			t.Errorf("Nodes%v = %v, want nil", c, got)
		}
	}
}
