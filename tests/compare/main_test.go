// Package compare measures Rondo against Open MPI, MPICH and Gloo. In each
// benchmark one iteration is a round that runs every contender once. They print
// Markdown tables of the medians.
//
//	go test ./tests/compare -bench . -benchtime 7x -timeout 1h
//
// While tuning, time a few cells with no peer:
//
//	go test ./tests/compare -bench Speed/AllReduce -benchtime 5x -alone -cells 'shm/2x1/4(B|KiB)'
package compare

import (
	"flag"
	"testing"

	"github.com/rondo-go/rondo/tests/internal/procs"
)

var (
	mpiPrefix   = flag.String("mpi", "/usr", "the directory under which Open MPI is installed")
	mpichPrefix = flag.String("mpich", "", "the directory under which MPICH is installed; without it MPICH is left out")
	alone       = flag.Bool("alone", false, "in BenchmarkSpeed and BenchmarkCrowded, run no MPI")
	cellPattern = flag.String("cells", "", "time only the cells that match this regular expression; they are named as in all-reduce/shm/2x1/4KiB, for 2 workers of 1 replica")
	python      = flag.String("python", "python3", "a Python that has torch")
	chartsDir   = flag.String("charts", "", "the directory to which BenchmarkSpeed and BenchmarkNetwork write their charts, if all their cells and peers run")
)

func TestMain(m *testing.M) { procs.Main(m) }
