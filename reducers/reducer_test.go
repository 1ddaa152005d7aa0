package reducers

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rondo-go/rondo/internal/link"
	"github.com/rondo-go/rondo/topology"
)

func ringOf(ranks int) topology.Spec {
	return topology.Spec{Collective: topology.AllReduce, Algorithm: topology.Ring, Ranks: ranks}
}

func TestARunEndsRightInWhateverOrderFramesComeOrAreRefused(t *testing.T) {
	var seed uint64
	for _, collective := range []topology.Collective{topology.AllReduce, topology.Scan} {
		for _, algorithm := range topology.Algorithms() {
			for _, size := range [][2]int{{1, 40}, {2, 0}, {2, 700}, {3, 1}, {5, 3}, {5, 1501}, {8, 333}} {
				seed++
				spec := topology.Spec{Collective: collective, Algorithm: algorithm, Ranks: size[0]}
				if spec.Algorithm = topology.Choose(spec, topology.Layout{}, 0); spec.Algorithm != algorithm {
					continue
				}
				t.Run(fmt.Sprint(collective, " ", algorithm, " ", size), func(t *testing.T) {
					n := newTestNetwork(t, spec, size[1], seed)
					n.refusals = 0.3
					for _, rank := range n.rng.Perm(spec.Ranks) {
						n.start(n.ranks[rank])
						n.steps(n.rng.IntN(10))
					}
					n.drain()
					if collective == topology.Scan {
						n.expectSums(t, func(rank int) int { return rank + 1 })
					} else {
						n.expectTotals(t)
					}
				})
			}
		}
	}
}

// scanOfTwo has a rank that only sends, so that nothing but grants holds it back.
var scanOfTwo = topology.Spec{Collective: topology.Scan, Algorithm: topology.Ring, Ranks: 2}

func TestOnlyTheFirstBlockGoesToARankThatHasNotBegun(t *testing.T) {
	n := newTestNetwork(t, scanOfTwo, 10_000, 1)
	n.start(n.ranks[0])
	n.drain()
	if stash := n.ranks[1].stash; len(stash) != 1 || stash[0].Block != 0 {
		t.Fatalf("%d frames wait for the run", len(stash))
	}
	n.start(n.ranks[1])
	n.drain()
	n.expectSums(t, func(rank int) int { return rank + 1 })
}

func TestASenderStaysWithinItsReceiversWindow(t *testing.T) {
	n := newTestNetwork(t, scanOfTwo, 10_000, 1)
	n.start(n.ranks...)
	receiver := &n.ranks[1].run
	for n.step() {
		for _, f := range n.inFlight {
			if f.To == 1 && int(f.Block) >= receiver.first+receiver.depth {
				t.Fatalf("block %d was sent while the receiver had %d open from %d", f.Block, receiver.depth, receiver.first)
			}
		}
	}
	n.expectSums(t, func(rank int) int { return rank + 1 })
}

func TestAFrameThatDoesNotFitEndsTheRunUnwritten(t *testing.T) {
	for name, spoil := range map[string]func(*link.Frame){
		"signature": func(f *link.Frame) { f.Signature++ },
		"length":    func(f *link.Frame) { f.Payload = f.Payload[4:] },
	} {
		for _, early := range []bool{false, true} {
			t.Run(fmt.Sprint(name, ", early ", early), func(t *testing.T) {
				n := newTestNetwork(t, scanOfTwo, 4, 1)
				n.start(n.ranks[0])
				spoil(&n.inFlight[0])
				if early {
					n.drain()
				}
				r := n.ranks[1]
				n.start(r)
				n.drain()
				if len(r.outcomes) != 1 || !errors.Is(r.outcomes[0], errMismatch) || slices.Equal(r.dst, n.sum(2)) {
					t.Fatalf("the run ended with %v and %v", r.outcomes, r.dst)
				}
			})
		}
	}
}

func TestAnOpThatPanicsEndsItsRunAndNotTheReducer(t *testing.T) {
	n := newTestNetwork(t, ringOf(2), 100, 1)
	r := n.ranks[1]
	r.run.Combine = func(_, _, _ []byte) { panic("out of luck") }
	n.start(n.ranks...)
	n.drain()
	if len(r.outcomes) != 1 || r.crashes != 0 {
		t.Fatalf("the run ended with %v, and the reducer crashed %d times", r.outcomes, r.crashes)
	}
	if err, ok := errors.AsType[*PanicError](r.outcomes[0]); !ok || !strings.Contains(err.Error(), "out of luck") {
		t.Fatalf("got %v", r.outcomes[0])
	}
}

// redo abandons every run, and readies it for the next epoch with other inputs.
func (n *testNetwork) redo() {
	for _, r := range n.ranks {
		n.inTurn(func() { r.Abandon(&r.run) })
		r.run.Header.Epoch++
		r.outcomes = nil
		slices.Reverse(r.src)
	}
}

func TestAnAbandonedRunIsLeftAlone(t *testing.T) {
	n := newTestNetwork(t, ringOf(3), 1000, 1)
	n.start(n.ranks...)
	n.steps(50)
	n.redo()
	for _, r := range n.ranks {
		clear(r.dst)
	}
	n.drain()
	for rank, r := range n.ranks {
		if len(r.outcomes) > 0 || len(r.stash) > 0 || slices.ContainsFunc(r.dst, func(v int32) bool { return v != 0 }) {
			t.Errorf("rank %d reported %v, kept %d frames, or wrote to its output", rank, r.outcomes, len(r.stash))
		}
	}
}

func TestARunThatIsAbandonedAsItEndsReportsNothing(t *testing.T) {
	n := newTestNetwork(t, ringOf(1), 10, 1)
	r := n.ranks[0]
	n.inTurn(func() {
		r.Start(&r.run)
		n.loop.Do(func() { r.Abandon(&r.run) })
	})
	if !slices.Equal(r.dst, r.src) || len(r.outcomes) > 0 {
		t.Fatalf("the run gave %v for %v, and reported %v", r.dst, r.src, r.outcomes)
	}
}

func TestARedoTakesNoFrameOfTheAttemptBefore(t *testing.T) {
	for steps := range 40 {
		n := newTestNetwork(t, ringOf(3), 300, uint64(steps))
		n.start(n.ranks...)
		n.steps(steps)
		n.redo()
		n.start(n.ranks...)
		n.drain()
		n.expectTotals(t)
	}
}

func TestSweepDropsOnlyTheFramesThatHaveGoneStale(t *testing.T) {
	n := newTestNetwork(t, scanOfTwo, 4, 1)
	sender := n.ranks[0]
	receiver := n.ranks[1]
	n.start(sender)
	n.drain()
	n.redo()
	n.start(sender)
	n.drain()
	n.inTurn(receiver.Sweep)
	if len(receiver.stash) != 1 || receiver.stash[0].Epoch != 2 {
		t.Fatalf("the stash has %v", receiver.stash)
	}
}

func TestAReducerThatCrashesSaysSoAndWorksAgain(t *testing.T) {
	n := newTestNetwork(t, ringOf(2), 300, 1)
	n.start(n.ranks...)
	n.steps(5)
	r := n.ranks[0]
	if n.inTurn(func() { r.Strike(true) }); r.crashes != 1 {
		t.Fatalf("the replica heard of %d crashes", r.crashes)
	}
	n.redo()
	n.start(n.ranks...)
	n.drain()
	n.expectTotals(t)
}
