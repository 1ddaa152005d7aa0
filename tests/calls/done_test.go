package calls_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/rondotest"
	"github.com/rondo-go/rondo/tests/internal/check"
	"github.com/rondo-go/rondo/tests/internal/jobs"
	"github.com/rondo-go/rondo/tests/internal/reference"
)

func isDone(h *rondo.Handle) bool {
	select {
	case <-h.Done():
		return true
	default:
		return false
	}
}

// awaitDone calls Wait only once Done is closed.
func awaitDone(ctx context.Context, h *rondo.Handle) (rondo.Result, error) {
	select {
	case <-h.Done():
		return h.Wait()
	case <-ctx.Done():
		return rondo.Result{}, errors.New("the handle's channel was never closed")
	}
}

var doneWithoutWait = jobs.NewScenario("done without wait", 3, func(ctx context.Context, g *rondo.Group) error {
	// There are more calls than run at a time, and the all-gather has two stages.
	sums := make([][]int, 40)
	var handles []*rondo.Handle
	for i := range sums {
		sums[i] = slices.Repeat([]int{i}, 1+i%4*30000)
		handles = append(handles, rondo.StartAllReduce(ctx, g, sums[i], sums[i], rondo.Sum))
	}
	all := make([][]int, 3)
	got := make([]int, 1<<17)
	handles = append(handles,
		rondo.StartAllGather(ctx, g, all, slices.Repeat([]int{g.Rank()}, g.Rank())),
		rondo.StartSend(ctx, g, slices.Repeat([]int{g.Rank()}, len(got)), (g.Rank()+1)%3, 0),
		rondo.StartRecv(ctx, g, got, (g.Rank()+2)%3, 0))
	for i, h := range slices.Backward(handles) {
		select {
		case <-h.Done():
		case <-ctx.Done():
			return fmt.Errorf("call %d did not finish by itself", i)
		}
	}
	var err error
	for _, h := range handles {
		err = errors.Join(err, check.Err(h.Wait()))
	}
	for i, sum := range sums {
		err = errors.Join(err, check.Equal(sum, slices.Repeat([]int{3 * i}, len(sum))))
	}
	return errors.Join(err, check.Equal(slices.Concat(all...), []int{1, 2, 2}), check.Equal(got, slices.Repeat([]int{(g.Rank() + 2) % 3}, len(got))))
})

func TestDoneClosesWithNobodyInWait(t *testing.T) { doneWithoutWait.Run(t) }

func TestDoneIsOpenUntilTheCallCanEndAndThenStaysClosed(t *testing.T) {
	inBubble(t, 2, func(ctx context.Context, g *rondo.Group) error {
		if g.Rank() == 1 {
			settle(2)
			return errors.Join(check.Err(rondo.Barrier(ctx, g)), reference.StillWorks(ctx, g, 2))
		}
		h := rondo.StartBarrier(ctx, g)
		settle(1)
		early := isDone(h)
		settle(2)
		late := isDone(h)
		err := errors.Join(check.Err(h.Wait()), reference.StillWorks(ctx, g, 2))
		return errors.Join(err, check.Equal([]bool{early, late, isDone(h)}, []bool{false, true, true}))
	})
}

func TestDoneIsClosedWhenFirstAskedForAfterWait(t *testing.T) {
	jobs.Run(t, 2, func(ctx context.Context, g *rondo.Group) error {
		first := rondo.StartBarrier(ctx, g)
		_, err := first.Wait()
		next := rondo.StartRecv(ctx, g, []int{0}, 1-g.Rank(), 0) // It may use the first call's memory.
		if !isDone(first) {
			err = errors.Join(err, errors.New("the channel is open after Wait"))
		}
		return errors.Join(err, check.Err(rondo.Send(ctx, g, []int{1}, 1-g.Rank(), 0)), check.Err(next.Wait()))
	})
}

func TestDoneIsClosedForACallThatNeverBegan(t *testing.T) {
	jobs.Run(t, 2, func(ctx context.Context, g *rondo.Group) error {
		for name, h := range map[string]*rondo.Handle{
			"nil": nil, "zero": {}, "with no group": rondo.StartBarrier(ctx, nil), "with a bad tag": rondo.StartSend(ctx, g, []int{1}, 1-g.Rank(), -1),
		} {
			if !isDone(h) || check.Err(h.Wait()) == nil {
				t.Errorf("a handle that is %s has an open channel, or no error", name)
			}
		}
		return nil
	})
}

var doneAfterFailures = jobs.NewScenario("done after failures", 3, func(ctx context.Context, g *rondo.Group) error {
	x := make([]int, 1+g.Rank())
	mismatch := fails(rondo.ErrMismatch)(awaitDone(ctx, rondo.StartAllReduce(ctx, g, x, x, rondo.Sum)))

	// Nobody answers these calls, so only their contexts end them.
	next := (g.Rank() + 1) % 3
	mortal, cancel := context.WithCancel(ctx)
	h := rondo.StartRecv(mortal, g, x, next, 0)
	cancel()
	cancelled := fails(context.Canceled)(awaitDone(ctx, h))
	brief, cancel := context.WithTimeout(ctx, time.Millisecond)
	defer cancel()
	expired := fails(context.DeadlineExceeded)(awaitDone(ctx, rondo.StartSend(brief, g, x, next, 1)))
	if err := errors.Join(mismatch, cancelled, expired); err != nil {
		return err
	}

	if err := jobs.Doom(ctx, g, 0); err != nil {
		return err
	}
	h = rondo.StartBroadcast(ctx, g, x[:1], 0)
	<-h.Done()
	sizeBeforeWait := g.Size()
	rootLost := fails(rondo.ErrRootLost)(h.Wait())
	return errors.Join(rootLost, check.Equal([]int{sizeBeforeWait, g.Size()}, []int{3, 2}))
})

func TestDoneClosesWhenTheCallFails(t *testing.T) { doneAfterFailures.Run(t) }

func TestDoneClosesWhenItsOwnReplicaIsOut(t *testing.T) {
	for name, leave := range map[string]func(cluster *rondotest.Cluster, world, g *rondo.Group){
		"its group is closed": func(_ *rondotest.Cluster, _, g *rondo.Group) { g.Close() },
		"the world is closed": func(_ *rondotest.Cluster, world, _ *rondo.Group) { world.Close() },
		"its worker dies":     func(c *rondotest.Cluster, _, _ *rondo.Group) { c.Kill(0) },
		"its actor dies":      func(c *rondotest.Cluster, _, _ *rondo.Group) { c.CrashActor(rondotest.Replica(0, 0)) },
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, 2, func(ctx context.Context, world *rondo.Group) error {
				g, err := reversed(ctx, world)
				if err != nil || world.Rank() == 1 {
					settle(10)
					return err
				}
				h := rondo.StartBarrier(context.Background(), g)
				done := h.Done()
				settle(1)
				leave(rondotest.From(ctx), world, g)
				settle(1)
				select {
				case <-done:
				default:
					t.Error("the channel is still open")
				}
				if _, err := h.Wait(); err == nil {
					t.Error("the call succeeded")
				}
				return rondotest.ErrKilled // Whatever else Run would say is beside the point.
			})
		})
	}
}

func TestDoneAndWaitAreSafeTogether(t *testing.T) {
	jobs.RunReplicas(t, 1, 2, func(ctx context.Context, g *rondo.Group) error {
		for range 200 {
			x := []int{1}
			h := rondo.StartAllReduce(ctx, g, x, x, rondo.Sum)
			errs := make([]error, 3)
			var watchers sync.WaitGroup
			for i := range errs {
				watchers.Go(func() { errs[i] = errors.Join(check.Err(awaitDone(ctx, h)), check.Equal(x, []int{2})) })
			}
			_, err := h.Wait()
			watchers.Wait()
			if err := errors.Join(err, errors.Join(errs...)); err != nil {
				return err
			}
		}
		return nil
	})
}
