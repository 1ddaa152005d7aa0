package compare

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/tests/internal/procs"
)

// idler makes some calls and then none, and measures itself when it is told to.
var idler = procs.Register("idler", func([]string) error {
	return rondo.Run(context.Background(), func(ctx context.Context, g *rondo.Group) error {
		if _, err := rondo.Barrier(ctx, g); err != nil {
			return err
		}
		fmt.Println("formed")
		for _, buf := range [][]float32{make([]float32, 1), make([]float32, mib)} {
			if _, err := rondo.AllReduce(ctx, g, slices.Clone(buf), buf, rondo.Sum); err != nil {
				return err
			}
		}
		fmt.Println("called")
		input := bufio.NewScanner(os.Stdin)
		input.Scan()
		fmt.Println("idle", idleShare())
		input.Scan()
		return nil
	})
})

// idleShare returns the percentage of a core that the process uses.
func idleShare() float64 {
	const span = 5 * time.Second
	used := func() int64 {
		var usage syscall.Rusage
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only for bad arguments.
		return usage.Utime.Nano() + usage.Stime.Nano()
	}
	before := used()
	time.Sleep(span)
	return 100 * float64(used()-before) / float64(span)
}

func must[T int | float64 | procfs.Proc | procfs.ProcSMapsRollup | []string](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func BenchmarkFootprint(b *testing.B) {
	type key struct {
		workers int
		what    string
	}
	counts, all := []int{4, 16, 64}, samples[key]{}
	columns := []string{"Start-up, ms", "Memory, MiB", "Sockets", "Idle, % of a core"}
	for b.Loop() {
		for _, workers := range counts {
			for i, value := range footprint(b, workers) {
				all.add(key{workers, columns[i]}, value)
			}
		}
	}
	printHeading(append([]string{"Workers"}, columns...)...)
	for _, workers := range counts {
		row := []string{strconv.Itoa(workers)}
		for _, what := range columns {
			row = append(row, figure(all.median(key{workers, what})))
		}
		printRow(row)
	}
}

// footprint gives the mean over the workers of each column.
func footprint(b *testing.B, workers int) (columns [4]float64) {
	began := time.Now()
	job := procs.StartJob(b, workers, idler)
	job.Workers[0].Await("formed")
	columns[0] = float64(time.Since(began).Microseconds()) / 1e3
	add := func(column int, value float64) { columns[column] += value / float64(workers) }
	for _, p := range job.Workers {
		p.Await("called")
	}
	for _, p := range job.Workers {
		p.Send("measure")
	}
	for _, p := range job.Workers {
		add(3, must(strconv.ParseFloat(p.Await(`idle (\S+)`)[1], 64)))
	}
	for _, p := range job.Workers {
		process := must(procfs.NewProc(p.Pid))
		add(1, float64(must(process.ProcSMapsRollup()).Pss)/mib)
		add(2, float64(strings.Count(strings.Join(must(process.FileDescriptorTargets()), " "), "socket:")))
	}
	for _, p := range job.Workers {
		p.Send("end")
	}
	job.Succeeds()
	return columns
}
