package topology

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/rondo-go/rondo/internal/property"
)

var (
	in0      = Ref{Buffer: Input, Hi: 1}
	in1      = Ref{Buffer: Input, Index: 1, Hi: 1}
	out0     = Ref{Buffer: Output, Hi: 1}
	scratch0 = Ref{Buffer: Scratch, Hi: 1}
)

type group []*Schedule

func (g group) step(rank, round, i int) *Step { return &g[rank].Rounds[round][i] }

func (g group) then(rank int, s Step) { g[rank].Rounds = append(g[rank].Rounds, []Step{s}) }

func (g group) flatten(rank int) { g[rank].Rounds = [][]Step{slices.Concat(g[rank].Rounds...)} }

func (g group) each(change func(rank int)) {
	for rank := range g {
		change(rank)
	}
}

func swap(s *Step) { s.A, s.B = s.B, s.A }

// In pair, each rank has one round: it sends its input, and combines.
var (
	pair        = Spec{Algorithm: Doubling, Ranks: 2}
	orderedPair = Spec{Algorithm: Doubling, Ranks: 2, Ordered: true}
	ringPair    = Spec{Algorithm: Ring, Ranks: 2}
	barrier4    = Spec{Collective: Barrier, Algorithm: Doubling, Ranks: 4}
	scanPair    = Spec{Collective: Scan, Algorithm: Ring, Ranks: 2}
	allToAll    = Spec{Collective: AllToAll, Algorithm: Direct, Ranks: 2}

	// In these each rank copies into its slots, and then sends and receives in one round.
	relayedGather   = Spec{Collective: AllGather, Algorithm: Doubling, Ranks: 2}
	relayedScatter  = Spec{Collective: ReduceScatter, Algorithm: Halving, Ranks: 2, Ordered: true}
	relayedAllToAll = Spec{Collective: AllToAll, Algorithm: Doubling, Ranks: 2}
)

var faults = []struct {
	want  string
	spec  Spec
	spoil func(g group)
}{
	{"lacks input 0 of rank 1", pair, func(g group) { g.then(0, Step{Action: Copy, Dst: out0, A: in0}) }},
	{"holds input 0 of rank 1 twice", pair, func(g group) { g.then(1, Step{Action: Combine, Dst: out0, A: out0, B: in0}) }},
	{"is never written", scanPair, func(g group) { g[0].Rounds[0] = g[0].Rounds[0][:1] }},
	{"does not belong there", scanPair, func(g group) {
		g.then(1, Step{Action: Send, A: in0})
		g.then(0, Step{Action: Copy, Peer: 1, Dst: out0, A: out0.incoming()})
	}},
	{"not the same expression", pair, func(g group) { swap(g.step(1, 0, 1)) }},
	{"out of rank order", orderedPair, func(g group) { g.each(func(r int) { swap(g.step(r, 0, 1)) }) }},
	{"rank 1 is left of rank 0", scanPair, func(g group) { swap(g.step(1, 0, 0)) }},
	{"before it has heard from rank 1", barrier4, func(g group) { g.each(func(r int) { g[r].Rounds = g[r].Rounds[:1] }) }},
	{"can end before it has heard", barrier4, func(g group) {
		g.each(func(r int) {
			g[r].Scratch, g.step(r, 1, 1).Dst = 1, scratch0
			g.flatten(r)
		})
	}},
	{"deadlock", pair, func(g group) {
		g.each(func(r int) { g[r].Rounds = [][]Step{{*g.step(r, 0, 1)}, {*g.step(r, 0, 0)}} })
	}},
	{"waits for ever for message 0 from rank 0", pair, func(g group) { g[0].Rounds[0] = g[0].Rounds[0][1:] }},
	{"rank 1 never receives", pair, func(g group) { g.then(0, Step{Action: Send, Peer: 1, Seq: 1, A: in0}) }},
	{"Seq is 1, but should be 0", pair, func(g group) { g.step(0, 0, 0).Seq = 1 }},
	{"peer 0 is not another rank", pair, func(g group) { g.step(0, 0, 0).Peer = 0 }},
	{"peer 2 is not another rank", pair, func(g group) { g.step(0, 0, 1).Peer = 2 }},
	{"expects parts [0,1), but rank 0 sent [0,2)", ringPair, func(g group) {
		g.each(func(r int) { g[r].Widest = 2 })
		g.step(0, 0, 0).A.Hi = 2
	}},
	{"wider than Widest", ringPair, func(g group) { g.step(0, 0, 0).A.Hi = 2 }},
	{"operands name different parts", ringPair, func(g group) { g.step(0, 0, 1).Dst.Lo = 0 }},
	{"not a range within", pair, func(g group) { g.step(0, 0, 0).A.Hi = 2 }},
	{"writes to an input", pair, func(g group) { g.step(0, 0, 1).Dst = in0 }},
	{"reads part 0 of output 0 before", pair, func(g group) { g.step(0, 0, 1).A = out0 }},
	{"step 2: it conflicts", ringPair, func(g group) { g.flatten(0) }},         // read after write
	{"step 1: it conflicts", pair, func(g group) { g.step(0, 0, 0).A = out0 }}, // write after read
	{"conflicts", barrier4, func(g group) { g.flatten(0) }},                    // two writes
	{"has no scratch 0", pair, func(g group) { g.step(0, 0, 1).Dst = scratch0 }},
	{"has no input 1", pair, func(g group) { g.step(0, 0, 0).A = in1 }},
	{"has no output 0", Spec{Collective: Broadcast, Algorithm: Tree, Ranks: 2}, func(g group) {
		g.then(0, Step{Action: Copy, Dst: out0, A: in0})
	}},
	{"has no op", barrier4, func(g group) { g.then(0, Step{Action: Combine, Dst: out0, A: in0, B: in0}) }},
	{"action 9 is unknown", pair, func(g group) { g.step(0, 0, 0).Action = 9 }},
	{"do not fit its action", pair, func(g group) { g.step(0, 0, 1).Action = Copy }},
	{"only be one operand", pair, func(g group) { g.step(0, 0, 1).A = out0.incoming() }},
	{"whose length may differ", allToAll, func(g group) { g.step(0, 0, 0).A = in0 }},
	{"must have one part", allToAll, func(g group) { g[0].Parts = 2 }},
	{"cannot have scratch", allToAll, func(g group) { g[0].Scratch = 1 }},
	{"puts input 0 of rank 1 in relay 0", relayedGather, func(g group) { g[0].Slots[1] = 0 }},
	{"puts input 1 of rank 0 in relay 0", relayedScatter, func(g group) { g[0].Slots[1] = 0 }},
	{"rank 1 is left of rank 0", relayedScatter, func(g group) { swap(g.step(0, 1, 1)) }},
	{"not a range within [0,1)", relayedGather, func(g group) { g[0].Slots = g[0].Slots[:1] }},
	{"a rank that is not in the group", relayedGather, func(g group) { g[0].Slots[1] = 2 }},
	{"has 9 slots", relayedGather, func(g group) { g[0].Slots = make([]int, 9) }},
	{"cannot have slots", pair, func(g group) { g[0].Slots = []int{0} }},
	{"both ends of a message must use them", relayedAllToAll, func(g group) { g.step(0, 2, 0).A = in1 }},
	{"overlaps an operand in part", relayedAllToAll, func(g group) {
		g.then(0, Step{Action: Copy, Dst: Ref{Buffer: Relay, Lo: 1, Hi: 3}, A: Ref{Buffer: Relay, Hi: 2}})
	}},
	{"disagrees with rank 0", pair, func(g group) { g[1].Parts = 2 }},
	{"has 0 parts", pair, func(g group) { g[0].Parts = 0 }},
	{"Widest is 2", pair, func(g group) { g[0].Widest = 2 }},
	{"has 1000 scratch buffers", pair, func(g group) { g[0].Scratch = 1000 }},
	{"schedule is nil", pair, func(g group) { g[0] = nil }},
}

func TestCheckRejectsBrokenSchedules(t *testing.T) {
	for _, f := range faults {
		t.Run(f.want, func(t *testing.T) {
			schedules := buildAll(t, f.spec, Layout{})
			f.spoil(schedules)
			_, err := Check(f.spec, Layout{}, schedules)
			wantError(t, err, f.want)
		})
	}
}

// Both trees count each shard once and in order; only their shape differs.
func TestCheckRejectsAnotherShardTree(t *testing.T) {
	leaningRight := buildAll(t, Spec{Algorithm: Direct, Ranks: 3, Ordered: true}, Layout{})
	_, err := Check(Spec{Collective: ReduceShards, Ranks: 3, Shards: 3}, Layout{}, leaningRight)
	wantError(t, err, "not the fixed tree")
}

func TestCheckRefusesBadArguments(t *testing.T) {
	_, err := Check(pair, Layout{}, nil)
	wantError(t, err, "0 schedules for 2 ranks")
	_, err = Check(Spec{}, Layout{}, nil)
	wantError(t, err, "0 ranks")
}

func TestEveryStepIsNeeded(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		spec, layout := drawCall(t)
		spec.Algorithm = Choose(spec, layout, 1<<20)
		schedules := buildAll(t, spec, layout)
		s := rapid.SampledFrom(schedules).Draw(t, "victim")
		if len(s.Rounds) == 0 {
			return
		}
		round := &s.Rounds[rapid.IntRange(0, len(s.Rounds)-1).Draw(t, "round")]
		i := rapid.IntRange(0, len(*round)-1).Draw(t, "step")
		*round = slices.Delete(*round, i, i+1)
		if _, err := Check(spec, layout, schedules); err == nil {
			t.Fatalf("%+v passes without a step", spec)
		}
	})
}
