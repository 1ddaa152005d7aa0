package engine_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/tests/internal/jobs"
)

// BenchmarkSmallCall shows what every call pays, such as its place in the record of calls. One replica waits for nobody,
// so its count of instructions is repeatable. An all-reduce is prepared once, and a broadcast each time.
func BenchmarkSmallCall(b *testing.B) {
	calls := []struct {
		name string
		make func(context.Context, *rondo.Group, []float32) (rondo.Result, error)
	}{
		{"AllReduce", func(ctx context.Context, g *rondo.Group, data []float32) (rondo.Result, error) {
			return rondo.AllReduce(ctx, g, data, data, rondo.Sum)
		}},
		{"Broadcast", func(ctx context.Context, g *rondo.Group, data []float32) (rondo.Result, error) {
			return rondo.Broadcast(ctx, g, data, 0)
		}},
	}
	for _, call := range calls {
		for _, replicas := range []int{1, 2} {
			b.Run(fmt.Sprint(call.name, "/", replicas), func(b *testing.B) {
				jobs.RunReplicas(b, 1, replicas, func(ctx context.Context, g *rondo.Group) (err error) {
					data := make([]float32, 2)
					if g.Rank() == 0 {
						b.ResetTimer()
						defer b.StopTimer()
					}
					for i := 0; i < b.N && err == nil; i++ {
						_, err = call.make(ctx, g, data)
					}
					return err
				})
			})
		}
	}
}
