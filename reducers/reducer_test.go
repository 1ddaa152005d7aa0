package reducers

import (
	"errors"
	"fmt"
	"slices"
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
					n.runInAnyOrder()
					n.expectSums(collective)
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
	if len(n.inFlight) != 1 || n.inFlight[0].Block != 0 {
		t.Fatalf("%d frames were sent", len(n.inFlight))
	}
	n.drain()
	n.start(n.ranks[1])
	n.drain()
	n.expectSums(topology.Scan)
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
	n.expectSums(topology.Scan)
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

func TestAHaltedRunIsLeftAlone(t *testing.T) {
	n := newTestNetwork(t, ringOf(3), 1000, 1)
	n.start(n.ranks...)
	n.steps(50)
	n.redo()
	for _, r := range n.ranks {
		clear(r.dst)
	}
	n.drain()
	for rank, r := range n.ranks {
		if len(r.outcomes) > 0 || r.busy() || slices.ContainsFunc(r.dst, func(v int32) bool { return v != 0 }) {
			t.Errorf("rank %d reported %v, is still busy, or wrote to its output", rank, r.outcomes)
		}
	}
}

// The parent passes over a run that finishes under a Halt. It could not tell one that came after the answer from a redo.
func TestARunThatEndsAsItIsHaltedIsReportedBeforeTheAnswer(t *testing.T) {
	r := newTestNetwork(t, ringOf(1), 10, 1).ranks[0]
	r.Self.Send((*Start)(&r.run))
	r.Self.Send(Halt{Serial: 1, Groups: map[uint64]bool{r.run.Group: true}})
	for len(r.halted) == 0 {
		r.collect()
	}
	before := len(r.outcomes)
	if r.settle(); !slices.Equal(r.dst, r.src) || before != 1 || len(r.outcomes) != 1 {
		t.Fatalf("the run gave %v for %v, and was reported %d times, %d of them in time", r.dst, r.src, len(r.outcomes), before)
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
		n.expectSums(topology.AllReduce)
	}
}

func TestASweepDropsOnlyTheFramesThatHaveGoneStale(t *testing.T) {
	n := newTestNetwork(t, scanOfTwo, 4, 1)
	sender := n.ranks[0]
	receiver := n.ranks[1]
	stale := receiver.run.Key
	n.start(sender)
	n.drain()
	n.redo()
	n.start(sender)
	n.drain()
	receiver.Port.Sweep(func(key link.Key) bool { return key == stale })
	if kept := receiver.Port.Early.Take(stale, nil); len(kept) > 0 {
		t.Fatalf("the stash has %v", kept)
	}
	n.start(receiver)
	n.drain()
	n.expectSums(topology.Scan)
}

func TestAReducerThatCrashesSaysSoAndWorksAgain(t *testing.T) {
	n := newTestNetwork(t, ringOf(2), 300, 1)
	n.start(n.ranks...)
	n.steps(5)
	r := n.ranks[0]
	r.Self.Send(Crash{})
	if r.collect(); r.crashes != 1 || r.busy() {
		t.Fatalf("the replica heard of %d crashes, and busy is %t", r.crashes, r.busy())
	}
	n.redo()
	n.start(n.ranks...)
	n.drain()
	n.expectSums(topology.AllReduce)
}

func TestAHaltSparesTheRunsOfOtherGroups(t *testing.T) {
	n := newTestNetwork(t, ringOf(2), 300, 1)
	n.start(n.ranks...)
	n.steps(5)
	n.ranks[0].tell(Halt{Serial: 1, Groups: map[uint64]bool{2: true}})
	n.drain()
	n.expectSums(topology.AllReduce)
}

func TestAHaltTakesBackThePlaceThatALaneFills(t *testing.T) {
	n := newTestNetwork(t, topology.Spec{Collective: topology.Broadcast, Algorithm: topology.Ring, Ranks: 2}, 4, 1)
	n.start(n.ranks...)
	f := n.inFlight[0]
	var place *link.Loan
	if n.ranks[1].inspect(func(a *reducer) { place = receiver{a}.Place(&f.Header, len(f.Payload)) }); place == nil {
		t.Fatal("a payload that is only copied has no place")
	}
	if n.ranks[1].halt(); place.Borrow() != nil {
		t.Fatal("the lane may still write to the output")
	}
}

func TestOnlyAParentThatListensHearsOfFramesWithNoRun(t *testing.T) {
	for _, listens := range []bool{false, true} {
		n := newTestNetwork(t, scanOfTwo, 4, 1)
		r := n.ranks[1]
		r.tell(Listen(listens))
		r.arrivals = 0
		n.start(n.ranks[0])
		if n.drain(); (r.arrivals > 0) != listens {
			t.Errorf("with listening %t, the parent heard of %d arrivals", listens, r.arrivals)
		}
	}
}

func TestARunThatNeverWaitsCanBeHaltedHalfway(t *testing.T) {
	r := newTestNetwork(t, ringOf(1), 100_000, 1).ranks[0]
	r.do(func(a *reducer) {
		a.start(&r.run)
		a.halt(Halt{Groups: map[uint64]bool{r.run.Group: true}})
	})
	if len(r.outcomes) > 0 || r.dst[0] != r.src[0] || r.dst[len(r.dst)-1] != 0 {
		t.Fatalf("the run did not begin, or did not stop; it reported %v", r.outcomes)
	}
}

// The parent looks in the stash before its Listen arrives, so it has not seen a frame that came in between.
func TestAParentThatBeginsToListenHearsOfFramesThatHaveJustCome(t *testing.T) {
	n := newTestNetwork(t, scanOfTwo, 4, 1)
	n.start(n.ranks[0])
	n.drain()
	r := n.ranks[1]
	if r.tell(Listen(true)); r.arrivals == 0 {
		t.Fatal("the parent was not told to look again")
	}
}
