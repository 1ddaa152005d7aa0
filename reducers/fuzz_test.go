package reducers

import (
	"slices"
	"testing"

	"github.com/rondo-go/rondo/internal/link"
)

// FuzzFrame slips one more frame into a run: data, a grant with its window, a request or the return of a loan. Members
// are trusted, so it may stall the run or change its result. But no reducer may crash, end a run twice, or write to an input.
func FuzzFrame(f *testing.F) {
	for i, seq := range []uint32{0, 1, grantSeq, requestSeq, returnSeq} {
		f.Add(uint8(i), uint32(0), seq, uint32(1), make([]byte, testChunk))
		f.Add(uint8(9*i), uint32(2), seq, uint32(1<<31), []byte{0xff, 0xff, 0xff, 0x7f})
	}
	f.Fuzz(func(t *testing.T, moment uint8, from, slot, block uint32, payload []byte) {
		n := newTestNetwork(t, ringOf(3), 200, uint64(moment))
		target := n.ranks[1]
		input := slices.Clone(target.src)
		n.start(n.ranks...)
		n.steps(int(moment) % 50)
		header := link.Header{Group: 1, Epoch: 1, Signature: 1, From: from, To: 1, Slot: slot, Block: block}
		n.inFlight = append(n.inFlight, link.Frame{Header: header, Payload: slices.Clone(payload)})
		n.deliver(len(n.inFlight) - 1)
		n.drain()
		for rank, r := range n.ranks {
			if r.crashes > 0 || len(r.outcomes) > 1 {
				t.Errorf("rank %d crashed %d times, and its run ended with %v", rank, r.crashes, r.outcomes)
			}
		}
		if !slices.Equal(target.src, input) {
			t.Error("the input has changed")
		}
	})
}
