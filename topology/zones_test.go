package topology

import (
	"math"
	"slices"
	"testing"
)

// zoneCrossings returns how many buffers' worth go from one zone to another, and the most
// such crossings in a chain of messages of which each waits for the one before.
func zoneCrossings(schedules []*Schedule, zones []int) (buffers float64, sequential int) {
	type message struct{ from, to, seq int }
	behind := map[message]int{}
	next, heard := make([]int, len(schedules)), make([]int, len(schedules))
	// advance runs a rank's next round, if all its messages have been sent.
	advance := func(rank int) bool {
		s := schedules[rank]
		if next[rank] == len(s.Rounds) {
			return false
		}
		latest := heard[rank]
		for _, step := range s.Rounds[next[rank]] {
			if m := (message{rank, step.Peer, step.Seq}); step.Action == Send {
				if _, sent := behind[m]; !sent && zones[rank] != zones[step.Peer] {
					buffers += float64(step.A.width()) / float64(s.Parts)
					behind[m] = heard[rank] + 1
				} else if !sent {
					behind[m] = heard[rank]
				}
			} else if step.Receives() {
				crossings, sent := behind[message{step.Peer, rank, step.Seq}]
				if !sent {
					return false
				}
				latest = max(latest, crossings)
			}
		}
		heard[rank] = latest
		next[rank]++
		return true
	}
	for moved := true; moved; {
		sent := len(behind)
		moved = false
		for rank := range schedules {
			moved = advance(rank) || moved
		}
		moved = moved || len(behind) > sent
	}
	return buffers, slices.Max(heard)
}

// The ranks are dealt to the zones in turn, which is the worst order for a schedule that ignores them.
func TestAutoCrossesZonesLeast(t *testing.T) {
	t.Parallel()
	for _, shape := range []struct{ zones, hostsEach, ranksEach int }{{2, 4, 1}, {2, 2, 4}, {3, 3, 2}, {4, 1, 1}, {5, 1, 3}, {8, 5, 1}} {
		z, n := shape.zones, shape.zones*shape.hostsEach*shape.ranksEach
		layout := Layout{Zone: labels(n, func(r int) int { return r % z }), Host: labels(n, func(r int) int { return r / z / shape.ranksEach })}
		foreign := n - n/z
		for _, c := range []struct {
			collective Collective
			bytes      int64
			// The fewest buffers that any schedule can send across. A tiny all-reduce sends more, to save a crossing.
			buffers, sequential int
		}{
			{Barrier, 0, z * (z - 1), 1},
			{AllReduce, 8, z * (z - 1), 1},
			{AllReduce, 64 << 20, 2 * (z - 1), min(z-1, 2)},
			{Broadcast, 8, z - 1, 1},
			{Broadcast, 64 << 20, z - 1, z - 1},
			{Reduce, 8, z - 1, 1},
			{AllGather, 8, z * foreign, 1},
			{AllGather, 16 << 20, z * foreign, 1},
			{ReduceScatter, 8, z * foreign, 1},
			{ReduceScatter, 16 << 20, z * foreign, 1},
			{Gather, 8, foreign, 1},
			{Gather, 16 << 20, foreign, 1},
			{Scatter, 8, foreign, 1},
			{Scatter, 16 << 20, foreign, 1},
			{AllToAll, 8, n * foreign, 1},
		} {
			spec := Spec{Collective: c.collective, Ranks: n, Root: n - 1}
			spec.Algorithm = Choose(spec, layout, c.bytes)
			proven(t, spec, layout)
			buffers, sequential := zoneCrossings(buildAll(t, spec, layout), layout.Zone)
			if math.Abs(buffers-float64(c.buffers)) > 1e-9 || sequential < 1 || sequential > c.sequential {
				t.Errorf("%+v: %v of %d bytes by %v sends %g buffers across, %d times in a row; want %d and %d",
					shape, c.collective, c.bytes, spec.Algorithm, buffers, sequential, c.buffers, c.sequential)
			}
		}
	}
}

func TestManyZonesStillMeanFewPeers(t *testing.T) {
	const n = 2 * 100
	layout := Layout{Zone: hostsOf(n, 2).Host}
	for _, c := range []Collective{AllReduce, Barrier, Broadcast, Reduce, AllGather, Gather, Scatter, ReduceScatter} {
		for _, bytes := range []int64{8, 64 << 20} {
			spec := Spec{Collective: c, Ranks: n}
			if peers := peersOf(plan(t, spec, layout, bytes, 0)); peers > 2*ceilLog2(n) {
				t.Errorf("%v of %d bytes: rank 0 has %d peers", c, bytes, peers)
			}
		}
	}
}

// Hosts may be far apart though nobody has said so. Then the bytes that the busiest sends decide a large call's time.
func TestLargeCallsSpareEveryLinkWithNoZones(t *testing.T) {
	const bytes = 64 << 20
	for n := 2; n <= 16; n++ {
		for collective, least := range map[Collective]float64{
			AllReduce: 2 * float64(n-1) / float64(n), Broadcast: 1, AllGather: float64(n - 1), ReduceScatter: float64(n - 1),
		} {
			spec := Spec{Collective: collective, Ranks: n}
			spec.Algorithm = Choose(spec, Layout{}, bytes)
			if busiest := proven(t, spec, Layout{}).Busiest; busiest > least+1e-9 {
				t.Errorf("%v by %v among %d: a host sends %g buffers, want %g", collective, spec.Algorithm, n, busiest, least)
			}
		}
	}
}

func TestALargeBroadcastIsPipelined(t *testing.T) {
	call := largeCall{collective: Broadcast, total: 64 << 20}
	for _, n := range []int{2, 3, 4, 7, 100} {
		_, took := simulate(t, Spec{Collective: Broadcast, Ranks: n}, jobLayout(n, 1), call.total)
		if bound := call.bound(n, 1); took < bound || took > bound*5/4 {
			t.Errorf("among %d it takes %v on the modelled network, and one link needs %v", n, took, bound)
		}
	}
}
