package topology

import (
	"fmt"
	"runtime"
	"testing"
	"time"
)

// A largeCall has total bytes in its buffer, or in all the entries of one rank together.
type largeCall struct {
	name       string
	collective Collective
	total      int64
}

var largeCalls = []largeCall{
	{"barrier", Barrier, 0},
	{"all-reduce-8B", AllReduce, 8},
	{"all-reduce", AllReduce, 256 << 20},
	{"broadcast", Broadcast, 256 << 20},
	{"all-gather", AllGather, 256 << 20},
	{"reduce-scatter", ReduceScatter, 256 << 20},
	{"gather", Gather, 256 << 20},
	{"scatter", Scatter, 256 << 20},
	{"reduce-shards", ReduceShards, 256 << 20},
	{"all-to-all-128KiB", AllToAll, 128 << 10},
}

// bytes is what [Choose] takes.
func (c largeCall) bytes(ranks int) int64 {
	if c.collective.byRank() {
		return c.total / int64(ranks)
	}
	return c.total
}

// bound is the time that the busiest host's link needs, whatever the algorithm.
func (c largeCall) bound(ranks, perHost int) time.Duration {
	foreign := c.total * int64(ranks-perHost) / int64(ranks)
	switch c.collective {
	case AllReduce, ReduceShards:
		foreign *= 2
	case Broadcast:
		foreign = c.total
	case AllToAll:
		foreign *= int64(perHost)
	}
	return timeFor(foreign, wireBytesPerSecond)
}

// jobLayout has all the labels that a worker gives.
func jobLayout(ranks, perHost int) Layout {
	return Layout{Worker: allRanks(ranks), Host: hostsOf(ranks, perHost).Host, Zone: make([]int, ranks)}
}

func plan(t testing.TB, spec Spec, layout Layout, bytes int64, rank int) *Schedule {
	spec.Algorithm = Choose(spec, layout, bytes)
	s, err := Build(spec, layout, rank)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// simulate runs every rank's schedule on the modelled network.
func simulate(t testing.TB, spec Spec, layout Layout, bytes int64) (*modelledCall, time.Duration) {
	t.Helper()
	spec.Algorithm = Choose(spec, layout, bytes)
	call := newModelledCall(layout, bytes)
	// This is Build, but for counting the layout once for all ranks.
	chosen, _ := spec.method()
	counted := newCensus(layout, spec.Ranks)
	first := chosen.build(spec, counted, 0)
	for rank := range spec.Ranks {
		if spec.Collective.byRank() && spec.Algorithm == Doubling {
			// These are long, and each rank's messages are those of rank 0, turned round the circle.
			call.add(spec, rank, first, rank)
		} else {
			call.add(spec, rank, chosen.build(spec, counted, rank), 0)
		}
	}
	took, ended := call.run()
	if !ended {
		t.Fatalf("%+v does not end", spec)
	}
	return call, took
}

// planningCost measures what one rank spends on a call's first use, as the mean over a few ranks.
func planningCost(b *testing.B, spec Spec, layout Layout, bytes int64) (took time.Duration, allocated uint64) {
	const samples = 32
	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	began := time.Now()
	for i := range samples {
		plan(b, spec, layout, bytes, i*(spec.Ranks-1)/(samples-1))
	}
	took = time.Since(began)
	runtime.ReadMemStats(&after)
	return took / samples, (after.TotalAlloc - before.TotalAlloc) / samples
}

func eachLargeJob(b *testing.B, measure func(b *testing.B, c largeCall, ranks, perHost int)) {
	for _, ranks := range []int{1024, 4096, 16384} {
		for _, perHost := range []int{1, 8} {
			for _, c := range largeCalls {
				b.Run(fmt.Sprintf("ranks=%d/per-host=%d/%s", ranks, perHost, c.name), func(b *testing.B) {
					measure(b, c, ranks, perHost)
					b.ReportMetric(0, "ns/op")
				})
			}
		}
	}
}

// Its figures are simulated, and so the same on every run: give it -benchtime 1x.
func BenchmarkLargeJobsSimulated(b *testing.B) {
	eachLargeJob(b, func(b *testing.B, c largeCall, ranks, perHost int) {
		spec, layout := Spec{Collective: c.collective, Ranks: ranks, Shards: ranks}, jobLayout(ranks, perHost)
		for b.Loop() {
			call, took := simulate(b, spec, layout, c.bytes(ranks))
			b.ReportMetric(took.Seconds()*1000, "simulated-ms")
			b.ReportMetric(float64(call.mostPeers()), "peers")
			if c.total > 1<<20 {
				b.ReportMetric(took.Seconds()/c.bound(ranks, perHost).Seconds(), "×bound")
				b.ReportMetric(float64(call.sent/call.messages)/1024, "KiB/message")
			}
		}
		b.Log(Choose(spec, layout, c.bytes(ranks)))
	})
}

func BenchmarkLargeJobsPlanning(b *testing.B) {
	eachLargeJob(b, func(b *testing.B, c largeCall, ranks, perHost int) {
		for b.Loop() {
			took, allocated := planningCost(b, Spec{Collective: c.collective, Ranks: ranks, Shards: ranks}, jobLayout(ranks, perHost), c.bytes(ranks))
			b.ReportMetric(took.Seconds()*1000, "ms/rank")
			b.ReportMetric(float64(allocated)/(1<<20), "MiB/rank")
		}
	})
}
