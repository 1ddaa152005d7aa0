//go:build system

package engine_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"math"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/tensor"
	"github.com/rondo-go/rondo/tests/internal/check"
	"github.com/rondo-go/rondo/tests/internal/jobs"
	"github.com/rondo-go/rondo/tests/internal/netns"
	"github.com/rondo-go/rondo/tests/internal/procs"
)

// wires are the arguments of Compress to compare. With 0 it does nothing.
var wires = []struct {
	name string
	tensor.DType
}{{"float32", 0}, {"bfloat16", tensor.TypeBFloat16}, {"int8", tensor.TypeInt8}}

// compressingWorker takes the mean of 64 MiB in place in each wire type, and prints the median time of each.
var compressingWorker = jobs.Program("compressing", func(ctx context.Context, g *rondo.Group, _ []int) error {
	const rounds = 5
	x := make([]float32, 16<<20)
	for i := range x {
		x[i] = float32(math.Sin(float64(i + g.Rank())))
	}
	for _, wire := range wires {
		var times []time.Duration
		for range rounds {
			var watch stopwatch
			err := watch.time(ctx, g, func() error {
				return check.Err(rondo.AllReduce(ctx, g, x, x, rondo.Mean, rondo.Compress(wire.DType)))
			})
			if err != nil {
				return err
			}
			times = append(times, watch.total)
		}
		slices.Sort(times)
		fmt.Println(wire.name, "took", times[rounds/2].Milliseconds())
	}
	return nil
})

// BenchmarkCompression times an all-reduce between two hosts, which are network namespaces whose rate is limited. It needs root.
func BenchmarkCompression(b *testing.B) {
	for _, rate := range []string{"800mbit", "8gbit"} {
		b.Run(rate, func(b *testing.B) {
			hosts := netns.New(b, 2)
			for _, h := range hosts {
				h.Throttle(rate)
			}
			for b.Loop() {
				first := runOnHosts(b, hosts, compressingWorker)
				for _, wire := range wires {
					ms, _ := strconv.Atoi(first.Await("^" + wire.name + ` took (\d+)$`)[1])
					b.ReportMetric(float64(ms), "ms/"+wire.name)
				}
			}
			b.ReportMetric(0, "ns/op") // That would count starting the job.
		})
	}
}

// runOnHosts runs a job of one worker on each host to its end, and returns the worker of rank 0.
func runOnHosts(b *testing.B, hosts []*netns.Host, program procs.Command) *procs.Process {
	secret := rand.Text()
	var workers []*procs.Process
	for rank, h := range hosts {
		workers = append(workers, procs.Start(b, h.Command(program...), jobs.Patient, "RONDO_SECRET="+secret, "RONDO_BIND=:7000",
			"RONDO_JOIN="+hosts[0].IP+":7000", fmt.Sprint("RONDO_RANK=", rank), fmt.Sprint("RONDO_WORKERS=", len(hosts))))
	}
	for _, w := range workers {
		w.Succeeds()
	}
	return workers[0]
}
