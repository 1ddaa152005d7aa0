package topology

import (
	"math"
	"testing"
)

func hostsOf(ranks, each int) Layout {
	return Layout{Host: labels(ranks, func(r int) int { return r / each })}
}

// workersOf puts workers of so many replicas on one host.
func workersOf(ranks, each int) Layout {
	return Layout{Worker: hostsOf(ranks, each).Host, Host: make([]int, ranks)}
}

func TestChoose(t *testing.T) {
	for _, c := range []struct {
		name   string
		spec   Spec
		layout Layout
		bytes  int64
		want   Algorithm
	}{
		{"small", Spec{Ranks: 4}, oneHost(4), 4 << 10, Doubling},
		{"small, two ranks", Spec{Ranks: 2}, oneHost(2), 16 << 10, Doubling},
		{"small, three ranks", Spec{Ranks: 3}, oneHost(3), 4 << 10, Doubling},
		{"large, two ranks", Spec{Ranks: 2}, oneHost(2), 256 << 10, Ring},
		{"medium, a power of two", Spec{Ranks: 8}, oneHost(8), 256 << 10, Halving},
		{"large, a power of two", Spec{Ranks: 8}, oneHost(8), 4 << 20, Ring},
		{"large, odd", Spec{Ranks: 7}, oneHost(7), 4 << 20, Ring},
		{"many ranks on each host", Spec{Ranks: 96}, hostsOf(96, 12), 256 << 10, Hierarchical},
		{"a request is kept", Spec{Algorithm: Tree, Ranks: 4}, oneHost(4), 4, Tree},
		{"a request that reorders", Spec{Algorithm: Ring, Ranks: 4, Ordered: true}, oneHost(4), 4 << 20, Halving},
		{"a request that does not apply", Spec{Collective: Barrier, Algorithm: Ring, Ranks: 4}, Layout{}, 0, Doubling},
		{"small broadcast", Spec{Collective: Broadcast, Ranks: 16}, oneHost(16), 4, Tree},
		{"large broadcast", Spec{Collective: Broadcast, Ranks: 16}, oneHost(16), 64 << 20, Ring},
		{"all-gather between hosts", Spec{Collective: AllGather, Ranks: 15}, hostsOf(15, 5), 4 << 20, Ring},
		{"all-gather between a power of two of hosts", Spec{Collective: AllGather, Ranks: 16}, hostsOf(16, 4), 4 << 20, Halving},
		{"small all-to-all", Spec{Collective: AllToAll, Ranks: 100}, Layout{}, 64, Doubling},
		{"large all-to-all", Spec{Collective: AllToAll, Ranks: 100}, Layout{}, 64 << 10, Direct},
		{"small gather among few", Spec{Collective: Gather, Ranks: 32}, oneHost(32), 8, Direct},
		{"small gather between hosts", Spec{Collective: Gather, Ranks: 24}, Layout{}, 8, Tree},
		{"tiny, two ranks", Spec{Ranks: 2}, oneHost(2), 4, Doubling},
		{"tiny, three ranks", Spec{Ranks: 3}, oneHost(3), 4, oneShot},
		{"tiny, eight ranks in order", Spec{Ranks: 8, Ordered: true}, oneHost(8), 1 << 10, oneShot},
		{"tiny, nine ranks", Spec{Ranks: 9}, oneHost(9), 4, Doubling},
		{"tiny, over sockets", Spec{Ranks: 4}, Layout{Host: make([]int, 4), Sockets: true}, 4, Doubling},
		{"tiny, between hosts", Spec{Ranks: 4}, Layout{}, 4, Doubling},
		{"a barrier in shared memory", Spec{Collective: Barrier, Ranks: 4}, oneHost(4), 0, oneShot},
		{"no ranks", Spec{}, Layout{}, 4, Auto},
		{"unknown collective", Spec{Collective: 99, Ranks: 2}, Layout{}, 4, Auto},
		{"short layout", Spec{Ranks: 4}, oneHost(2), 4, Auto},
	} {
		if got := Choose(c.spec, c.layout, c.bytes); got != c.want {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
}

func TestSocketsKeepDoublingLonger(t *testing.T) {
	choose := func(shared bool) Algorithm {
		layout := oneHost(4)
		layout.Sockets = !shared
		return Choose(Spec{Ranks: 4}, layout, 48<<10)
	}
	if memory, sockets := choose(true), choose(false); memory != Halving || sockets != Doubling {
		t.Errorf("got %v over memory and %v over sockets, want halving and doubling", memory, sockets)
	}
}

func TestEstimatesDoNotOverflow(t *testing.T) {
	layout := hostsOf(maxRanks, maxRanks-1)
	t.Run("hosts", func(t *testing.T) { checkEstimatesRise(t, layout) })
	layout.Zone = layout.Host
	layout.Chunk = 64
	t.Run("zones and tiny chunks", func(t *testing.T) { checkEstimatesRise(t, layout) })
}

func checkEstimatesRise(t *testing.T, layout Layout) {
	t.Helper()
	for c, ms := range methods {
		for _, m := range ms {
			var previous nanoseconds
			for _, bytes := range []int64{-1, 1 << 10, 1 << 20, 1 << 30, largestBytes, 1 << 50, math.MaxInt64} {
				time := newModel(layout, maxRanks, bytes).price(m)
				if time < previous {
					t.Fatalf("%v by %v: the estimate falls to %d at %d bytes", Collective(c), m.algorithm, time, bytes)
				}
				previous = time
			}
		}
	}
}
