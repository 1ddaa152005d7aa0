package compare

import (
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"
)

// BenchmarkSpeed measures the headline figures, and ends with a summary of the parts that ran.
func BenchmarkSpeed(b *testing.B) {
	var s summary
	b.Run("AllReduce", s.allReduce)
	b.Run("Replicas", s.replicas)
	b.Run("OneWorker", s.oneWorker)
	b.Run("Collectives", s.collectives)
	b.Run("Recovery", s.recovery)
	if len(s.rows) > 0 {
		printHeading("Peer's time over Rondo's", "Geometric mean", "Worst")
	}
	for _, row := range s.rows {
		printRow(row)
	}
}

// summary has a row for each set of cells.
type summary struct{ rows [][]string }

func (s *summary) add(name string, ratios []float64) {
	if len(ratios) > 0 {
		s.rows = append(s.rows, []string{name, times(stat.GeometricMean(ratios, nil)), times(slices.Min(ratios))})
	}
}

func (s *summary) allReduce(b *testing.B) {
	cells := chosen(b, grid("all-reduce", lanes, workerCounts, sizes))
	all := againstMPI(b, cells)
	all.print(cells, outOfPlace, inPlace)
	ratios := func(transport string, sizes ...int) []float64 {
		return all.ratios(grid("all-reduce", []string{transport}, workerCounts, sizes), outOfPlace, inPlace)
	}
	s.add("shm, 4 B and 4 KiB", ratios("shm", sizes[:2]...))
	s.add("shm, 256 KiB to 64 MiB", ratios("shm", sizes[2:]...))
	s.add("tcp, 4 B to 64 MiB", ratios("tcp", sizes...))
	if *alone || *cellPattern != "" {
		return // The chart needs every cell and a peer.
	}
	chart := barChart{
		title:     "All-reduce: the best MPI’s time over Rondo’s (higher is better)",
		subtitle:  "float32 sum; geometric mean over 2 and 4 workers, out of place and in place",
		series:    lanes,
		value:     func(size, lane int) float64 { return stat.GeometricMean(ratios(lanes[lane], sizes[size]), nil) },
		label:     times,
		level:     1,
		levelName: "Best MPI",
	}
	for _, size := range sizes {
		chart.cases = append(chart.cases, sizeName(size))
	}
	chart.save(b, "speed.svg")
}

// replicas races two workers against as many MPI ranks as they have replicas.
func (s *summary) replicas(b *testing.B) {
	var every []cell
	for _, replicas := range []int{1, 2, 4, 8} {
		every = append(every, cell{"all-reduce", "shm", 2, replicas, 8})
	}
	cells := chosen(b, every)
	all := againstMPI(b, cells)
	all.print(cells, outOfPlace, inPlace)
	s.add("2 workers of 8 replicas, against 16 ranks, 8 B", all.ratios(every[3:], outOfPlace, inPlace))
}

// oneWorker races one worker of two replicas against two workers of one.
func (s *summary) oneWorker(b *testing.B) {
	cells := chosen(b, []cell{{"all-reduce", "shm", 1, 2, 64 * mib}})
	apart := cell{"all-reduce", "shm", 2, 1, 64 * mib}
	all := results{}
	for b.Loop() {
		all.add(cells[0], us, cells[0].rondo(b))
		all.add(cells[0], "Rondo, 2 workers", apart.rondo(b))
	}
	all.print(cells, outOfPlace, inPlace)
	s.add("1 worker of 2 replicas, against 2 workers, 64 MiB", all.ratios(cells, outOfPlace, inPlace))
}

func (s *summary) collectives(b *testing.B) {
	cellsOf := func(collectives ...string) (cells []cell) {
		for _, collective := range collectives {
			cells = append(cells, grid(collective, lanes, workerCounts, []int{4 * mib})...)
		}
		return cells
	}
	moving := cellsOf("broadcast", "all-gather", "all-to-all")
	reducing := cellsOf("reduce-scatter")
	cells := chosen(b, slices.Concat(moving, reducing))
	all := againstMPI(b, cells)
	all.print(cells, outOfPlace)
	s.add("Broadcast, all-gather and all-to-all, 4 MiB", all.ratios(moving, outOfPlace))
	s.add("Reduce-scatter, 4 MiB", all.ratios(reducing, outOfPlace))
}
