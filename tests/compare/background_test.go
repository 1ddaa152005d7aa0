package compare

import (
	"context"
	"testing"
	"time"

	"github.com/rondo-go/rondo"
)

// computed keeps the compiler from removing the work of compute.
var computed uint64

// compute keeps a core busy, and touches no memory.
func compute(steps int) {
	state := computed
	for range steps {
		state = state*6364136223846793005 + 1
	}
	computed = state
}

// stepsPerMicrosecond takes the best of several tries, since one may be preempted.
func stepsPerMicrosecond() (best float64) {
	const steps = 100_000
	for range 10 {
		began := time.Now()
		compute(steps)
		best = max(best, steps/(time.Since(began).Seconds()*1e6))
	}
	return best
}

// overlapper times a call, a computation about as long, and both at once.
var overlapper = experiment(func(ctx context.Context, g *rondo.Group, large largeCall) ([]float64, error) {
	call, err := meanTime(ctx, g, large.repeats, func() error { return large.run(ctx, g) })
	if err != nil {
		return nil, err
	}
	steps := int(call * stepsPerMicrosecond())
	computation, err := meanTime(ctx, g, large.repeats, func() error {
		compute(steps)
		return nil
	})
	if err != nil {
		return nil, err
	}
	both, err := meanTime(ctx, g, large.repeats, func() error {
		handle := rondo.StartAllReduce(ctx, g, large.dst, large.src, rondo.Sum)
		compute(steps)
		_, err := handle.Wait()
		return err
	})
	return []float64{call, computation, both}, err
}).register("overlapper")

// BenchmarkBackground times a call in the background while its caller computes.
// With a core to spare the last column can reach 0.5, and with none, 1.
func BenchmarkBackground(b *testing.B) {
	tabulate(b, overlapper, grid("background", lanes, []int{2}, []int{4 * mib, 64 * mib}),
		func(f []float64) float64 { return f[2] / (f[0] + f[1]) },
		"Call alone, µs", "Computation alone, µs", "Both at once, µs", "Over their sum")
}
