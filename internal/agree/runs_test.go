package agree

import (
	"math/bits"
	"testing"
)

func TestRunsHoldEverySetOfSmallNumbers(t *testing.T) {
	const size = 8
	for set := range uint32(1 << size) {
		var r runs
		for i := range uint32(size) {
			if set>>i&1 == 1 {
				r.add(i)
			}
		}
		for i := range uint32(size + 2) {
			if r.has(i) != (set>>i&1 == 1) {
				t.Fatalf("the runs %v of the set %b are wrong about %d", r, set, i)
			}
		}
		if edges := bits.OnesCount32(set ^ set<<1); len(r) != edges {
			t.Fatalf("the set %b has the runs %v, want %d bounds", set, r, edges)
		}
	}
}
