package compare

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/tests/internal/procs"
	"github.com/rondo-go/rondo/topology"
)

var (
	algorithms = topology.Algorithms() // Auto comes first.
	// The sizes at which the choice changes lie between those of the other tables.
	algorithmSizes = []int{4, 4 * kib, 32 * kib, 256 * kib, 4 * mib, 64 * mib}
)

// passes is how often one job times each algorithm at a size.
func passes(size int) int {
	if size > 4*mib {
		return 1
	}
	return 5
}

// contest lets the algorithms take short turns in one job, since jobs differ
// more from each other than most algorithms do.
var contest = procs.Register("contest", func(args []string) error {
	seed, err := strconv.ParseUint(args[0], 10, 64)
	if err != nil {
		return err
	}
	return rondo.Run(context.Background(), func(ctx context.Context, g *rondo.Group) error {
		order := rand.New(rand.NewPCG(seed, 0))
		for _, size := range algorithmSizes {
			dst, src := slices.Repeat([]float32{1}, size/4), slices.Repeat([]float32{1}, size/4)
			for range passes(size) {
				for _, i := range order.Perm(len(algorithms)) {
					micros, err := timeTurn(ctx, g, dst, src, algorithms[i])
					if err != nil {
						return err
					}
					fmt.Println("turn", i, micros)
				}
			}
		}
		return nil
	})
})

// timeTurn returns the mean time of a call on the slowest rank, in microseconds.
func timeTurn(ctx context.Context, g *rondo.Group, dst, src []float32, algorithm topology.Algorithm) (float64, error) {
	calls := min(max(4*mib/len(src), 2), 100)
	var began time.Time
	for call := -max(calls/5, 1); call < calls; call++ {
		if call == 0 {
			began = time.Now()
		}
		if _, err := rondo.AllReduce(ctx, g, dst, src, rondo.Sum, rondo.Using(algorithm)); err != nil {
			return 0, err
		}
	}
	micros := []float64{time.Since(began).Seconds() * 1e6 / float64(calls)}
	_, err := rondo.AllReduce(ctx, g, micros, micros, rondo.Max)
	return micros[0], err
}

type entrant struct {
	cell
	algorithm int
}

func runContest(b *testing.B, transport string, workers, round int, all samples[entrant]) {
	job := procs.StartJob(b, workers, contest.With(strconv.Itoa(round)), "RONDO_TRANSPORT="+transport)
	for _, c := range grid("all-reduce", []string{transport}, []int{workers}, algorithmSizes) {
		for range passes(c.size) * len(algorithms) {
			turn := job.Workers[0].Await(`turn (\d+) (\S+)`)
			all.add(entrant{c, must(strconv.Atoi(turn[1]))}, must(strconv.ParseFloat(turn[2], 64)))
		}
	}
	job.Succeeds()
}

func BenchmarkAlgorithms(b *testing.B) {
	counts, all := []int{2, 3, 4}, samples[entrant]{}
	for round := 0; b.Loop(); round++ {
		for _, transport := range lanes {
			for _, workers := range counts {
				runContest(b, transport, workers, round, all)
			}
		}
	}
	heading := []string{"Transport", "Workers", "Size"}
	for _, algorithm := range algorithms {
		heading = append(heading, algorithm.String())
	}
	printHeading(append(heading, "auto over best")...)
	for _, c := range grid("all-reduce", lanes, counts, algorithmSizes) {
		r, auto := newRace[int](), all[entrant{c, 0}]
		var ratios []float64
		var columns []string
		for i := range algorithms {
			for pass, micros := range all[entrant{c, i}] {
				r.add(i, micros, auto[pass])
			}
			ratios, columns = append(ratios, r.ratios.median(i)), append(columns, figure(r.ours.median(i)))
		}
		printRow(c.names(), columns, []string{times(slices.Max(ratios[1:]))})
	}
}
