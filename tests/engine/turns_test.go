package engine_test

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/tests/internal/check"
	"github.com/rondo-go/rondo/tests/internal/jobs"
)

// keepBusy keeps 40 all-reduces open until a member finds stop set.
func keepBusy(ctx context.Context, g *rondo.Group, op rondo.Op, stop *atomic.Bool) error {
	const open, length = 40, 1 << 15
	src := [][]int64{filled(0, length), filled(1, length)} // to go on, and to stop
	sums := make([][]int64, open)
	handles := make([]*rondo.Handle, open)
	for i := range sums {
		sums[i] = make([]int64, length)
		handles[i] = rondo.StartAllReduce(ctx, g, sums[i], src[0], op)
	}
	for i := 0; ; i = (i + 1) % open {
		if _, err := handles[i].Wait(); err != nil || sums[i][0] > 0 {
			return errors.Join(err, waitAll(handles))
		}
		vote := src[0]
		if stop.Load() {
			vote = src[1]
		}
		handles[i] = rondo.StartAllReduce(ctx, g, sums[i], vote, op)
	}
}

// besideABusyPair runs fn on the third replica of a worker, while the other two
// keep busy with op. fn gets the world, where they make no calls, and a group of its own.
func besideABusyPair(t testing.TB, op rondo.Op, fn func(ctx context.Context, world, own *rondo.Group) error) {
	var stop atomic.Bool
	jobs.RunReplicas(t, 1, 3, func(ctx context.Context, world *rondo.Group) error {
		own, _, err := rondo.Split(ctx, world, world.Rank()/2, 0)
		if err != nil {
			return err
		}
		if world.Rank() < 2 {
			return keepBusy(ctx, own, op, &stop)
		}
		defer stop.Store(true)
		return fn(ctx, world, own)
	})
}

// timeOut makes a call that nobody else makes, until its deadline.
func timeOut(ctx context.Context, g *rondo.Group, after time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, after)
	defer cancel()
	return check.Failed(check.Err(rondo.Barrier(ctx, g)), context.DeadlineExceeded)
}

// bystand makes the third replica's calls. Its name marks that replica's stack.
func bystand(ctx context.Context, world, own *rondo.Group) error {
	for range 10 {
		if err := errors.Join(timeOut(ctx, world, 10*time.Millisecond), sumsOnes(ctx, own, 1, rondo.Sum)); err != nil {
			return err
		}
	}
	return nil
}

// The pair never rests, so the third returns only if it gets turns of its own.
// It would be late if it did the pair's work, which their op would see.
func TestAReplicaMeetsItsDeadlinesBesideBusyOnes(t *testing.T) {
	var borrowed atomic.Bool
	op := rondo.NewOp("watchful", 1, func(dst, a, b []int64) {
		stack := make([]byte, 16<<10)
		if strings.Contains(string(stack[:runtime.Stack(stack, false)]), "engine_test.bystand(") {
			borrowed.Store(true)
		}
		add(dst, a, b)
	})
	besideABusyPair(t, op, bystand)
	if borrowed.Load() {
		t.Error("the third replica's goroutine did the work of the other two")
	}
}

// The op cannot finish until every Start has returned.
func TestStartReturnsBeforeTheWorkIsDone(t *testing.T) {
	for _, s := range []shape{{1, 2}, {1, 5}, {2, 2}} {
		t.Run(s.String(), func(t *testing.T) {
			gate := newGate(t)
			var started sync.WaitGroup
			started.Add(s.size())
			jobs.RunReplicas(t, s.workers, s.replicas, func(ctx context.Context, g *rondo.Group) error {
				x := filled(1, 1<<19)
				h := rondo.StartAllReduce(ctx, g, x, x, gate.op)
				started.Done()
				started.Wait()
				reached := gate.awaitOp(ctx) // The work begins with nobody in Wait.
				gate.open()
				return errors.Join(reached, check.Err(h.Wait()), holds(x, s.size()))
			})
		})
	}
}
