package reducers

import (
	"errors"
	"fmt"
	"testing"

	"github.com/rondo-go/rondo/internal/link"
	"github.com/rondo-go/rondo/topology"
)

// takeCredit charges a link until it has none left, and returns how much it had.
func takeCredit(l *link.Link) (taken int) {
	for size := 1 << 30; size > 0; size /= 2 {
		if l.Charge(size) {
			taken += size
		}
	}
	return taken
}

func creditOf(l *link.Link) int {
	credit := takeCredit(l)
	l.Refund(credit)
	return credit
}

func TestAFirstBlockHoldsCreditUntilItsOwnerRefundsIt(t *testing.T) {
	for length, want := range map[int]int{maxUncharged / 4: 0, 1000: 4000} {
		n := job{Spec: scanOfTwo, length: length, chunk: 1 << 20}.held(t, 1)
		before := creditOf(n.open)
		n.start(n.ranks...)
		if n.drain(); creditOf(n.open) != before-want {
			t.Fatalf("%d elements took %d bytes of credit, want %d", length, before-creditOf(n.open), want)
		}
		for range 2 {
			if n.ranks[0].run.Refund(); creditOf(n.open) != before {
				t.Fatalf("the link has %d bytes of credit, and had %d", creditOf(n.open), before)
			}
		}
	}
}

func TestAFrameThatIsRefusedTakesNoCredit(t *testing.T) {
	n := job{Spec: scanOfTwo, length: 1000, chunk: 1 << 20}.held(t, 1)
	n.refusals = 1
	before := creditOf(n.full)
	if n.start(n.ranks[0]); len(n.inFlight) > 0 || creditOf(n.full) != before {
		t.Fatalf("%d frames were sent, for %d bytes of credit", len(n.inFlight), before-creditOf(n.full))
	}
}

func TestWithoutCreditASenderAsksOnceAndWaitsForItsReceiver(t *testing.T) {
	for _, length := range []int{200, 10_000} {
		n := job{Spec: scanOfTwo, length: length, chunk: 1024}.held(t, 1)
		takeCredit(n.open)
		sender := n.ranks[0]
		n.start(sender)
		n.act(func() { sender.do(func(a *reducer) { a.advance(&sender.run) }) })
		if len(n.inFlight) != 1 || seqOf(&n.inFlight[0].Header) != requestSeq || len(n.inFlight[0].Payload) > 0 {
			t.Fatalf("the sender sent %v", n.inFlight)
		}
		if n.drain(); len(sender.outcomes) > 0 {
			t.Fatal("the sender ended before its receiver began")
		}
		n.start(n.ranks[1])
		n.drain()
		n.expectSums(topology.Scan)
	}
}

func TestRunsEndRightOnGrantsAlone(t *testing.T) {
	for seed := range uint64(12) {
		spec := topology.Spec{Collective: topology.AllReduce, Ranks: 2 + int(seed%4)}
		spec.Algorithm = topology.Algorithms()[int(seed)%len(topology.Algorithms())]
		spec.Algorithm = topology.Choose(spec, topology.Layout{}, 0)
		t.Run(fmt.Sprint(spec.Algorithm, " ", spec.Ranks), func(t *testing.T) {
			n := job{Spec: spec, length: 500 << (seed % 3 * 2), chunk: 2048}.held(t, seed)
			takeCredit(n.open)
			takeCredit(n.full)
			n.refusals = 0.3
			n.runInAnyOrder()
			n.expectSums(topology.AllReduce)
		})
	}
}

func TestARequestFromNoRankEndsTheRun(t *testing.T) {
	n := job{Spec: scanOfTwo, length: 200, chunk: 1024}.held(t, 1)
	takeCredit(n.open)
	n.start(n.ranks...)
	n.inFlight[0].Block = 2
	n.drain()
	if r := n.ranks[1]; len(r.outcomes) != 1 || !errors.Is(r.outcomes[0], errMismatch) {
		t.Fatalf("the run ended with %v", r.outcomes)
	}
}
