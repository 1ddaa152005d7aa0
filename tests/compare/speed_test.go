package compare

import (
	"os"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"
)

func BenchmarkAllReduce(b *testing.B) {
	program, cells := buildMPI(b, "mpi"), grid("all-reduce", lanes, workerCounts, sizes)
	outOfPlace, inPlace := newRace[cell](), newRace[cell]()
	for b.Loop() {
		for _, c := range cells {
			ours, theirs := c.rondo(b), c.mpi(b, program)
			outOfPlace.add(c, ours.outOfPlace, theirs.outOfPlace)
			inPlace.add(c, ours.inPlace, theirs.inPlace)
		}
	}
	printHeading("Transport", "Workers", "Size", "Rondo, µs", "Open MPI, µs", "Ratio", "Rondo in place, µs", "Open MPI in place, µs", "Ratio")
	for _, c := range cells {
		printRow(c.names(), outOfPlace.columns(c), inPlace.columns(c))
	}
	ratios := func(transport string, sizes ...int) (all []float64) {
		for _, c := range grid("all-reduce", []string{transport}, workerCounts, sizes) {
			all = append(all, outOfPlace.ratios.median(c), inPlace.ratios.median(c))
		}
		return all
	}
	printHeading("Transport", "Sizes", "Geometric mean", "Worst")
	for _, band := range [][]int{sizes[2:], sizes[:2]} {
		for _, transport := range lanes {
			all := ratios(transport, band...)
			printRow([]string{transport, sizeName(band[0]) + " to " + sizeName(slices.Max(band)), times(stat.GeometricMean(all, nil)), times(slices.Min(all))})
		}
	}
	if *chartPath != "" {
		svg := chart(func(transport string, size int) float64 { return stat.GeometricMean(ratios(transport, size), nil) })
		if err := os.WriteFile(*chartPath, svg, 0o644); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkGloo(b *testing.B) {
	r := newRace[cell]()
	for b.Loop() {
		for _, workers := range workerCounts {
			for i, theirs := range gloo(b, workers) {
				c := cell{"all-reduce", "tcp", workers, sizes[i]}
				r.add(c, c.rondo(b).inPlace, theirs.inPlace)
			}
		}
	}
	printHeading("Transport", "Workers", "Size", "Rondo, µs", "Gloo, µs", "Ratio")
	for _, c := range grid("all-reduce", []string{"tcp"}, workerCounts, sizes) {
		printRow(c.names(), r.columns(c))
	}
}

// againstMPI races cells out of place.
func againstMPI(b *testing.B, cells []cell) {
	program, r := buildMPI(b, "mpi"), newRace[cell]()
	for b.Loop() {
		for _, c := range cells {
			r.add(c, c.rondo(b).outOfPlace, c.mpi(b, program).outOfPlace)
		}
	}
	printHeading("Call", "Transport", "Workers", "Size", "Rondo, µs", "Open MPI, µs", "Ratio")
	for _, c := range cells {
		printRow([]string{c.collective}, c.names(), r.columns(c))
	}
}

func BenchmarkCollectives(b *testing.B) {
	var cells []cell
	for _, collective := range []string{"broadcast", "all-gather", "reduce-scatter", "all-to-all"} {
		cells = append(cells, grid(collective, lanes, workerCounts, []int{4 * mib})...)
	}
	againstMPI(b, cells)
}

func BenchmarkCrowded(b *testing.B) {
	againstMPI(b, grid("all-reduce", lanes, []int{8, 16}, []int{4 * kib, 4 * mib}))
}

// againstItself races cells against a variant of each.
func againstItself(b *testing.B, cells []cell, name string, vary func(cell) cell) {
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
