package compare

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/tests/internal/procs"
)

// experiment is one rank's part in measuring several figures, in microseconds.
type experiment func(ctx context.Context, g *rondo.Group, large largeCall) ([]float64, error)

// largeCall is an all-reduce with its buffers, and how often to time it.
type largeCall struct {
	dst, src []float32
	repeats  int
}

func (l largeCall) run(ctx context.Context, g *rondo.Group) error {
	_, err := rondo.AllReduce(ctx, g, l.dst, l.src, rondo.Sum)
	return err
}

// register makes a worker that takes a size, and prints the highest of each figure over the ranks.
func (e experiment) register(name string) procs.Command {
	return procs.Register(name, func(args []string) error {
		size := must(strconv.Atoi(args[0]))
		return rondo.Run(context.Background(), func(ctx context.Context, g *rondo.Group) error {
			warmup, timed := calls(g.Size(), size)
			large := largeCall{dst: make([]float32, size/4), src: slices.Repeat([]float32{1}, size/4), repeats: timed}
			if _, err := meanTime(ctx, g, warmup, func() error { return large.run(ctx, g) }); err != nil {
				return err
			}
			figures, err := e(ctx, g, large)
			if err != nil {
				return err
			}
			if _, err := rondo.AllReduce(ctx, g, figures, figures, rondo.Max); err != nil {
				return err
			}
			fmt.Println("figures", figures)
			return nil
		})
	})
}

// meanTime starts all ranks together, and returns the mean microseconds of work on this one.
func meanTime(ctx context.Context, g *rondo.Group, repeats int, work func() error) (float64, error) {
	_, err := rondo.Barrier(ctx, g)
	began := time.Now()
	for i := 0; i < repeats && err == nil; i++ {
		err = work()
	}
	return time.Since(began).Seconds() * 1e6 / float64(repeats), err
}

// tabulate runs an experiment's worker in each cell, and prints the median of each
// figure and of one more column, which derive computes from a round's figures.
func tabulate(b *testing.B, worker procs.Command, cells []cell, derive func([]float64) float64, columns ...string) {
	type key struct {
		cell
		column int
	}
	cells = chosen(b, cells)
	all := samples[key]{}
	last := len(columns) - 1
	for b.Loop() {
		for _, c := range cells {
			job := procs.StartJob(b, c.workers, worker.With(strconv.Itoa(c.size)), "RONDO_TRANSPORT="+c.transport)
			var figures []float64
			for i, field := range strings.Fields(job.Workers[0].Await(`figures \[(.*)\]`)[1]) {
				figures = append(figures, must(strconv.ParseFloat(field, 64)))
				all.add(key{c, i}, figures[i])
			}
			all.add(key{c, last}, derive(figures))
			job.Succeeds()
		}
	}
	printHeading(slices.Concat([]string{"Transport", "Workers", "Size"}, columns)...)
	for _, c := range cells {
		row := c.names()
		for i := range last {
			row = append(row, figure(all.median(key{c, i})))
		}
		printRow(row, []string{times(all.median(key{c, last}))})
	}
}
