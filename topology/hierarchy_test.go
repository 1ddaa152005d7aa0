package topology

import (
	"slices"
	"testing"
)

// crossing is what a set of schedules sends between workers.
type crossing struct {
	messages, senders int
	buffers           float64
}

// traffic returns what crosses between workers, and how many messages there are in all.
func traffic(t *testing.T, spec Spec, layout Layout) (c crossing, messages int) {
	t.Helper()
	proven(t, spec, layout)
	for rank, s := range buildAll(t, spec, layout) {
		before := c.messages
		for _, step := range slices.Concat(s.Rounds...) {
			if step.Action != Send {
				continue
			}
			messages++
			if layout.Worker[step.Peer] != layout.Worker[rank] {
				c.messages++
				c.buffers += float64(step.A.Hi-step.A.Lo) / float64(s.Parts)
			}
		}
		c.senders += min(c.messages-before, 1)
	}
	return c, messages
}

func TestOnlyWhatAWorkerHasCombinedLeavesIt(t *testing.T) {
	// One worker has 4 replicas and the other 9, and their ranks are mixed.
	layout := Layout{Worker: []int{1, 0, 1, 1, 0, 1, 1, 1, 0, 0, 1, 1, 1}, Host: make([]int, 13)}
	for spec, want := range map[Spec]crossing{
		{Algorithm: Hierarchical}:                                 {messages: 16, senders: 8, buffers: 2},
		{Algorithm: leaders}:                                      {messages: 2, senders: 2, buffers: 2},
		{Algorithm: leaders, Collective: Barrier}:                 {messages: 2, senders: 2, buffers: 2},
		{Algorithm: leaders, Collective: Broadcast, Root: 8}:      {messages: 1, senders: 1, buffers: 1},
		{Algorithm: Hierarchical, Collective: Broadcast, Root: 5}: {messages: 1, senders: 1, buffers: 1},
	} {
		spec.Ranks = len(layout.Worker)
		if got, _ := traffic(t, spec, layout); got != want {
			t.Errorf("%v by %v: got %+v, want %+v", spec.Collective, spec.Algorithm, got, want)
		}
	}
}

func TestMessagesAreLinearInTheReplicas(t *testing.T) {
	const n = 1000
	for algorithm, most := range map[Algorithm]int{leaders: 2 * (n - 1), Hierarchical: 2 * maxColumns * n} {
		if _, messages := traffic(t, Spec{Algorithm: algorithm, Ranks: n}, workersOf(n, n)); messages > most {
			t.Errorf("%v sends %d messages, want at most %d", algorithm, messages, most)
		}
	}
}

// If a schedule did not run in place, its sends would read a copy of the input.
func TestHierarchicalRunsInPlace(t *testing.T) {
	for _, n := range []int{2, 5, 12, 19, 40} {
		for _, layout := range layouts(Hierarchical, n) {
			for rank, s := range buildAll(t, Spec{Algorithm: Hierarchical, Ranks: n}, layout) {
				if !s.InPlace {
					t.Fatalf("rank %d of %v does not", rank, layout)
				}
			}
		}
	}
}

func TestAutoFollowsTheHierarchyWhenWorkersHaveReplicas(t *testing.T) {
	for _, shape := range [][2]int{{1, 3}, {1, 8}, {1, 1000}, {2, 2}, {2, 8}, {3, 2}, {4, 2}, {7, 3}, {8, 4}, {16, 2}} {
		n := shape[0] * shape[1]
		shared := workersOf(n, shape[1])
		sockets := shared
		sockets.Sockets = true
		for name, layout := range map[string]Layout{"shm": shared, "sockets": sockets, "network": {Worker: shared.Worker}} {
			for _, c := range []struct {
				collective Collective
				bytes      int64
				want       []Algorithm
			}{
				{Barrier, 0, []Algorithm{leaders}},
				{AllReduce, 8, []Algorithm{leaders}},
				{AllReduce, 4 << 10, []Algorithm{leaders}},
				{AllReduce, 64 << 10, []Algorithm{leaders, Hierarchical}},
				{AllReduce, 4 << 20, []Algorithm{Hierarchical}},
				{AllReduce, 64 << 20, []Algorithm{Hierarchical}},
				{Broadcast, 8, []Algorithm{leaders}},
				{Broadcast, 64 << 20, []Algorithm{leaders, Hierarchical}},
			} {
				if got := Choose(Spec{Collective: c.collective, Ranks: n}, layout, c.bytes); !slices.Contains(c.want, got) {
					t.Errorf("%v of %d bytes, %v over %s: got %v, want %v", c.collective, c.bytes, shape, name, got, c.want)
				}
			}
		}
	}
}

// Each replica but the leader sends one message and receives one, which is the
// least that it can, and the workers meet once.
func TestASmallCallOnTwoWorkersOfEightTakesThreeSteps(t *testing.T) {
	layout := workersOf(16, 8)
	spec := Spec{Ranks: 16}
	spec.Algorithm = Choose(spec, layout, 8)
	if steps := proven(t, spec, layout).Steps; steps != 3 {
		t.Errorf("%v takes %d steps", spec.Algorithm, steps)
	}
	if between, messages := traffic(t, spec, layout); between.messages != 2 || messages != 2+2*14 {
		t.Errorf("%v sends %d messages, %d of them between workers", spec.Algorithm, messages, between.messages)
	}
}

func TestReplicasShareTheCombiningOfALargeCall(t *testing.T) {
	for _, shape := range [][2]int{{1, 2}, {1, 8}, {2, 2}, {2, 8}, {3, 4}} {
		n := shape[0] * shape[1]
		layout := workersOf(n, shape[1])
		spec := Spec{Ranks: n}
		spec.Algorithm = Choose(spec, layout, 64<<20)
		for rank, s := range buildAll(t, spec, layout) {
			combined := 0
			for _, step := range slices.Concat(s.Rounds...) {
				if step.Action == Combine {
					combined += step.Dst.Hi - step.Dst.Lo
				}
			}
			// There are n-1 buffers to combine in all.
			if combined*n != s.Parts*(n-1) {
				t.Errorf("%v, %v: rank %d combines %d of %d parts", shape, spec.Algorithm, rank, combined, s.Parts)
			}
		}
	}
}

func TestOneShotTakesOneStep(t *testing.T) {
	for _, collective := range []Collective{AllReduce, Barrier} {
		if cost := proven(t, Spec{Collective: collective, Algorithm: oneShot, Ranks: 7, Ordered: true}, Layout{}); cost.Steps != 1 {
			t.Errorf("%v takes %d steps", collective, cost.Steps)
		}
	}
}

func BenchmarkChooseAndBuild(b *testing.B) {
	const n = 1000
	layout := workersOf(n, n)
	for b.Loop() {
		spec := Spec{Ranks: n}
		spec.Algorithm = Choose(spec, layout, 4<<20)
		if _, err := Build(spec, layout, n/2); err != nil {
			b.Fatal(err)
		}
	}
}
