package calls_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/tests/internal/check"
	"github.com/rondo-go/rondo/tests/internal/jobs"
	"github.com/rondo-go/rondo/tests/internal/reference"
)

func TestCallsAdvanceWhileTheCallerIsBusy(t *testing.T) {
	done := make(chan struct{})
	jobs.Run(t, 2, func(ctx context.Context, g *rondo.Group) error {
		x := slices.Repeat([]int32{1}, 1<<20)
		h := rondo.StartAllReduce(ctx, g, x, x, rondo.Sum)
		if g.Rank() == 0 {
			<-done // The other's call can end only if this one runs with nobody waiting.
		} else {
			defer close(done)
		}
		return errors.Join(check.Err(h.Wait()), check.Equal(x, slices.Repeat([]int32{2}, len(x))))
	})
}

func TestCallsQueueBeyondTheLimitAndAreAwaitedInAnyOrder(t *testing.T) {
	jobs.Run(t, 2, func(ctx context.Context, g *rondo.Group) (err error) {
		x, want, handles := make([]int, 1500), make([]int, 1500), make([]*rondo.Handle, 1500)
		for i := range x {
			x[i], want[i] = i, 2*i
			handles[i] = rondo.StartAllReduce(ctx, g, x[i:i+1], x[i:i+1], rondo.Sum)
		}
		if g.Rank() == 0 {
			slices.Reverse(handles)
		}
		for _, h := range handles {
			err = errors.Join(err, check.Err(h.Wait()))
		}
		return errors.Join(err, check.Equal(x, want))
	})
}

func TestCallsAreAwaitedFromSeveralGoroutines(t *testing.T) {
	jobs.Run(t, 2, func(ctx context.Context, g *rondo.Group) error {
		dst, errs := make([][]int, 2), make([]error, 4)
		h := rondo.StartAllGather(ctx, g, dst, []int{g.Rank()})
		var waiters sync.WaitGroup
		for i := range errs {
			waiters.Go(func() {
				result, err := h.Wait()
				errs[i] = errors.Join(err, check.Equal(result.Contributors, []rondo.ID{0, 1}), check.Equal(slices.Concat(dst...), []int{0, 1}))
			})
		}
		waiters.Wait()
		return errors.Join(errs...)
	})
}

func TestCallsInTheBackgroundFailOneByOne(t *testing.T) {
	jobs.Run(t, 3, func(ctx context.Context, g *rondo.Group) error {
		x := [][]int{{1}, slices.Repeat([]int{1}, 1+g.Rank()), slices.Repeat([]int{1}, 5000)}
		var handles []*rondo.Handle
		for _, buf := range x {
			handles = append(handles, rondo.StartAllReduce(ctx, g, buf, buf, rondo.Sum))
		}
		return errors.Join(check.Err(handles[0].Wait()), check.Failed(check.Err(handles[1].Wait()), rondo.ErrMismatch), check.Err(handles[2].Wait()),
			check.Equal([]int{x[0][0], x[1][0], slices.Min(x[2]), slices.Max(x[2])}, []int{3, 1, 3, 3}))
	})
}

// A failed call changes the epoch but not the ranks, so it does not matter who has waited for it.
func TestCallsLaidOutByRankFollowAFailureThatIsStillOpen(t *testing.T) {
	jobs.Run(t, 2, func(ctx context.Context, g *rondo.Group) error {
		failed := rondo.StartBroadcast(ctx, g, []int{0}, 2)
		if g.Rank() == 0 {
			_, _ = failed.Wait()
		}
		err := reference.Case{Collective: "AllToAll", Type: "int", Length: 3}.Succeeds(ctx, g)
		return errors.Join(err, check.Failed(check.Err(failed.Wait()), nil, "the root is 2"))
	})
}
