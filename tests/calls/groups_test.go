package calls_test

import (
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
	"github.com/rondo-go/rondo/tests/internal/reference"
)

func TestCallsInGroupsSplitByColourAndKey(t *testing.T) {
	colours, keys := []int{7, 0, 7, -1, 0, 7}, []int{5, 1, -2, 0, 1, 5}
	want := map[int][]rondo.ID{7: {2, 0, 5}, 0: {1, 4}}
	jobs.Run(t, 3, func(ctx context.Context, g *rondo.Group) error {
		sub, _, err := rondo.Split(ctx, g, colours[g.Rank()], keys[g.Rank()])
		if err := errors.Join(err, check.Equal(sub.Members(), want[colours[g.Rank()]])); err != nil {
			return err
		}
		if sub != nil {
			alone, _, err := rondo.Split(ctx, sub, sub.Rank(), 0)
			if err := errors.Join(err, reference.Sequence(ctx, sub, colours[g.Rank()], 1, 64), sub.Close(), reference.StillWorks(ctx, alone, 1)); err != nil {
				return err
			}
		}
		return reference.StillWorks(ctx, g, 6)
	}, rondo.WithReplicas(2), rondo.WithChunkSize(64))
}

func TestCallsInOverlappingGroupsRunAtOnce(t *testing.T) {
	jobs.Run(t, 4, func(ctx context.Context, g *rondo.Group) error {
		row, _, rowErr := rondo.Split(ctx, g, g.Rank()/2, 0)
		column, _, columnErr := rondo.Split(ctx, g, g.Rank()%2, 0)
		errs := make([]error, 3)
		var groups sync.WaitGroup
		for i, group := range []*rondo.Group{g, row, column} {
			groups.Go(func() { errs[i] = reference.Sequence(ctx, group, i, 2, 128) })
		}
		groups.Wait()
		return errors.Join(append(errs, rowErr, columnErr)...)
	}, rondo.WithChunkSize(128))
}

func TestCallsInAGroupWhoseMemberDiedBeforeTheFirst(t *testing.T) {
	jobs.Run(t, 4, func(ctx context.Context, g *rondo.Group) error {
		sub, _, err := rondo.Subgroup(ctx, g, []int{3, 0, 1})
		if err := errors.Join(err, jobs.Kill(ctx, g, 3)); err != nil || sub == nil {
			return err
		}
		x := []int{1}
		result, err := rondo.AllReduce(ctx, sub, x, x, rondo.Sum)
		return errors.Join(err, check.Equal(x, []int{2}), check.Equal(result.Lost, []rondo.ID{3}), check.Equal(sub.Members(), []rondo.ID{0, 1}))
	})
}

func TestCallsThatMakeGroupsLeaveOutTheDead(t *testing.T) {
	jobs.Run(t, 4, func(ctx context.Context, g *rondo.Group) error {
		if err := jobs.Kill(ctx, g, 0); err != nil {
			return err
		}
		listed, first, err := rondo.Subgroup(ctx, g, []int{3, 2, 1, 0})
		if err := errors.Join(err, check.Equal(listed.Members(), []rondo.ID{3, 2, 1}), jobs.Kill(ctx, g, 2)); err != nil {
			return err
		}
		split, second, err := rondo.Split(ctx, g, 0, -g.Rank())
		return errors.Join(err, check.Equal(split.Members(), []rondo.ID{3, 1}), check.Equal(slices.Concat(first.Lost, second.Lost), []rondo.ID{0, 2}),
			reference.StillWorks(ctx, split, 2), reference.StillWorks(ctx, listed, 2))
	})
}

func TestCallsOfOneGroupOutlastADeathInAnother(t *testing.T) {
	var died sync.WaitGroup
	died.Add(1)
	jobs.Run(t, 4, func(ctx context.Context, g *rondo.Group) error {
		half, _, err := rondo.Split(ctx, g, g.Rank()/2, 0)
		if err != nil {
			return err
		}
		switch g.ID() {
		case 0:
			return jobs.Lose(ctx, half, 0)
		case 1:
			defer died.Done()
			return jobs.Lose(ctx, half, 0)
		case 3:
			died.Wait() // So the call is open on one member, and not begun on the other.
		}
		x := slices.Repeat([]int{1}, 5000)
		result, err := rondo.AllReduce(ctx, half, x, x, rondo.Sum, rondo.RequireAll())
		return errors.Join(err, check.Equal(x, slices.Repeat([]int{2}, len(x))), check.Equal(result.Lost, nil))
	})
}

func TestCallsGoOnWithoutAMemberThatClosed(t *testing.T) {
	jobs.Run(t, 3, func(ctx context.Context, g *rondo.Group) error {
		sub, _, err := rondo.Split(ctx, g, 0, 0)
		if err != nil {
			return err
		}
		if g.Rank() == 0 {
			err = errors.Join(sub.Close(), sub.Close(),
				check.Failed(check.Err(rondo.Barrier(ctx, sub)), rondo.ErrClosed),
				check.Failed(check.Err(rondo.Send(ctx, sub, []int{1}, 1, 0)), rondo.ErrClosed))
		} else {
			result, barrierErr := rondo.Barrier(ctx, sub)
			err = errors.Join(barrierErr, check.Equal(result.Contributors, []rondo.ID{1, 2}), check.Equal(result.Lost, nil))
		}
		return errors.Join(err, reference.StillWorks(ctx, g, 3))
	})
}

func TestCallsThatListDifferentRanksFail(t *testing.T) {
	jobs.Run(t, 2, func(ctx context.Context, g *rondo.Group) error {
		_, _, differ := rondo.Subgroup(ctx, g, []int{g.Rank(), 1 - g.Rank()})
		_, _, beyond := rondo.Subgroup(ctx, g, []int{0, 2})
		return errors.Join(check.Failed(differ, rondo.ErrMismatch, "[0 1]", "[1 0]"), check.Failed(beyond, nil, "rank 2 is listed"), reference.StillWorks(ctx, g, 2))
	})
}

func TestCallsSendRoundARingByTagAndInOrder(t *testing.T) {
	for _, replicas := range []int{1, 3} {
		jobs.Run(t, 3/replicas, func(ctx context.Context, g *rondo.Group) (err error) {
			next, previous := (g.Rank()+1)%3, (g.Rank()+2)%3
			message := func(from, i int) []int { return slices.Repeat([]int{100*from + i}, i*i*10) }
			var sends []*rondo.Handle
			for i := range 40 {
				sends = append(sends, rondo.StartSend(ctx, g, message(g.Rank(), i), next, i%2))
			}
			for _, tag := range []int{1, 0} {
				for i := tag; i < len(sends); i += 2 {
					got := make([]int, i*i*10)
					err = errors.Join(err, check.Err(rondo.Recv(ctx, g, got, previous, tag)), check.Equal(got, message(previous, i)))
				}
			}
			for _, send := range sends {
				err = errors.Join(err, check.Err(send.Wait()))
			}
			return err
		}, rondo.WithReplicas(replicas))
	}
}

func transfer(ctx context.Context, g *rondo.Group, buf []int, from, to int) error {
	if g.Rank() == from {
		return check.Err(rondo.Send(ctx, g, buf, to, 0))
	}
	return check.Err(rondo.StartRecv(ctx, g, buf, from, 0).Wait())
}

func TestCallsToSendRefuseMistakes(t *testing.T) {
	jobs.Run(t, 2, func(ctx context.Context, g *rondo.Group) error {
		x := slices.Repeat([]int{g.Rank()}, 1+g.Rank())
		return errors.Join(
			check.Failed(transfer(ctx, g, x, 0, 1), rondo.ErrMismatch, "1 × int", "2 × int"),
			check.Equal(x, slices.Repeat([]int{g.Rank()}, len(x))),
			check.Failed(check.Err(rondo.Send(ctx, g, x, g.Rank(), 0)), nil, "name another"),
			check.Failed(check.Err(rondo.StartRecv(ctx, g, x, 2, 0).Wait()), nil, "rank 2"),
			check.Failed(check.Err(rondo.Send(ctx, g, x, 1-g.Rank(), 1<<15)), nil, "0 to 32767"),
			transfer(ctx, g, x[:1], 0, 1), check.Equal(x[:1], []int{0}))
	})
}

func TestCallsToSendFailWhenThePeerDies(t *testing.T) {
	for victim := range 2 {
		t.Run(fmt.Sprint("rank ", victim), func(t *testing.T) {
			jobs.Run(t, 3, func(ctx context.Context, g *rondo.Group) error {
				if g.Rank() == 2 {
					return reference.StillWorks(ctx, g, 2)
				}
				if cluster := rondotest.From(ctx); g.Rank() == victim {
					cluster.AtChunk(50, func() { cluster.Kill(victim) })
				}
				x := slices.Repeat([]int{g.Rank()}, 5000)
				return errors.Join(
					check.Failed(transfer(ctx, g, x, 0, 1), rondo.ErrResized, "died or left"),
					check.Failed(transfer(ctx, g, x, 0, 1), rondo.ErrResized),
					check.Failed(transfer(ctx, g, x, 1, 0), rondo.ErrResized),
					check.Equal(x, slices.Repeat([]int{g.Rank()}, len(x))), reference.StillWorks(ctx, g, 2))
			}, rondo.WithChunkSize(128))
		})
	}
}
