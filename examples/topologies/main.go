// Topologies runs an all-reduce with each algorithm on this host, and compares
// their steps, bytes and times, among the replicas of one worker or among processes:
//
//	go run ./examples/topologies
//	go run ./cmd/rondo run -n 4 --no-prefix ./examples/topologies -replicas 1
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/topology"
)

const maxLength, maxCalls = 1 << 26, 1_000_000

var algorithms = topology.Algorithms()[1:] // All but Auto.

type comparison struct{ replicas, length, calls int }

func main() {
	log.SetFlags(0)
	var c comparison
	flag.IntVar(&c.replicas, "replicas", 6, "replicas in each worker")
	flag.IntVar(&c.length, "length", 1<<18, "float32 elements in the buffer")
	flag.IntVar(&c.calls, "calls", 21, "calls to time with each algorithm")
	flag.Parse()
	if flag.NArg() > 0 || c.length < 1 || c.length > maxLength || c.calls < 1 || c.calls > maxCalls {
		log.Fatalf("usage: topologies [-replicas N] [-length 1..%d] [-calls 1..%d]", maxLength, maxCalls)
	}
	err := rondo.Run(context.Background(), func(ctx context.Context, g *rondo.Group) error {
		return c.run(ctx, g, os.Stdout)
	}, rondo.WithReplicas(c.replicas))
	if err != nil {
		log.Fatal(err)
	}
}

func (c comparison) run(ctx context.Context, g *rondo.Group, out io.Writer) error {
	times := make([]time.Duration, len(algorithms))
	for i, algorithm := range algorithms {
		var err error
		if times[i], err = c.measure(ctx, g, algorithm); err != nil {
			return fmt.Errorf("%v: %w", algorithm, err)
		}
	}
	if g.Rank() != 0 {
		return nil
	}
	bytes := float64(4 * c.length)
	fmt.Fprintf(out, "all-reduce of %.0f bytes among %d ranks\n", bytes, g.Size())
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "algorithm\tsteps\tbytes from the busiest\tbytes from all\tmedian µs\t")
	for i, algorithm := range algorithms {
		cost, err := c.cost(algorithm, g.Size())
		if err != nil {
			return err
		}
		fmt.Fprintf(table, "%v\t%d\t%.0f\t%.0f\t%d\t\n", algorithm, cost.Steps, cost.Busiest*bytes, cost.Total*bytes, times[i].Microseconds())
	}
	return table.Flush()
}

// measure returns the median time of a call, and checks the sum.
func (c comparison) measure(ctx context.Context, g *rondo.Group, algorithm topology.Algorithm) (time.Duration, error) {
	dst, src := make([]float32, c.length), slices.Repeat([]float32{1}, c.length)
	times := make([]time.Duration, c.calls)
	for i := range times {
		start := time.Now()
		if _, err := rondo.AllReduce(ctx, g, dst, src, rondo.Sum, rondo.Using(algorithm), rondo.RequireAll()); err != nil {
			return 0, err
		}
		times[i] = time.Since(start)
	}
	if want := float32(g.Size()); slices.Min(dst) != want || slices.Max(dst) != want {
		return 0, fmt.Errorf("the sums run from %v to %v, want %v", slices.Min(dst), slices.Max(dst), want)
	}
	slices.Sort(times)
	return times[len(times)/2], nil
}

// cost counts steps and bytes from the schedules that the ranks ran.
func (c comparison) cost(algorithm topology.Algorithm, ranks int) (_ topology.Cost, err error) {
	spec := topology.Spec{Collective: topology.AllReduce, Algorithm: algorithm, Ranks: ranks}
	layout := topology.Layout{Worker: make([]int, ranks), Host: make([]int, ranks)}
	for rank := range ranks {
		layout.Worker[rank] = rank / c.replicas
	}
	schedules := make([]*topology.Schedule, ranks)
	for rank := range ranks {
		if schedules[rank], err = topology.Build(spec, layout, rank); err != nil {
			return topology.Cost{}, err
		}
	}
	return topology.Check(spec, layout, schedules)
}
