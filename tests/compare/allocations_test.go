package compare

import (
	"context"
	"fmt"
	"runtime"
	"strconv"
	"testing"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/tests/internal/procs"
)

var allocator = procs.Register("allocator", func([]string) error {
	return rondo.Run(context.Background(), func(ctx context.Context, g *rondo.Group) error {
		for _, size := range sizes {
			count, err := allocationsPerCall(ctx, g, size)
			if err != nil {
				return err
			}
			fmt.Println("allocations", count)
		}
		// A worker that left now would add a view change to its peer's count.
		_, err := rondo.Barrier(ctx, g)
		return err
	})
})

// allocationsPerCall counts the whole process's, so gossip is in it too.
func allocationsPerCall(ctx context.Context, g *rondo.Group, size int) (float64, error) {
	warmup, timed := calls(g.Size(), size)
	src, dst := make([]float32, size/4), make([]float32, size/4)
	var before, after runtime.MemStats
	for call := -warmup; call < timed; call++ {
		if call == 0 {
			runtime.ReadMemStats(&before)
		}
		if _, err := rondo.AllReduce(ctx, g, dst, src, rondo.Sum); err != nil {
			return 0, err
		}
	}
	runtime.ReadMemStats(&after)
	return float64(after.Mallocs-before.Mallocs) / float64(timed), nil
}

func BenchmarkAllocations(b *testing.B) {
	all, heading := samples[cell]{}, []string{"Transport"}
	for b.Loop() {
		for _, transport := range lanes {
			job := procs.StartJob(b, 2, allocator, "RONDO_TRANSPORT="+transport)
			for _, size := range sizes {
				all.add(cell{transport: transport, size: size}, must(strconv.ParseFloat(job.Workers[0].Await(`allocations (\S+)`)[1], 64)))
			}
			job.Succeeds()
		}
	}
	for _, size := range sizes {
		heading = append(heading, sizeName(size))
	}
	printHeading(heading...)
	for _, transport := range lanes {
		row := []string{transport}
		for _, size := range sizes {
			row = append(row, fmt.Sprintf("%.1f", all.median(cell{transport: transport, size: size})))
		}
		printRow(row)
	}
}
