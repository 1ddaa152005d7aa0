package mesh

import (
	"bytes"
	"slices"
	"testing"
)

func TestNeighboursAreMerged(t *testing.T) {
	var teller, hearer neighbours
	teller.add(1, 2)
	hearer.add(2, 3)
	var wire bytes.Buffer
	if err := teller.tell(&wire); err != nil {
		t.Fatal(err)
	}
	err := hearer.hear(&wire)
	if got := slices.Sorted(slices.Values(hearer.list())); err != nil || !slices.Equal(got, []uint64{1, 2, 3}) {
		t.Errorf("got %v, %v; want [1 2 3]", got, err)
	}
}

func TestABrokenListAddsNoNeighbour(t *testing.T) {
	for _, frame := range []string{"", "\xff\xff\xff\xff", "\x02\x00\x00\x0012345678"} {
		var n neighbours
		if err := n.hear(bytes.NewBufferString(frame)); err == nil || len(n.list()) > 0 {
			t.Errorf("%q: got %v, %v; want an error", frame, n.list(), err)
		}
	}
}
