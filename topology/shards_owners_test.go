package topology

import (
	"math/bits"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/rondo-go/rondo/internal/property"
)

// ownedBy returns the spec in which each shard has the given owner.
func ownedBy(spec Spec, owners []int) Spec {
	var ends, ranks []int
	for shard, rank := range owners {
		if shard+1 == len(owners) || owners[shard+1] != rank {
			ends = append(ends, shard+1)
			ranks = append(ranks, rank)
		}
	}
	spec.Collective = ReduceShards
	spec.Algorithm = Tree
	spec.Shards = len(owners)
	return spec.WithOwners(ends, ranks)
}

func TestShardsOfAnyOwnersGiveTheFixedTree(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		spec, layout := drawCall(t)
		var owners []int
		for range rapid.IntRange(1, 60).Draw(t, "runs") {
			rank := rapid.IntRange(0, spec.Ranks-1).Draw(t, "rank")
			owners = append(owners, labels(rapid.IntRange(1, 9).Draw(t, "length"), func(int) int { return rank })...)
		}
		spec = ownedBy(spec, owners)
		if _, err := Check(spec, layout, buildAll(t, spec, layout)); err != nil {
			t.Fatalf("%v: %v", owners, err)
		}
	})
}

func TestInterleavedShardsTakeFewSteps(t *testing.T) {
	const ranks, shards = 7, 1000
	spec := ownedBy(Spec{Ranks: ranks}, labels(shards, func(shard int) int { return shard % ranks }))
	cost, err := Check(spec, Layout{}, buildAll(t, spec, Layout{}))
	if most := bits.Len(shards) + bits.Len(ranks); err != nil || cost.Steps > most {
		t.Errorf("got %d steps and the error %v, want at most %d", cost.Steps, err, most)
	}
}

func TestOwnersThatDoNotFitAreRefused(t *testing.T) {
	spec := Spec{Collective: ReduceShards, Algorithm: Tree, Ranks: 2, Shards: 4}
	for _, c := range [][2][]int{
		{nil, nil}, {{4}, {0, 1}}, {{3}, {0}}, {{4}, {2}}, {{4}, {-1}}, {{0, 4}, {0, 1}}, {{2, 4}, {1, 1}}, {{4, 4}, {0, 1}},
	} {
		if _, err := Build(spec.WithOwners(c[0], c[1]), Layout{}, 0); err == nil || !strings.Contains(err.Error(), "owners do not fit") {
			t.Errorf("ends %v and ranks %v: got %v", c[0], c[1], err)
		}
	}
}
