package compare

import (
	"regexp"
	"slices"
	"strconv"
	"testing"

	"github.com/rondo-go/rondo/tests/internal/procs"
)

const (
	jacobiSize   = "2048"
	jacobiSteps  = "1000"
	jacobiCommit = 100 // The default of package parts.
)

var (
	jacobiEnd      = regexp.MustCompile(`steps in ([\d.]+)s\nhash (\w+)`)
	jacobiProgress = regexp.MustCompile(`(?m)^step (\d+) on (\d+) workers at ([\d.]+)s`)
)

func jacobiCommand(b *testing.B) procs.Command {
	return procs.Build(b, "examples/jacobi").With("-size", jacobiSize, "-commit", strconv.Itoa(jacobiCommit), "-pace", "0")
}

func jacobiResult(b *testing.B, output string) (seconds float64, hash string) {
	match := jacobiEnd.FindStringSubmatch(output)
	if match == nil {
		b.Fatalf("the solver printed no result:\n%s", output)
	}
	return must(strconv.ParseFloat(match[1], 64)), match[2]
}

// BenchmarkJacobi times examples/jacobi, with its commits, against peers/jacobi.c, and checks that they give the same grid.
func BenchmarkJacobi(b *testing.B) {
	example := jacobiCommand(b).With("-steps", jacobiSteps)
	peer := compile(b, *mpiPrefix, "jacobi")
	cells := chosen(b, grid("jacobi", []string{"shm", "tcp"}, []int{2, 4}, []int{32 * mib}))
	r := newRace[cell]()
	for b.Loop() {
		for _, c := range cells {
			ours, ourHash := jacobiResult(b, procs.StartJob(b, c.workers, example, "RONDO_TRANSPORT="+c.transport).Succeeds()[0])
			mpi := openMPILauncher(c.transport, c.workers).With(peer, jacobiSize, jacobiSteps)
			theirs, theirHash := jacobiResult(b, procs.Start(b, mpi).Succeeds())
			if ourHash != theirHash {
				b.Fatalf("the grids differ: Rondo's hash is %s, and Open MPI's %s", ourHash, theirHash)
			}
			r.add(c, ours, theirs)
		}
	}
	printHeading("Transport", "Workers", "Rondo, s", "Open MPI, s", "Ratio")
	for _, c := range cells {
		printRow([]string{c.transport, strconv.Itoa(c.workers)}, r.columns(c))
	}
}

// A jacobiStep is a line of the chief's progress.
type jacobiStep struct {
	number, workers int
	millis          float64
}

func jacobiHistory(output string) (history []jacobiStep) {
	for _, match := range jacobiProgress.FindAllStringSubmatch(output, -1) {
		history = append(history, jacobiStep{
			number: must(strconv.Atoi(match[1])), workers: must(strconv.Atoi(match[2])), millis: 1000 * must(strconv.ParseFloat(match[3], 64)),
		})
	}
	return history
}

// BenchmarkJacobiDeath kills a worker just before a commit, when that costs the most.
func BenchmarkJacobiDeath(b *testing.B) {
	example := jacobiCommand(b).With("-steps", strconv.Itoa(5*jacobiCommit), "-progress", "1")
	columns := []string{"Pause, ms", "Steps repeated", "Whole cost, ms", "One interval on the survivors, ms"}
	sizes := []int{2, 3, 4}
	all := samples[[2]int]{}
	for b.Loop() {
		for _, workers := range sizes {
			job := procs.StartJob(b, workers, example)
			job.Workers[0].Await(`^step ` + strconv.Itoa(3*jacobiCommit-5) + ` `)
			job.Workers[workers-1].Kill()
			for column, value := range deathCosts(b, jacobiHistory(job.Workers[0].Succeeds())) {
				all.add([2]int{workers, column}, value)
			}
		}
	}
	printHeading(slices.Concat([]string{"Workers"}, columns, []string{"Longest pause, ms"})...)
	for _, workers := range sizes {
		row := []string{strconv.Itoa(workers)}
		for column := range columns {
			row = append(row, figure(all.median([2]int{workers, column})))
		}
		printRow(row, []string{figure(slices.Max(all[[2]int{workers, 0}]))})
	}
}

// deathCosts measures from the last step before the death. The pause lasts until the survivors have finished a step, and the
// whole cost until they have finished one that is new.
func deathCosts(b *testing.B, history []jacobiStep) []float64 {
	resumed := slices.IndexFunc(history, func(s jacobiStep) bool { return s.workers < history[0].workers })
	if resumed < 0 || len(history) <= resumed+jacobiCommit {
		b.Fatal("the job was all but done before the worker died")
	}
	last := history[resumed-1]
	repeated := last.number + 1 - history[resumed].number
	end := len(history) - 1
	return []float64{
		history[resumed].millis - last.millis,
		float64(repeated),
		history[resumed+repeated].millis - last.millis,
		history[end].millis - history[end-jacobiCommit].millis,
	}
}
