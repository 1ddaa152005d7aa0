package engine_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/tests/internal/check"
	"github.com/rondo-go/rondo/tests/internal/jobs"
	"github.com/rondo-go/rondo/tests/internal/reference"
)

// quitter returns an op that adds so many elements and then ends its goroutine, as t.Fatal does.
func quitter(after int) rondo.Op {
	var added atomic.Int64
	return rondo.NewOp("quitter", 1, func(dst, a, b []int64) {
		add(dst, a, b)
		if added.Add(int64(len(dst))) > int64(after) {
			runtime.Goexit()
		}
	})
}

// reductions make each call that takes an op, in place.
var reductions = []struct {
	name string
	call func(ctx context.Context, g *rondo.Group, x []int64, op rondo.Op) (rondo.Result, error)
}{
	{"AllReduce", func(ctx context.Context, g *rondo.Group, x []int64, op rondo.Op) (rondo.Result, error) {
		return rondo.AllReduce(ctx, g, x, x, op)
	}},
	{"StartAllReduce", func(ctx context.Context, g *rondo.Group, x []int64, op rondo.Op) (rondo.Result, error) {
		return rondo.StartAllReduce(ctx, g, x, x, op).Wait()
	}},
	{"AllReduceFused", func(ctx context.Context, g *rondo.Group, x []int64, op rondo.Op) (rondo.Result, error) {
		return rondo.AllReduceFused(ctx, g, [][]int64{x[:1], x[1:]}, op)
	}},
	{"ReduceScatter", func(ctx context.Context, g *rondo.Group, x []int64, op rondo.Op) (rondo.Result, error) {
		piece := len(x) / g.Size()
		return rondo.ReduceScatter(ctx, g, x[g.Rank()*piece:][:piece], x, op)
	}},
	{"Reduce", func(ctx context.Context, g *rondo.Group, x []int64, op rondo.Op) (rondo.Result, error) {
		return rondo.Reduce(ctx, g, x, x, op, 1)
	}},
	{"Scan", func(ctx context.Context, g *rondo.Group, x []int64, op rondo.Op) (rondo.Result, error) {
		return rondo.Scan(ctx, g, x, x, op)
	}},
}

var quittingOps = jobs.NewScenario("quitting ops", 3, func(ctx context.Context, g *rondo.Group) error {
	for _, reduction := range reductions {
		for _, length := range []int{3, 3 << 17} {
			x := filled(1, length)
			// In the long call, some of the input is overwritten by then.
			_, err := reduction.call(ctx, g, x, quitter(length/4))
			err = errors.Join(check.Failed(err, nil, "goroutine"), holds(x, 1),
				reference.StillWorks(ctx, g, 3), sumsOnes(ctx, g, length, rondo.NewOp("sound", 1, add)))
			if err != nil {
				return fmt.Errorf("%s of %d elements: %w", reduction.name, length, err)
			}
		}
	}
	return nil
})

func TestAnOpThatEndsItsGoroutineFailsTheCall(t *testing.T) { quittingOps.Run(t) }
