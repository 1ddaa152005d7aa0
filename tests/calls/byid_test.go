package calls_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/tests/internal/check"
	"github.com/rondo-go/rondo/tests/internal/jobs"
	"github.com/rondo-go/rondo/tests/internal/reference"
)

// rootedByID makes each call that has a root. It finds the right answers by rank.
func rootedByID(ctx context.Context, g *rondo.Group, root rondo.ID) error {
	var ids []int
	sum := 0
	for _, id := range g.Members() {
		ids = append(ids, int(id))
		sum += int(id)
	}
	own := []int{int(g.ID())}
	heard := slices.Clone(own)
	piece := []int{-1}
	total := []int{-1}
	all := make([][]int, g.Size())
	var pieces []int
	if g.ID() == root {
		pieces = ids
	}
	err := errors.Join(
		check.Err(rondo.Broadcast(ctx, g, heard, int(root), rondo.ByID())), check.Equal(heard, []int{int(root)}),
		check.Err(rondo.StartScatter(ctx, g, piece, pieces, int(root), rondo.ByID()).Wait()), check.Equal(piece, own),
		check.Err(rondo.StartReduce(ctx, g, total, own, rondo.Sum, int(root), rondo.ByID()).Wait()),
		check.Err(rondo.Gather(ctx, g, all, own, int(root), rondo.ByID())))
	if g.ID() == root {
		err = errors.Join(err, check.Equal(total, []int{sum}), check.Equal(slices.Concat(all...), ids))
	}
	return err
}

// shiftByID sends each member's ID round a ring, in both forms.
func shiftByID(ctx context.Context, g *rondo.Group) error {
	next := int(g.Members()[(g.Rank()+1)%g.Size()])
	previous := int(g.Members()[(g.Rank()+g.Size()-1)%g.Size()])
	own := []int{int(g.ID())}
	got := []int{-1, -1}
	send := rondo.StartSend(ctx, g, own, next, 0, rondo.ByID())
	recv := rondo.StartRecv(ctx, g, got[1:], next, 1, rondo.ByID())
	return errors.Join(
		check.Err(rondo.Recv(ctx, g, got[:1], previous, 0, rondo.ByID())), check.Err(rondo.Send(ctx, g, own, previous, 1, rondo.ByID())),
		check.Err(send.Wait()), check.Err(recv.Wait()), check.Equal(got, []int{previous, next}))
}

func everyCallByID(ctx context.Context, g *rondo.Group) error {
	for _, root := range g.Members() {
		if err := rootedByID(ctx, g, root); err != nil {
			return fmt.Errorf("root %d among %v: %w", root, g.Members(), err)
		}
	}
	return shiftByID(ctx, g)
}

var addressedByID = jobs.NewScenario("addressed by ID", 4, func(ctx context.Context, world *rondo.Group) error {
	g, err := reversed(ctx, world)
	if err != nil {
		return err
	}
	if err := everyCallByID(ctx, g); err != nil {
		return err
	}
	if err := jobs.Doom(ctx, world, 1); err != nil {
		return err
	}
	// The ID of the dead gives the same errors before the ranks close up and after.
	x := []int{7}
	for range 2 {
		err = errors.Join(err,
			fails(rondo.ErrResized)(rondo.Send(ctx, g, x, 1, 0, rondo.ByID())),
			fails(rondo.ErrResized)(rondo.Recv(ctx, g, x, 1, 0, rondo.ByID())),
			fails(rondo.ErrRootLost)(rondo.Broadcast(ctx, g, x, 1, rondo.ByID())))
	}
	return errors.Join(err, check.Equal(g.Members(), []rondo.ID{3, 2, 0}), everyCallByID(ctx, g))
})

func TestByIDNamesTheSameMemberBeforeAndAfterADeath(t *testing.T) { addressedByID.Run(t) }

func TestByIDRefusesWhoWasNeverAMember(t *testing.T) {
	jobs.Run(t, 3, func(ctx context.Context, world *rondo.Group) error {
		g, _, err := rondo.Subgroup(ctx, world, []int{2, 1})
		if g == nil {
			return errors.Join(err, reference.StillWorks(ctx, world, 3))
		}
		x := []int{7}
		invalid := fails(rondo.ErrInvalid)
		// 0 is a rank here, and the ID of a replica in another group.
		for _, id := range []int{0, -1, 99, math.MaxInt, math.MinInt + 1} {
			err = errors.Join(err,
				invalid(rondo.Broadcast(ctx, g, x, id, rondo.ByID())),
				invalid(rondo.Send(ctx, g, x, id, 0, rondo.ByID())),
				invalid(rondo.Recv(ctx, g, x, id, 0, rondo.ByID())))
		}
		return errors.Join(err,
			invalid(rondo.Send(ctx, g, x, int(g.ID()), 0, rondo.ByID())),
			fails(rondo.ErrMismatch)(rondo.Broadcast(ctx, g, x, int(g.ID()), rondo.ByID())),
			everyCallByID(ctx, g), reference.StillWorks(ctx, world, 3))
	})
}
