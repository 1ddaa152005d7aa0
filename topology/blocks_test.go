package topology

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/rondo-go/rondo/internal/property"
)

func TestTheModelPricesTheBlocksThatAreCut(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		spec, layout := drawCall(t)
		layout.Sockets = rapid.Bool().Draw(t, "sockets")
		layout.Chunk = rapid.SampledFrom([]int{0, 4096, 512 << 10}).Draw(t, "chunk")
		const bytes = 256 << 20
		spec.Algorithm = Choose(spec, layout, bytes)
		chosen, _ := spec.method()
		m := newModel(layout, spec.Ranks, bytes)
		m.price(chosen)
		for rank, s := range buildAll(t, spec, layout) {
			if size, _ := s.Blocks(layout.Chunk, 1, 1, m.nearby); int64(size) != m.block {
				t.Fatalf("%+v: rank %d cuts blocks of %d bytes, and the model %d", spec, rank, size, m.block)
			}
		}
	})
}

func TestLargeJobsSendLargeMessages(t *testing.T) {
	t.Parallel()
	layouts := map[string]Layout{
		"1,024 hosts":             hostsOf(1024, 1),
		"1,000 hosts":             hostsOf(1000, 1),
		"128 hosts of 8":          hostsOf(1024, 8),
		"125 hosts of 8":          hostsOf(1000, 8),
		"128 workers of 8":        {Worker: hostsOf(1024, 8).Host},
		"125 workers of 8":        {Worker: hostsOf(1000, 8).Host},
		"4 zones of 256 hosts":    {Zone: hostsOf(1024, 256).Host},
		"one worker":              workersOf(1024, 1024),
		"hosts of 8 in 128 zones": {Host: hostsOf(1024, 8).Host, Zone: hostsOf(1024, 8).Host},
	}
	for name, layout := range layouts {
		n := max(len(layout.Worker), len(layout.Host), len(layout.Zone))
		for _, c := range []Collective{AllReduce, Broadcast, Reduce} {
			checkMeanMessage(t, name, Spec{Collective: c, Ranks: n}, layout, 256<<20)
		}
	}
	for _, c := range []Collective{AllGather, ReduceScatter, Gather, Scatter, AllToAll} {
		checkMeanMessage(t, "1,024 hosts", Spec{Collective: c, Ranks: 1024}, Layout{}, 256<<10)
	}
}

func checkMeanMessage(t *testing.T, name string, spec Spec, layout Layout, bytes int64) {
	t.Helper()
	spec.Algorithm = Choose(spec, layout, bytes)
	nearby := newModel(layout, spec.Ranks, bytes).nearby
	var messages, sent int64
	// A sample of the ranks will do, but for the trees in which a few send most of the bytes.
	stride := 17
	if spec.Collective == Gather || spec.Collective == Scatter {
		stride = 1
	}
	for rank := 0; rank < spec.Ranks; rank += stride {
		s, _ := Build(spec, layout, rank)
		size, _ := s.Blocks(0, 64, 1, nearby)
		for _, round := range s.Rounds {
			for i := 0; i < len(round) && round[i].Action == Send; i++ {
				messages += (bytes + int64(size) - 1) / int64(size)
				sent += bytes * int64(round[i].A.width()) / int64(s.Parts)
			}
		}
	}
	if mean := sent / messages; mean < 64<<10 {
		t.Errorf("%s: %v by %v sends messages of %d bytes on average", name, spec.Collective, spec.Algorithm, mean)
	}
}

func TestBlocksBoundStepsMessagesAndMemory(t *testing.T) {
	for _, n := range []int{2, 33, 1000, maxRanks} {
		for c, ms := range methods {
			for _, m := range ms {
				spec := Spec{Collective: Collective(c), Algorithm: m.algorithm, Ranks: n, Shards: 1}
				s, _ := Build(spec, hostsOf(n, 2), 0)
				size, depth := s.Blocks(0, 64, 1, false)
				held := size * max(len(s.Slots), 1)
				if message := size * s.Widest / s.Parts; held > 16<<20 || held*depth > 32<<20 || message > 512<<10 {
					t.Errorf("%+v: %d blocks of %d bytes are open, with messages of %d", spec, depth, held, message)
				}
			}
		}
	}
}

func TestALongRingGrowsItsBlocks(t *testing.T) {
	for _, c := range []struct {
		ranks  int
		nearby bool
		want   int
	}{{4, false, 2 << 20}, {32, false, 2 << 20}, {256, false, 16 << 20}, {1024, false, 16 << 20}, {256, true, 2 << 20}} {
		s, _ := Build(Spec{Algorithm: Ring, Ranks: c.ranks}, Layout{}, 0)
		if size, _ := s.Blocks(0, 64, 1, c.nearby); size != c.want {
			t.Errorf("%+v: got blocks of %d bytes", c, size)
		}
	}
}

func peersOf(s *Schedule) int {
	peers := map[int]bool{}
	for _, step := range slices.Concat(s.Rounds...) {
		if step.Action == Send || step.Receives() {
			peers[step.Peer] = true
		}
	}
	return len(peers)
}

func TestAutoGivesARankFewPeers(t *testing.T) {
	t.Parallel()
	for _, n := range []int{33, 100, 1000, 1024, 4097} {
		for _, layout := range []Layout{{}, oneHost(n), hostsOf(n, 8)} {
			for _, c := range Collectives() {
				for _, bytes := range []int64{8, 4 << 10, 16 << 20} {
					if c == AllToAll && bytes > 8 {
						continue
					}
					spec := Spec{Collective: c, Ranks: n, Root: n / 3, Shards: n, Ordered: c.combines() && n%2 == 0}
					for _, rank := range []int{0, spec.Root, n - 1} {
						if peers := peersOf(plan(t, spec, layout, bytes, rank)); peers > 2*ceilLog2(n) {
							t.Errorf("%+v, %d bytes: rank %d has %d peers", spec, bytes, rank, peers)
						}
					}
				}
			}
		}
	}
}

// The other tests have too few ranks for a run of slots to need several messages.
func TestLongRunsOfSlotsAreRight(t *testing.T) {
	t.Parallel()
	const n = 2*maxBundle + 3
	for _, spec := range []Spec{
		{Collective: AllGather, Algorithm: Halving},
		{Collective: ReduceScatter, Algorithm: Halving, Ordered: true},
		{Collective: Gather, Algorithm: Tree, Root: 7},
		{Collective: Scatter, Algorithm: Tree, Root: 7},
		{Collective: AllToAll, Algorithm: Doubling},
	} {
		spec.Ranks = n
		t.Run(fmt.Sprint(spec.Collective), func(t *testing.T) { proven(t, spec, Layout{}) })
	}
}
