package shardtree

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/rondo-go/rondo/internal/property"
)

func (s Set) has(shard int) bool { return len(s.overlapping(Range{shard, shard + 1})) > 0 }

func setWhere(shards int, in func(shard int) bool) (s Set) {
	for shard := range shards {
		if in(shard) {
			s = s.Extended(Range{shard, shard + 1})
		}
	}
	return s
}

func drawSet(t *rapid.T, shards int) Set {
	var runs []Range
	for range rapid.IntRange(0, 6).Draw(t, "runs") {
		runs = append(runs, Range{rapid.IntRange(0, shards).Draw(t, "lo"), rapid.IntRange(0, shards).Draw(t, "hi")})
	}
	return SetOf(runs...)
}

func TestSetsMatchTheirDefinitions(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		const shards = 40
		a, b := drawSet(t, shards), drawSet(t, shards)
		for name, c := range map[string]struct{ got, want Set }{
			"union":        {a.Union(b), setWhere(shards, func(i int) bool { return a.has(i) || b.has(i) })},
			"intersection": {a.Intersect(b), setWhere(shards, func(i int) bool { return a.has(i) && b.has(i) })},
			"difference":   {a.Minus(b), setWhere(shards, func(i int) bool { return a.has(i) && !b.has(i) })},
			"nodes":        {SetOf(a.Nodes(shards)...), a},
		} {
			if !slices.Equal(c.got, c.want) {
				t.Fatalf("the %s of %v and %v is %v, want %v", name, a, b, c.got, c.want)
			}
		}
	})
}

func TestParentUndoesSplit(t *testing.T) {
	for shards := 2; shards < 40; shards++ {
		parents := map[Range]Range{}
		recordParents(parents, Range{0, shards})
		for node, want := range parents {
			if got := Parent(shards, node); got != want {
				t.Fatalf("among %d shards the parent of %v is %v, want %v", shards, node, got, want)
			}
		}
	}
}

func idsUpTo(n int) (ids []uint32) {
	for id := range n {
		ids = append(ids, uint32(id))
	}
	return ids
}

// owners fails the test unless each shard is in exactly one share.
func owners(t rapid.TB, d *Deal) []uint32 {
	if all := SetOf(slices.Concat(d.Shares...)...); !slices.Equal(all, Set{{0, d.Shards}}) || slices.Concat(d.Shares...).Len() != d.Shards {
		t.Fatalf("%v is not a division of %d shards", d.Shares, d.Shards)
	}
	ids := make([]uint32, d.Shards)
	for rank, share := range d.Shares {
		for _, run := range share {
			for shard := run.Lo; shard < run.Hi; shard++ {
				ids[shard] = d.Members[rank]
			}
		}
	}
	return ids
}

// leastMoves counts the shards that any level deal among members must move.
func leastMoves(before *Deal, members []uint32) int {
	var counts []int
	for rank, id := range before.Members {
		if slices.Contains(members, id) {
			counts = append(counts, before.Shares[rank].Len())
		}
	}
	moves, long := before.Shards, before.Shards%len(members)
	for _, count := range counts {
		kept := min(count, before.Shards/len(members))
		if count > kept && long > 0 {
			kept++
			long--
		}
		moves -= kept
	}
	return moves
}

func TestDealsStayLevelAndMoveNoMoreThanTheyMust(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		founders := rapid.IntRange(1, 20).Draw(t, "founders")
		deal, nextID := Even(rapid.IntRange(1, 300).Draw(t, "shards"), idsUpTo(founders)), uint32(founders)
		for range 12 {
			members := slices.DeleteFunc(slices.Clone(deal.Members), func(uint32) bool { return rapid.IntRange(0, 5).Draw(t, "fate") == 5 })
			joiners := max(rapid.IntRange(0, 2).Draw(t, "joiners"), 1-len(members))
			for range joiners {
				members = append(members, nextID)
				nextID++
			}
			kept, _ := deal.Among(members, nil)
			next := kept.Level(nil)
			if joiners == 0 && !slices.Equal(owners(t, kept), owners(t, next)) {
				t.Fatalf("deaths alone left %v uneven", kept.Shares)
			}
			moves, after := 0, owners(t, next)
			for shard, id := range owners(t, deal) {
				if after[shard] != id {
					moves++
				}
			}
			if counts := lengths(next.Shares); slices.Max(counts)-slices.Min(counts) > 1 || moves != leastMoves(deal, members) {
				t.Fatalf("%+v became %+v in %d moves, want %d", deal, next, moves, leastMoves(deal, members))
			}
			deal = next
		}
	})
}

func TestOnlyLongChurnScattersADeal(t *testing.T) {
	const size = 16
	deal, replaced := Even(1<<20, idsUpTo(size)), 0
	for ; !deal.Scattered() && replaced < 1000; replaced++ {
		victim := replaced * 7 % size
		deal, _ = deal.Among(slices.Delete(slices.Clone(deal.Members), victim, victim+1), nil)
		deal, _ = deal.Among(append(slices.Clone(deal.Members), uint32(size+replaced)), nil)
		deal = deal.Level(nil)
	}
	if replaced < size || replaced == 1000 {
		t.Errorf("the deal was scattered after %d replacements", replaced)
	}
}

func TestDealsRespectAbilitiesAndThenStay(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		shards, members := rapid.IntRange(1, 100).Draw(t, "shards"), idsUpTo(rapid.IntRange(1, 9).Draw(t, "members"))
		able := make(Abilities, len(members))
		for rank := range able {
			able[rank] = drawSet(t, shards)
		}
		uncovered := Set{{0, shards}}.Minus(SetOf(slices.Concat(able...)...))
		if _, stranded := Even(shards, members).Among(members, able); !slices.Equal(stranded, uncovered) {
			t.Fatalf("%v are stranded, want %v", stranded, uncovered)
		}
		able[0] = able[0].Union(uncovered)
		deal, _ := Even(shards, members).Among(members, able)
		deal = deal.Level(able)
		for shard, id := range owners(t, deal) {
			if !able[id].has(shard) {
				t.Fatalf("member %d got shard %d, and can compute only %v", id, shard, able[id])
			}
		}
		again, _ := deal.Among(members, able)
		if again = again.Level(able); !slices.Equal(owners(t, again), owners(t, deal)) {
			t.Fatalf("with nothing changed, %v became %v", deal.Shares, again.Shares)
		}
	})
}

// Here narrowing a gap leaves a member over its quota, with a shard that one under its quota can compute.
func TestOneLevellingIsEnough(t *testing.T) {
	able := Abilities{{{0, 26}, {57, 63}, {84, 100}}, {{0, 23}}, {{0, 57}}, {{0, 30}, {63, 84}}}
	deal, _ := Even(100, idsUpTo(4)).Among(idsUpTo(4), able)
	deal = deal.Level(able)
	if again := deal.Level(able); !slices.Equal(owners(t, again), owners(t, deal)) {
		t.Errorf("%v became %v", deal.Shares, again.Shares)
	}
}

func TestSpreadIsTheBestDivision(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		loads := make([]Load, rapid.IntRange(1, 6).Draw(t, "members"))
		for i := range loads {
			loads[i] = Load{Busy: rapid.Int64Range(0, 50).Draw(t, "busy"), Pace: rapid.Int64Range(1, 9).Draw(t, "pace")}
		}
		shards, greedy := rapid.IntRange(1, 60).Draw(t, "shards"), make([]int, len(loads))
		for range shards {
			best := 0
			for i, l := range loads {
				if l.finish(greedy[i]+1) < loads[best].finish(greedy[best]+1) {
					best = i
				}
			}
			greedy[best]++
		}
		if got := spread(loads, shards); !slices.Equal(got, greedy) {
			t.Fatalf("%d shards over %v: got %v, want %v", shards, loads, got, greedy)
		}
	})
}

func TestSpreadTakesTimesThatWouldOverflow(t *testing.T) {
	worst := Load{Busy: math.MaxInt64, Pace: math.MaxInt64}
	if got := spread([]Load{worst, {Pace: 3}}, 1<<24); !slices.Equal(got, []int{0, 1 << 24}) {
		t.Errorf("got %v", got)
	}
	if got := spread([]Load{worst, worst}, 1<<24); got[0]+got[1] != 1<<24 {
		t.Errorf("got %v", got)
	}
}
