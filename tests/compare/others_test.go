package compare

import "testing"

func BenchmarkGloo(b *testing.B) {
	r := newRace[cell]()
	for b.Loop() {
		for _, workers := range workerCounts {
			for i, theirs := range gloo(b, workers) {
				c := cell{"all-reduce", "tcp", workers, 1, sizes[i]}
				r.add(c, c.rondo(b).inPlace, theirs.inPlace)
			}
		}
	}
	printHeading("Transport", "Workers", "Size", "Rondo, µs", "Gloo, µs", "Ratio")
	for _, c := range grid("all-reduce", []string{"tcp"}, workerCounts, sizes) {
		printRow(c.names(), r.columns(c))
	}
}

func BenchmarkCrowded(b *testing.B) {
	cells := chosen(b, grid("all-reduce", lanes, []int{8, 16}, []int{4 * kib, 4 * mib}))
	againstMPI(b, cells).print(cells, outOfPlace)
}

// againstItself races cells against a variant of each.
func againstItself(b *testing.B, cells []cell, name string, vary func(cell) cell) {
	cells = chosen(b, cells)
	r := newRace[cell]()
	for b.Loop() {
		for _, c := range cells {
			r.add(c, c.rondo(b).outOfPlace, vary(c).rondo(b).outOfPlace)
		}
	}
	printHeading("Transport", "Workers", "Size", "All-reduce, µs", name+", µs", "Cost")
	for _, c := range cells {
		printRow(c.names(), r.columns(c))
	}
}

func BenchmarkShards(b *testing.B) {
	againstItself(b, grid("all-reduce", lanes, []int{4}, []int{4 * kib, 4 * mib}), "ReduceShards", func(c cell) cell {
		c.collective = "reduce-shards"
		return c
	})
}

func BenchmarkRemoting(b *testing.B) {
	againstItself(b, grid("all-reduce", []string{"tcp"}, []int{2}, []int{4, 256 * kib, 4 * mib, 64 * mib}), "Over remoting", func(c cell) cell {
		c.transport = "remoting"
		return c
	})
}
