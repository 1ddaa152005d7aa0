package calls_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/tests/internal/jobs"
	"github.com/rondo-go/rondo/topology"
)

func normal(rank, length int) []float32 {
	r, x := rand.New(rand.NewPCG(3, uint64(rank))), make([]float32, length)
	for i := range x {
		x[i] = float32(r.NormFloat64())
	}
	return x
}

// typicalError returns the root mean square error of an 8-bit sum of independent normal values, in percent of that of the sum.
func typicalError(t testing.TB, members int, algorithm topology.Algorithm) (percent float64) {
	const length = 1 << 14
	exact := make([]float64, length)
	for rank := range members {
		for i, x := range normal(rank, length) {
			exact[i] += float64(x)
		}
	}
	replicas := min(members, 16)
	jobs.Run(t, members/replicas, func(ctx context.Context, g *rondo.Group) error {
		x := normal(g.Rank(), length)
		if _, err := rondo.AllReduce(ctx, g, x, x, rondo.Sum, toInt8, rondo.Using(algorithm)); err != nil || g.Rank() != 0 {
			return err
		}
		var off, size float64
		for i, want := range exact {
			off += (float64(x[i]) - want) * (float64(x[i]) - want)
			size += want * want
		}
		percent = 100 * math.Sqrt(off/size)
		return nil
	}, rondo.WithReplicas(replicas))
	return percent
}

// The worst case is far from the typical one, so this notices a loss of precision or a bias that the bound would not.
func TestInt8HasItsTypicalError(t *testing.T) {
	const members = 16
	for algorithm, variance := range map[topology.Algorithm]float64{topology.Halving: 1 + math.Log2(members), topology.Ring: (members + 3) / 2.0} {
		if got, want := typicalError(t, members, algorithm), 0.65*math.Sqrt(variance); math.Abs(got/want-1) > 0.05 {
			t.Errorf("the error by %v is %.2f%%, want about %.2f%%", algorithm, got, want)
		}
	}
}

// BenchmarkInt8Error gives the table of errors in docs/internals/compression.md.
func BenchmarkInt8Error(b *testing.B) {
	for _, algorithm := range []topology.Algorithm{topology.Halving, topology.Tree, topology.DoubleTree, topology.Ring, topology.Direct} {
		for _, members := range []int{1, 2, 4, 16, 64, 256} {
			b.Run(fmt.Sprint(algorithm, "/", members), func(b *testing.B) {
				for b.Loop() {
					b.ReportMetric(typicalError(b, members, algorithm), "%error")
				}
			})
		}
	}
}
