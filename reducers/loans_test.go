package reducers

import (
	"fmt"
	"slices"
	"testing"

	"github.com/rondo-go/rondo/topology"
)

// lendOne has the first rank of a scan lend all its input to the second.
func lendOne(t *testing.T) (n *testNetwork, lender, borrower *testRank) {
	n = job{Spec: scanOfTwo, length: minLent / 4, chunk: 1 << 20}.held(t, 1)
	if n.start(n.ranks...); len(n.inFlight) != 1 || n.inFlight[0].Loan == nil {
		t.Fatalf("%d frames are in flight, and not one loan", len(n.inFlight))
	}
	return n, n.ranks[0], n.ranks[1]
}

func TestALenderEndsOnlyOnceItsLoanHasBeenRead(t *testing.T) {
	n, lender, _ := lendOne(t)
	if len(lender.outcomes) > 0 {
		t.Fatal("the run ended with its input lent")
	}
	n.drain()
	n.expectSums(topology.Scan)
}

func TestAHaltedRunsLoanIsNotRead(t *testing.T) {
	n, lender, borrower := lendOne(t)
	lender.halt()
	n.drain()
	if len(borrower.outcomes) > 0 || slices.Equal(borrower.dst, n.sum(2)) {
		t.Fatalf("the borrower read the loan, or ended with %v", borrower.outcomes)
	}
	n.redo()
	n.start(n.ranks...)
	n.drain()
	n.expectSums(topology.Scan)
}

// In place, a rank overwrites parts that it has lent.
func TestLoansAreReadAsTheyWereLent(t *testing.T) {
	for seed, algorithm := range topology.Algorithms() {
		for _, ranks := range []int{2, 3, 4} {
			spec := topology.Spec{Collective: topology.AllReduce, Algorithm: algorithm, Ranks: ranks}
			if topology.Choose(spec, topology.Layout{}, 0) != algorithm {
				continue
			}
			j := job{Spec: spec, length: 100_001, chunk: 2 * minLent, inPlace: true}
			t.Run(fmt.Sprint(algorithm, " ", ranks, " in any order"), func(t *testing.T) {
				n := j.held(t, uint64(seed))
				n.runInAnyOrder()
				n.expectSums(topology.AllReduce)
			})
			t.Run(fmt.Sprint(algorithm, " ", ranks, " at once"), func(t *testing.T) {
				n := j.live(t)
				n.launch()
				awaitOutcomes(n.ranks...)
				n.expectSums(topology.AllReduce)
			})
		}
	}
}

// The race detector would see a neighbour that still read the buffers.
func TestAHaltedRunsBuffersAreFreeWhileItsNeighboursGoOn(t *testing.T) {
	for range 10 {
		n := job{Spec: ringOf(3), length: 300_000, chunk: minLent}.live(t)
		n.launch()
		for _, r := range n.ranks {
			r.halt()
			slices.Reverse(r.src)
			clear(r.dst)
		}
		n.redo()
		n.launch()
		awaitOutcomes(n.ranks...)
		n.expectSums(topology.AllReduce)
	}
}
