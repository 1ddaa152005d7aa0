package topology

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/rondo-go/rondo/internal/property"
)

// reporter is what testing.T and rapid.T have in common.
type reporter interface {
	Helper()
	Fatalf(format string, args ...any)
}

func buildAll(t reporter, spec Spec, layout Layout) []*Schedule {
	t.Helper()
	schedules := make([]*Schedule, spec.Ranks)
	for rank := range schedules {
		var err error
		if schedules[rank], err = Build(spec, layout, rank); err != nil {
			t.Fatalf("%+v, %v: %v", spec, layout, err)
		}
	}
	return schedules
}

// proven builds a spec's schedules, and requires them to be right and lean.
func proven(t reporter, spec Spec, layout Layout) Cost {
	t.Helper()
	schedules := buildAll(t, spec, layout)
	cost, err := Check(spec, layout, schedules)
	if err != nil {
		t.Fatalf("%+v, %v: %v", spec, layout, err)
	}
	widest := 1
	for rank, s := range schedules {
		if fault := waste(spec, layout, s); fault != "" {
			t.Fatalf("%+v, %v: rank %d has %s", spec, layout, rank, fault)
		}
		widest = max(widest, widestSend(s))
		if len(s.Slots) > s.mostSlots {
			t.Fatalf("%+v, %v: rank %d has %d slots, but blocks are cut for %d", spec, layout, rank, len(s.Slots), s.mostSlots)
		}
	}
	// What a zone's leader bundles depends on the root, so there Widest is only a bound.
	bounded := spec.Algorithm == leaders && spec.Collective.byRank()
	if schedules[0].Widest != widest && !bounded {
		t.Fatalf("%+v, %v: Widest is %d, want %d", spec, layout, schedules[0].Widest, widest)
	}
	return cost
}

func widestSend(s *Schedule) (widest int) {
	for _, round := range s.Rounds {
		for i := 0; i < len(round) && round[i].Action == Send; i++ {
			widest = max(widest, round[i].A.Hi-round[i].A.Lo)
		}
	}
	return widest
}

// waste names something that would slow the executor down, if there is any.
func waste(spec Spec, layout Layout, s *Schedule) string {
	// A zone's leader needs somewhere to combine the values that come before its own.
	leadsZone := spec.Algorithm == leaders && layout.Zone != nil
	if s.Scratch > 0 && !leadsZone && spec.Collective != Reduce && spec.Collective != ExclusiveScan {
		return "needless scratch"
	}
	copies, combines := false, false
	for _, round := range s.Rounds {
		if len(round) == 0 {
			return "an empty round"
		}
		for i := range round {
			step := &round[i]
			if i > 0 && step.Action == Send && round[i-1].Action != Send {
				return "a send after another step"
			}
			copies = copies || step.Action == Copy && !step.Receives()
			combines = combines || step.Action == Combine
		}
	}
	if copies && len(s.Slots) == 0 && (combines || spec.Collective == AllReduce && spec.Ranks > 1) {
		return "a needless copy"
	}
	return ""
}

func labels(ranks int, of func(rank int) int) []int {
	l := make([]int, ranks)
	for r := range l {
		l[r] = of(r)
	}
	return l
}

func oneHost(ranks int) Layout { return Layout{Host: make([]int, ranks)} }

func layouts(a Algorithm, n int) []Layout {
	if a != Ring && a != Hierarchical && a != leaders {
		return []Layout{{}}
	}
	return []Layout{
		{},
		oneHost(n),
		{Worker: make([]int, n)},
		{Worker: labels(n, func(r int) int { return r / 2 }), Host: labels(n, func(r int) int { return r / 6 })},
		{Worker: labels(n, func(r int) int { return r % 2 }), Host: labels(n, func(r int) int { return -7 * (r % 3) })},
		{Worker: labels(n, func(r int) int { return r % 3 }), Host: make([]int, n)},
		{Worker: labels(n, func(r int) int { return min(r%5, 1) }), Host: make([]int, n)},
		{Worker: labels(n, func(r int) int { return r / 11 })},
		{Zone: allRanks(n)},
		{Worker: labels(n, func(r int) int { return r / 2 }), Host: labels(n, func(r int) int { return r / 8 }), Zone: labels(n, func(r int) int { return r / 4 % 3 })},
	}
}

// variants returns the specs that differ from one in order, root and shards.
func variants(spec Spec, m method) []Spec {
	n := spec.Ranks
	roots, shards := []int{0}, []int{0}
	if spec.Collective.rooted() {
		roots = slices.Compact([]int{0, n / 3, n / 2, n - 1})
	}
	if spec.Collective == ReduceShards {
		shards = []int{1, 2, 7, n, n + 1, 3*n - 1, 64, 1000, math.MaxInt}
	}
	var specs []Spec
	for _, spec.Root = range roots {
		for _, spec.Shards = range shards {
			specs = append(specs, spec)
			if spec.Collective.combines() && !m.reorders {
				ordered := spec
				ordered.Ordered = true
				specs = append(specs, ordered)
			}
		}
	}
	return specs
}

func TestEveryScheduleIsRight(t *testing.T) {
	t.Parallel()
	sizes := append(labels(33, func(i int) int { return i + 1 }), 64, 127)
	for c, ms := range methods {
		for _, m := range ms {
			t.Run(fmt.Sprint(Collective(c), "/", m.algorithm), func(t *testing.T) {
				t.Parallel()
				for _, n := range sizes {
					for _, spec := range variants(Spec{Collective: Collective(c), Algorithm: m.algorithm, Ranks: n}, m) {
						for _, layout := range layouts(m.algorithm, n) {
							proven(t, spec, layout)
						}
					}
				}
			})
		}
	}
}

func drawCall(t *rapid.T) (Spec, Layout) {
	n := rapid.IntRange(1, 40).Draw(t, "ranks")
	someLabels := rapid.OneOf(rapid.Just([]int(nil)), rapid.SliceOfN(rapid.IntRange(-2, 4), n, n))
	return Spec{
		Collective: Collective(rapid.IntRange(0, len(Collectives())-1).Draw(t, "collective")),
		Algorithm:  Algorithm(rapid.IntRange(0, len(Algorithms())-1).Draw(t, "algorithm")),
		Ranks:      n,
		Root:       rapid.IntRange(0, n-1).Draw(t, "root"),
		Shards:     rapid.IntRange(1, 300).Draw(t, "shards"),
		Ordered:    rapid.Bool().Draw(t, "ordered"),
	}, Layout{Worker: someLabels.Draw(t, "workers"), Host: someLabels.Draw(t, "hosts"), Zone: someLabels.Draw(t, "zones")}
}

func TestWhateverIsChosenIsRight(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		spec, layout := drawCall(t)
		layout.Sockets = rapid.Bool().Draw(t, "sockets")
		spec.Algorithm = Choose(spec, layout, rapid.Int64().Draw(t, "bytes"))
		proven(t, spec, layout)
	})
}

func TestBarrierIsLean(t *testing.T) {
	for n, want := range map[int]int{1: 0, 2: 1, 3: 2, 8: 3, 9: 4, 1000: 10} {
		spec := Spec{Collective: Barrier, Algorithm: Doubling, Ranks: n}
		if got := proven(t, spec, Layout{}); got != (Cost{Steps: want}) {
			t.Errorf("%d ranks cost %+v, want %d steps and no bytes", n, got, want)
		}
		if got := len(slices.Concat(buildAll(t, spec, Layout{})[0].Rounds...)); got != 2*want {
			t.Errorf("%d ranks: rank 0 has %d steps, want a send and a receive in each of %d rounds", n, got, want)
		}
	}
}

func TestOneRankPerHostUsesTheNetwork(t *testing.T) {
	const n = 12
	layout := Layout{Host: labels(n, func(r int) int { return r % 3 })}
	for _, a := range []Algorithm{Ring, Hierarchical} {
		senders := map[int]bool{}
		for rank, s := range buildAll(t, Spec{Algorithm: a, Ranks: n}, layout) {
			for _, step := range slices.Concat(s.Rounds...) {
				if step.Action == Send && layout.Host[step.Peer] != layout.Host[rank] {
					senders[rank] = true
				}
			}
		}
		if len(senders) != 3 {
			t.Errorf("%v: ranks %v send between 3 hosts, want one on each", a, senders)
		}
	}
}

func TestBuildReachesTheLimit(t *testing.T) {
	for c, ms := range methods {
		for _, m := range ms {
			spec := Spec{Collective: Collective(c), Algorithm: m.algorithm, Ranks: maxRanks, Shards: 1}
			if s, err := Build(spec, Layout{}, maxRanks-1); err != nil || len(s.Rounds) == 0 {
				t.Errorf("%+v: no schedule: %v", spec, err)
			}
		}
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}

func TestBuildRefusesBadArguments(t *testing.T) {
	for _, c := range []struct {
		spec   Spec
		layout Layout
		rank   int
		want   string
	}{
		{spec: Spec{Algorithm: Ring}, want: "0 ranks: use 1 to 16384"},
		{spec: Spec{Algorithm: Ring, Ranks: math.MaxInt}, want: "use 1 to 16384"},
		{spec: Spec{Algorithm: Ring, Ranks: 2}, rank: 2, want: "rank 2 is not in the group"},
		{spec: Spec{Algorithm: Ring, Ranks: 2}, rank: -1, want: "rank -1 is not in the group"},
		{spec: Spec{Algorithm: Ring, Ranks: 2}, layout: oneHost(3), want: "3 labels for 2 ranks"},
		{spec: Spec{Ranks: 2}, want: "no auto schedule for all-reduce: call Choose"},
		{spec: Spec{Algorithm: 99, Ranks: 2}, want: "no algorithm(99) schedule"},
		{spec: Spec{Algorithm: Ring, Ranks: 2, Ordered: true}, want: "one of doubling, halving, tree, direct, one-shot"},
		{spec: Spec{Collective: 99, Algorithm: Ring, Ranks: 2}, want: "unknown collective(99)"},
		{spec: Spec{Collective: Gather, Algorithm: Ring, Ranks: 2}, want: "no ring schedule for gather"},
		{spec: Spec{Collective: Reduce, Algorithm: Tree, Ranks: 2, Root: 2}, want: "root 2 is not in the group"},
		{spec: Spec{Collective: ReduceShards, Algorithm: Tree, Ranks: 2}, want: "0 shards"},
	} {
		_, err := Build(c.spec, c.layout, c.rank)
		wantError(t, err, c.want)
	}
}
