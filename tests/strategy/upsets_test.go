package strategy_test

import (
	"context"
	"errors"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/rondotest"
	"github.com/rondo-go/rondo/strategy"
	"github.com/rondo-go/rondo/tensor"
	"github.com/rondo-go/rondo/tests/internal/scale"
)

// The chief dies at each chunk in turn, until the program ends before that chunk.
func TestStrategyCallsOutsideStepsOutliveTheChief(t *testing.T) {
	stride := 7
	if *scale.Long {
		stride = 1
	}
	for chunk, killed := 1, true; killed; chunk += stride {
		path := filepath.Join(t.TempDir(), "model")
		synctest.Test(t, func(t *testing.T) {
			var arm sync.Once
			errs := rondotest.Start(t, 3, program(func(ctx context.Context, s *strategy.Strategy) {
				cluster := rondotest.From(ctx)
				arm.Do(func() { cluster.AtChunk(chunk, func() { cluster.Kill(0) }) })
				useEveryCall(ctx, s, path)
			})).Wait()
			killed = errors.Is(errs[0], rondotest.ErrKilled)
			if errs[1] != nil || errs[2] != nil || !killed && (errs[0] != nil || chunk == 1) {
				t.Fatalf("with a death at chunk %d: %v", chunk, errs)
			}
		})
	}
}

func useEveryCall(ctx context.Context, s *strategy.Strategy, path string) {
	v := must(strategy.NewVariable(ctx, s, "v", nil, func(r *strategy.Replica, v []int) { v[0] = 10 + r.Rank() }))
	initial := must(v.Read(ctx))
	noError(each(ctx, s, func(r *strategy.Replica) {
		sums := must(r.AllReduce(ctx, rondo.Sum, tensor.Scalar(1), tensor.Scalar(1), tensor.Scalar(v.On(r)[0])))
		same("contributors to two values", sums[0], sums[1])
		same("sum of equal copies", sums[2], tensor.Scalar(initial[0]*must(tensor.At[int](sums[0]))))
	}))
	ones := []tensor.Tensor{tensor.Vector(1.0, 1)}
	same("mean", must(s.ReduceAxis(ctx, rondo.Mean, ones, 0)), tensor.Scalar(1.0))
	expect("the survivors are gathered", must(s.Gather(ctx, ones, 0)).Len() >= 4, true)
	noError(s.Save(ctx, path))
	noError(each(ctx, s, func(r *strategy.Replica) { v.On(r)[0] = 0 }))
	expect("restored", must(s.Restore(ctx, path)), true)
	expect("value", must(v.Read(ctx)), initial)
}

// Worker 1 stays in its replica function until worker 0, whose context has
// ended, gives up waiting for it.
func TestStrategyCancelledWorkerDoesNotWaitForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gaveUp := make(chan struct{})
		errs := rondotest.Start(t, 2, strategy.PerWorker(func(ctx context.Context, s *strategy.Strategy) error {
			if s.IsChief() {
				defer close(gaveUp)
				ctx, cancel := context.WithCancel(ctx)
				defer cancel()
				return each(ctx, s, func(*strategy.Replica) { cancel() })
			}
			noError(each(ctx, s, func(*strategy.Replica) { <-gaveUp }))
			expect("replicas", s.Size(), 1)
			return nil
		})).Wait()
		if errs[0] == nil || errs[1] != nil {
			t.Errorf("only worker 0 should fail: %v", errs)
		}
	})
}

// A frozen worker is evicted after a time, unlike a killed one, and comes back to life.
func TestStrategyGoesOnWithoutAFrozenChief(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := sampleCounter{
			during: func(ctx context.Context, r *strategy.Replica, at strategy.Position) {
				if r.Group().ID() == 0 && at.Step == 2 {
					rondotest.From(ctx).Freeze(0)
				}
			},
			between: func(ctx context.Context, s *strategy.Strategy, at strategy.Position) bool {
				if s.IsChief() && at.Step == 5 {
					rondotest.From(ctx).Thaw(0)
				}
				return true
			},
		}
		errs := rondotest.Start(t, 3, program(c.train), rondo.WithReplicas(2)).Wait()
		if errs[0] == nil || errs[1] != nil || errs[2] != nil {
			t.Errorf("only worker 0 should fail: %v", errs)
		}
	})
}
