package calls_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/rondotest"
	"github.com/rondo-go/rondo/tests/internal/check"
	"github.com/rondo-go/rondo/topology"
)

// int8Mean averages the members' gradients in place, fused or not, and checks that an error leaves them as they were.
func int8Mean(ctx context.Context, g *rondo.Group, length int, fused bool, opts ...rondo.CallOption) (x []float32, result rondo.Result, err error) {
	x = gradient(g.ID(), length)
	opts = append(opts, toInt8)
	if fused {
		result, err = rondo.AllReduceFused(ctx, g, [][]float32{x[:200], x[200:]}, rondo.Mean, opts...)
	} else {
		result, err = rondo.AllReduce(ctx, g, x, x, rondo.Mean, opts...)
	}
	if changed := check.Equal(x, gradient(g.ID(), length)); err != nil && changed != nil {
		err = fmt.Errorf("an error changed the input: %w", changed)
	}
	return x, result, err
}

// The death comes at each chunk in turn. Depending on that, the small call is redone, or its kept result is adopted by the
// members that lack it.
func TestInt8WithADeathAtAnyMoment(t *testing.T) {
	const workers, victim = 4, 0
	for _, c := range []struct{ length, chunk, stride int }{{300, 4096, 1}, {5003, 512, 13}} {
		for step := range 12 {
			t.Run(fmt.Sprintf("%d elements/chunk %d", c.length, 1+step*c.stride), func(t *testing.T) {
				var agreement check.Agreement
				inBubble(t, workers, func(ctx context.Context, g *rondo.Group) error {
					if cluster := rondotest.From(ctx); g.ID() == victim {
						cluster.AtChunk(1+step*c.stride, func() { cluster.Kill(victim) })
					}
					settle(1)
					for call := 0; g.Size() == workers; call++ {
						x, result, err := int8Mean(ctx, g, c.length, step%2 == 1, rondo.Using(topology.Doubling))
						if err == nil && g.ID() != victim {
							err = errors.Join(withinBound(x, result.Contributors, rondo.Mean, topology.Doubling), agreement.On(fmt.Sprint(call), result, bitsOf(x)))
						}
						if err != nil {
							return err
						}
					}
					return nil
				}, rondo.WithChunkSize(c.chunk))
			})
		}
	}
}

func TestInt8ThatFailsLeavesItsInputIntact(t *testing.T) {
	for _, fused := range []bool{false, true} {
		inBubble(t, 3, func(ctx context.Context, g *rondo.Group) error {
			if cluster := rondotest.From(ctx); g.ID() == 1 {
				cluster.AtChunk(200, func() { cluster.Kill(1) })
			}
			settle(1)
			_, _, err := int8Mean(ctx, g, 20_003, fused, rondo.RequireAll(), rondo.Using(topology.Ring))
			return check.Failed(err, rondo.ErrResized)
		}, rondo.WithChunkSize(256))
	}
}
