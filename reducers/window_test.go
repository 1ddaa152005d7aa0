package reducers

import (
	"testing"
	"time"

	"github.com/rondo-go/rondo/topology"
)

// overLongLink starts a job of many blocks in which only rank 0 has met a long link. Each reducer may widen by so many blocks.
func overLongLink(t *testing.T, ranks, allowance int, seed uint64) *testNetwork {
	n := job{Spec: ringOf(ranks), length: 5000, chunk: testChunk, inPlace: seed%2 == 0}.held(t, seed)
	for _, r := range n.ranks {
		r.inspect(func(a *reducer) { a.Window = allowance * r.run.footprint() })
	}
	n.ranks[0].run.width.roundTrip = 50 * time.Millisecond
	n.start(n.ranks...)
	return n
}

func TestAWideWindowSpreadsToRanksWithShortLinksAndKeepsToItsAllowance(t *testing.T) {
	const allowance = 40
	for seed := range uint64(4) {
		n := overLongLink(t, 3, allowance, seed)
		n.refusals = 0.1 * float64(seed)
		widest := make([]int, len(n.ranks))
		for n.step() {
			for i, r := range n.ranks {
				r.inspect(func(*reducer) { widest[i] = max(widest[i], len(r.run.window)) })
			}
		}
		n.expectSums(topology.AllReduce)
		for i, r := range n.ranks {
			if want := r.run.depth + allowance/2; widest[i] != want {
				t.Errorf("seed %d: rank %d had up to %d blocks open, want %d", seed, i, widest[i], want)
			}
		}
	}
}

func TestARunThatIsHaltedGivesBackItsAllowance(t *testing.T) {
	r := overLongLink(t, 2, 40, 1).ranks[0]
	var during, after int
	r.inspect(func(a *reducer) { during = a.widened })
	r.halt()
	r.inspect(func(a *reducer) { after = a.widened })
	if during == 0 || after != 0 {
		t.Fatalf("it took %d bytes, and kept %d", during, after)
	}
}

func TestALocalNetworkWidensNoWindow(t *testing.T) {
	r := &job{Spec: ringOf(4), length: 4 << 20}.held(t, 1).ranks[0].run
	r.width.roundTrip = 100 * time.Microsecond
	if r.needed() > r.depth {
		t.Fatalf("it wants %d blocks open, and its plan has %d", r.needed(), r.depth)
	}
}
