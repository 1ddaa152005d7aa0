package calls_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"testing"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/tests/internal/check"
	"github.com/rondo-go/rondo/tests/internal/jobs"
	"github.com/rondo-go/rondo/topology"
)

// blames checks that an error is about one member.
func blames(err, target error, id rondo.ID, rank int) error {
	about, ok := errors.AsType[*rondo.CallError](err)
	if !ok {
		return fmt.Errorf("the error %q is no CallError", fmt.Sprint(err))
	}
	if !slices.Equal(about.IDs, []rondo.ID{id}) || !slices.Equal(about.Ranks, []int{rank}) {
		return fmt.Errorf("the error %q is about the IDs %v and ranks %v, want ID %d and rank %d", err.Error(), about.IDs, about.Ranks, id, rank)
	}
	return check.Failed(err, target)
}

// blamesSome checks that an error is about members of g, the same on all, and returns them.
func blamesSome(ctx context.Context, g *rondo.Group, err error) ([]rondo.ID, error) {
	about, ok := errors.AsType[*rondo.CallError](err)
	if !ok || len(about.IDs) == 0 {
		return nil, fmt.Errorf("the error %q is about nobody", fmt.Sprint(err))
	}
	var ranks []int
	for _, id := range about.IDs {
		ranks = append(ranks, slices.Index(g.Members(), id))
	}
	everyones := make([][]int, g.Size())
	_, err = rondo.AllGather(ctx, g, everyones, ranks)
	for _, theirs := range everyones {
		err = errors.Join(err, check.Equal(about.Ranks, theirs))
	}
	return about.IDs, err
}

// The members with the ranks 0, 1 and 2 have the IDs 2, 1 and 0 in these scenarios.

var blamedMistakes = jobs.NewScenario("blamed mistakes", 3, func(ctx context.Context, world *rondo.Group) error {
	g, err := reversed(ctx, world)
	if err != nil {
		return err
	}
	x := make([]int, 10)
	odd := x
	if g.Rank() == 0 {
		odd = x[:5]
	}
	refused := blames(check.Err(rondo.AllReduce(ctx, g, odd, x, rondo.Sum)), rondo.ErrInvalid, 2, 0)
	inBackground := blames(check.Err(rondo.StartScan(ctx, g, odd, x, rondo.Sum).Wait()), rondo.ErrInvalid, 2, 0)

	_, err = rondo.AllReduce(ctx, g, odd, odd, rondo.Sum)
	ids, mismatch := blamesSome(ctx, g, err)
	if !slices.Contains(ids, 2) {
		mismatch = errors.Join(mismatch, fmt.Errorf("the mismatch is about %v, and not the member that differs", ids))
	}
	mismatch = errors.Join(mismatch, check.Failed(err, rondo.ErrMismatch))

	_, err = rondo.AllReduce(ctx, g, x, x, rondo.NewOp("fragile", 1, func(_, _, _ []int) { panic("out of cheese") }))
	_, failedOp := blamesSome(ctx, g, err)
	return errors.Join(refused, inBackground, mismatch, failedOp)
})

func TestCallErrorNamesWhoMadeAMistake(t *testing.T) { blamedMistakes.Run(t) }

// Ranks are those that the caller gave, although the call has closed them up since.
var blamedDeaths = jobs.NewScenario("blamed deaths", 3, func(ctx context.Context, world *rondo.Group) error {
	g, err := reversed(ctx, world)
	if err != nil {
		return err
	}
	if err := jobs.Doom(ctx, world, 0); err != nil {
		return err
	}
	x := []int{1}
	return errors.Join(
		blames(check.Err(rondo.Send(ctx, g, x, 2, 0)), rondo.ErrResized, 0, 2),
		blames(check.Err(rondo.Recv(ctx, g, x, 2, 0)), rondo.ErrResized, 0, 2),
		blames(check.Err(rondo.Broadcast(ctx, g, x, 2)), rondo.ErrRootLost, 0, 2),
		blames(check.Err(rondo.StartReduce(ctx, world, x, x, rondo.Sum, 0).Wait()), rondo.ErrRootLost, 0, 0))
})

func TestCallErrorNamesALostRootOrPeer(t *testing.T) { blamedDeaths.Run(t) }

// On a ring every member combines a share of a long buffer, so the odd op is sure to run.
func TestCallErrorNamesTheOneWhoseOpFailed(t *testing.T) {
	for name, fail := range map[string]func(){"panic": func() { panic("out of cheese") }, "Goexit": runtime.Goexit} {
		t.Run(name, func(t *testing.T) {
			jobs.Run(t, 3, func(ctx context.Context, world *rondo.Group) error {
				g, err := reversed(ctx, world)
				if err != nil {
					return err
				}
				op := rondo.NewOp("fragile", 1, func(dst, a, _ []int) {
					if copy(dst, a); world.ID() == 2 {
						fail()
					}
				})
				x := make([]int, 1<<16)
				return blames(check.Err(rondo.AllReduce(ctx, g, x, x, op, rondo.Using(topology.Ring))), nil, 2, 0)
			})
		})
	}
}

func TestCallErrorStillWrapsTheUsersOwnError(t *testing.T) {
	errTea := errors.New("out of tea")
	jobs.Run(t, 2, func(ctx context.Context, g *rondo.Group) error {
		_, err := rondo.ReduceShards(ctx, g, []int{0}, 2, rondo.Sum, func(context.Context, int, []int) error {
			if g.Rank() == 1 {
				return errTea
			}
			return nil
		})
		if g.Rank() == 1 {
			return blames(err, errTea, 1, 1)
		}
		return blames(err, nil, 1, 1)
	})
}
