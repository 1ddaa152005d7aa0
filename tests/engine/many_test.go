package engine_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/tests/internal/check"
	"github.com/rondo-go/rondo/tests/internal/jobs"
	"github.com/rondo-go/rondo/tests/internal/reference"
	"github.com/rondo-go/rondo/tests/internal/scale"
)

// manyTransfers has two members pass a message under each of count tags. The
// member with the rank first opens all of its calls before the other opens any.
func manyTransfers(ctx context.Context, g *rondo.Group, count, first int) error {
	want := shuffled(count)
	got := slices.Repeat([]int{-1}, count)
	var handles []*rondo.Handle
	for _, turn := range []int{first, 1 - first} {
		for i := 0; i < count && g.Rank() == turn; i++ {
			if tag := want[i]; turn == 0 {
				handles = append(handles, rondo.StartSend(ctx, g, want[i:i+1], 1, i))
			} else {
				handles = append(handles, rondo.StartRecv(ctx, g, got[tag:tag+1], 0, tag))
			}
		}
		if _, err := rondo.Barrier(ctx, g); err != nil {
			return err
		}
	}
	if err := waitAll(handles); err != nil || g.Rank() == 0 {
		return err
	}
	return check.Equal(got, want)
}

var openTransfers = jobs.NewScenario("open transfers", 2, func(ctx context.Context, g *rondo.Group) error {
	count := scale.Repeats(12000)
	return errors.Join(manyTransfers(ctx, g, count, 0), manyTransfers(ctx, g, count, 1))
})

func TestTwelveThousandOpenTransfersAllArrive(t *testing.T) {
	openTransfers.RunIn(t, jobs.OneWorker, jobs.InMemory, "tcp")
}

// usedGroups makes groups, and a call in each.
func usedGroups(ctx context.Context, g *rondo.Group, count int) (groups []*rondo.Group, err error) {
	for range count {
		child, err := duplicate(ctx, g)
		if err != nil {
			return nil, err
		}
		if err := sumsOnes(ctx, child, 1, rondo.Sum); err != nil {
			return nil, err
		}
		groups = append(groups, child)
	}
	return groups, nil
}

func closeAll(groups []*rondo.Group) error {
	for i, g := range groups {
		if err := g.Close(); err != nil {
			return fmt.Errorf("closing group %d: %w", i, err)
		}
	}
	return nil
}

var closedGroups = jobs.NewScenario("closed groups", 2, func(ctx context.Context, g *rondo.Group) error {
	groups, err := usedGroups(ctx, g, 2001)
	if err != nil {
		return err
	}
	kept := groups[1000]
	groups = slices.Delete(groups, 1000, 1001)
	if g.Rank() == 1 {
		slices.Reverse(groups)
	}
	if err := closeAll(groups); err != nil {
		return err
	}
	for i, closed := range groups {
		if err := check.Failed(check.Err(rondo.Barrier(ctx, closed)), rondo.ErrClosed); err != nil {
			return fmt.Errorf("group %d: %w", i, err)
		}
	}
	return errors.Join(reference.StillWorks(ctx, kept, 2), reference.StillWorks(ctx, g, 2))
})

func TestTwoThousandGroupsCloseAndLeaveTheRestWorking(t *testing.T) {
	closedGroups.RunIn(t, jobs.OneWorker, jobs.InMemory)
}

func TestAThousandReplicasSplit(t *testing.T) {
	const colours = 7
	for _, s := range []shape{{1, 1000}, {4, 250}} {
		t.Run(s.String(), func(t *testing.T) {
			jobs.RunReplicas(t, s.workers, s.replicas, func(ctx context.Context, g *rondo.Group) error {
				part, _, err := rondo.Split(ctx, g, g.Rank()%colours, -g.Rank())
				if err != nil {
					return err
				}
				var want []rondo.ID
				for id := g.ID() % colours; int(id) < s.size(); id += colours {
					want = append(want, id)
				}
				slices.Reverse(want)
				return errors.Join(check.Equal(part.Members(), want), sumsOnes(ctx, part, 1, rondo.Sum))
			})
		})
	}
}
