package calls_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/rondotest"
	"github.com/rondo-go/rondo/tests/internal/check"
	"github.com/rondo-go/rondo/tests/internal/jobs"
	"github.com/rondo-go/rondo/tests/internal/procs"
	"github.com/rondo-go/rondo/tests/internal/reference"
)

var errDiskFull = errors.New("the disk is full")

// lostOne checks that a group's next call reports the loss of a replica, and that the rest go on.
func lostOne(ctx context.Context, g *rondo.Group, victim rondo.ID) error {
	size := g.Size()
	result, err := rondo.Barrier(ctx, g)
	return errors.Join(err, check.Equal(result.Lost, []rondo.ID{victim}), reference.StillWorks(ctx, g, size-1))
}

// The victim's function does not return until the others are done, so only Fail can have told them.
func TestFailLosesTheReplicaInEveryGroup(t *testing.T) {
	for _, replicas := range []int{1, 2, 4} {
		t.Run(fmt.Sprint(replicas, " to a worker"), func(t *testing.T) {
			var others sync.WaitGroup
			others.Add(3)
			jobs.RunReplicas(t, 4/replicas, replicas, func(ctx context.Context, world *rondo.Group) error {
				child, err := reversed(ctx, world)
				if err = errors.Join(err, jobs.Doom(ctx, world, 1)); world.ID() != 1 {
					defer others.Done()
					return errors.Join(err, lostOne(ctx, world, 1), lostOne(ctx, child, 1))
				}
				child.Fail(errDiskFull)
				child.Fail(errDiskFull)
				evicted := fails(rondo.ErrEvicted)
				endless := context.Background()
				err = errors.Join(evicted(rondo.Barrier(endless, world)), evicted(rondo.Barrier(endless, child)), evicted(rondo.Send(endless, world, []int{1}, 0, 0)))
				<-ctx.Done()
				others.Wait()
				return cmp.Or(err, check.Failed(ctx.Err(), context.Canceled), rondotest.ErrKilled)
			})
		})
	}
}

func TestFailEndsTheReplicasOpenCalls(t *testing.T) {
	inBubble(t, 3, func(ctx context.Context, g *rondo.Group) error {
		x := slices.Repeat([]int{1}, 1<<16)
		switch g.ID() {
		case 0:
			return errors.Join(fails(rondo.ErrResized)(rondo.Recv(ctx, g, x, 2, 1)), lostOne(ctx, g, 2))
		case 1:
			return lostOne(ctx, g, 2)
		}
		go func() {
			settle(1)
			g.Fail(errDiskFull)
		}()
		h := rondo.StartSend(context.Background(), g, x, 0, 0)
		evicted := fails(rondo.ErrEvicted)
		return cmp.Or(evicted(rondo.Barrier(context.Background(), g)), evicted(h.Wait()), rondotest.ErrKilled)
	})
}

func TestFailIsWhatRunReturns(t *testing.T) {
	for _, returned := range []error{nil, context.Canceled} {
		err := rondo.Run(t.Context(), func(ctx context.Context, g *rondo.Group) error {
			g.Fail(errDiskFull)
			g.Fail(errors.New("a later cause"))
			<-ctx.Done()
			return returned
		})
		if err := check.Failed(err, errDiskFull); err != nil {
			t.Errorf("the function returned %v: %v", returned, err)
		}
	}
}

func TestFailWithNothingToGoOnDoesNotPanic(t *testing.T) {
	(*rondo.Group)(nil).Fail(errDiskFull)
	new(rondo.Group).Fail(errDiskFull)
	err := rondo.Run(t.Context(), func(_ context.Context, g *rondo.Group) error {
		g.Fail(nil)
		return nil
	})
	if err == nil {
		t.Error("a replica that failed with no cause left cleanly")
	}
}

func TestFailAfterLeavingIsNoLoss(t *testing.T) {
	jobs.Run(t, 2, func(ctx context.Context, g *rondo.Group) error {
		if g.ID() == 1 {
			err := g.Close()
			g.Fail(errDiskFull)
			return cmp.Or(err, rondotest.ErrKilled)
		}
		result, err := rondo.Barrier(ctx, g)
		return errors.Join(err, check.Equal(result.Lost, nil), check.Equal(result.Contributors, []rondo.ID{0}))
	})
}

// failingService has no function to return an error from. Its failed worker stays until told to go.
var failingService = procs.Register("failing service", func([]string) error {
	worker, err := rondo.Join(context.Background())
	if err != nil {
		return err
	}
	g := worker.Groups()[0]
	if g.ID() != 0 {
		return errors.Join(lostOne(context.Background(), g, 0), worker.Close())
	}
	g.Fail(errDiskFull)
	_, _ = fmt.Scanln()
	return worker.Close()
})

func TestFailLetsOtherProcessesGoOn(t *testing.T) {
	for _, transport := range jobs.Transports() {
		t.Run(transport, func(t *testing.T) {
			workers := procs.StartJob(t, 3, failingService, jobs.Patient, "RONDO_TRANSPORT="+transport).Workers
			workers[1].Succeeds()
			workers[2].Succeeds()
			workers[0].Send("")
			workers[0].Fails(errDiskFull.Error())
		})
	}
}
