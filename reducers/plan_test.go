package reducers

import (
	"testing"

	"github.com/rondo-go/rondo/topology"
)

func TestChunksSuitTheLinksUnlessTheirSizeIsSet(t *testing.T) {
	for _, c := range []struct {
		set    int
		nearby bool
		want   int
	}{
		{0, true, 256 << 10},
		{0, false, 512 << 10},
		{4096, true, 4096},
		{4096, false, 4096},
	} {
		p := Plan{Unit: 4}
		if p.Route(&topology.Schedule{Parts: 1, Widest: 1}, nil, 0, c.nearby, c.set); p.blockSize != c.want {
			t.Errorf("set to %d, nearby %v: blocks of %d bytes, want %d", c.set, c.nearby, p.blockSize, c.want)
		}
	}
}
