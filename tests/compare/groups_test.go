package compare

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/rondo-go/rondo"
)

// smallCalls times all-reduces of 4 bytes until stop is true on some rank. The
// calls themselves carry that news, so that every rank makes as many.
func smallCalls(ctx context.Context, g *rondo.Group, stop func(made int) bool) (micros []float64, err error) {
	stopped := []int32{0}
	for stopped[0] == 0 && err == nil {
		if stop(len(micros)) {
			stopped[0] = 1
		}
		began := time.Now()
		_, err = rondo.AllReduce(ctx, g, stopped, stopped, rondo.Max)
		micros = append(micros, time.Since(began).Seconds()*1e6)
	}
	return micros, err
}

// interrupter times small calls on one group and large calls on another, apart and then at once.
var interrupter = experiment(func(ctx context.Context, g *rondo.Group, large largeCall) ([]float64, error) {
	other, _, err := rondo.Split(ctx, g, 0, g.Rank())
	if err != nil {
		return nil, err
	}
	timeLarge := func() (float64, error) {
		return meanTime(ctx, other, large.repeats, func() error { return large.run(ctx, other) })
	}
	largeAlone, err := timeLarge()
	if err != nil {
		return nil, err
	}
	smallAlone, err := smallCalls(ctx, g, func(made int) bool { return made >= 2000 })
	if err != nil {
		return nil, err
	}
	var largeMixed float64
	ended := make(chan error, 1)
	go func() {
		var err error
		largeMixed, err = timeLarge()
		ended <- err
	}()
	smallMixed, err := smallCalls(ctx, g, func(int) bool { return len(ended) > 0 })
	if err != nil {
		return nil, err
	}
	err = <-ended
	return []float64{median(smallAlone), median(smallMixed), slices.Max(smallMixed), largeAlone, largeMixed}, err
}).register("interrupter")

// BenchmarkTwoGroups times small calls, back to back, while large ones are under way on another group.
func BenchmarkTwoGroups(b *testing.B) {
	tabulate(b, interrupter, grid("two-groups", lanes, []int{2}, []int{64 * mib}),
		func(f []float64) float64 { return f[4] / f[3] },
		"Small alone, µs", "Small beside large, µs", "Worst, µs", "Large alone, µs", "Large beside small, µs", "Cost to the large")
}
