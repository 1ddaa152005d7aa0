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

// hasMembers checks that a group works, with these members in this order.
func hasMembers(ctx context.Context, g *rondo.Group, want ...rondo.ID) error {
	if err := reference.StillWorks(ctx, g, len(want)); err != nil {
		return err
	}
	return errors.Join(check.Equal(g.Members(), want), check.Equal([]int{g.Rank()}, []int{slices.Index(want, g.ID())}))
}

// areApart checks that two groups of the same members do not share their calls,
// which odd ranks begin in the other order.
func areApart(ctx context.Context, a, b *rondo.Group) error {
	x := [][]int{{1}, {10}}
	handles := make([]*rondo.Handle, 2)
	for _, i := range []int{a.Rank() % 2, 1 - a.Rank()%2} {
		handles[i] = rondo.StartAllReduce(ctx, []*rondo.Group{a, b}[i], x[i], x[i], rondo.Sum)
	}
	return errors.Join(check.Err(handles[0].Wait()), check.Err(handles[1].Wait()), check.Equal(slices.Concat(x...), []int{a.Size(), 10 * a.Size()}))
}

// Replica 1 makes no call until the others are done.
var listedOnly = jobs.NewScenario("listed only", 4, func(ctx context.Context, world *rondo.Group) error {
	if world.ID() == 1 {
		alone, err := rondo.NewGroup(ctx, world, "team", []rondo.ID{1})
		if err != nil {
			return err
		}
		return errors.Join(hasMembers(ctx, alone, 1), reference.StillWorks(ctx, world, 4))
	}
	list := []rondo.ID{3, 0, 2}
	g, err := rondo.NewGroup(ctx, world, "team", list)
	if err != nil {
		return err
	}
	clear(list) // The list is the caller's again.
	return errors.Join(hasMembers(ctx, g, 3, 0, 2), reference.Sequence(ctx, g, 1, 1, 64), behaviours(ctx, g), g.Close(), reference.StillWorks(ctx, world, 4))
})

func TestNewGroupTakesOnlyItsMembersInTheirOrder(t *testing.T) { listedOnly.Run(t) }

var repeatedNames = jobs.NewScenario("repeated names", 3, func(ctx context.Context, world *rondo.Group) error {
	if world.ID() < 2 { // The same name with another list does not count as a use.
		if _, err := rondo.NewGroup(ctx, world, "team", []rondo.ID{0, 1}); err != nil {
			return err
		}
	}
	var previous *rondo.Group
	for round := range 5 {
		g, err := rondo.NewGroup(ctx, world, "team", world.Members())
		if err == nil && previous != nil {
			err = errors.Join(areApart(ctx, previous, g), previous.Close())
		}
		if err != nil {
			return fmt.Errorf("round %d: %w", round, err)
		}
		previous = g
	}
	return hasMembers(ctx, previous, 0, 1, 2)
})

func TestNewGroupGivesAFurtherGroupForTheSameNameAndList(t *testing.T) { repeatedNames.Run(t) }

func TestNewGroupMatchesByNameAndListInAnyOrder(t *testing.T) {
	wanted := []struct {
		name string
		list []rondo.ID
	}{{"rows", []rondo.ID{0, 1, 2}}, {"columns", []rondo.ID{0, 1, 2}}, {"", []rondo.ID{0, 1, 2}}, {"rows", []rondo.ID{2, 1, 0}}}
	inBubble(t, 3, func(ctx context.Context, world *rondo.Group) error {
		errs := make([]error, len(wanted))
		var makers sync.WaitGroup
		for i, w := range wanted {
			makers.Go(func() {
				settle((i + world.Rank()) % len(wanted))
				g, err := rondo.NewGroup(ctx, world, w.name, w.list)
				if err == nil {
					err = errors.Join(check.Err(rondo.Barrier(ctx, g, rondo.Named(fmt.Sprint(i)))), hasMembers(ctx, g, w.list...))
				}
				errs[i] = err
			})
		}
		makers.Wait()
		return errors.Join(errs...)
	})
}

func TestNewGroupDoesNotDependOnTheGroupItIsGiven(t *testing.T) {
	jobs.Run(t, 3, func(ctx context.Context, world *rondo.Group) error {
		own, _, err := rondo.Split(ctx, world, world.Rank(), 0)
		if err != nil {
			return err
		}
		g, err := rondo.NewGroup(ctx, []*rondo.Group{world, own, own}[world.Rank()], "team", []rondo.ID{1, 2, 0})
		if err != nil {
			return err
		}
		return errors.Join(own.Close(), hasMembers(ctx, g, 1, 2, 0))
	})
}

var wrongLists = jobs.NewScenario("wrong lists", 2, func(ctx context.Context, world *rondo.Group) error {
	// Only replica 0 makes mistakes, which cost the other nothing.
	if world.ID() == 0 {
		var noContext context.Context
		_, withoutGroup := rondo.NewGroup(ctx, nil, "team", []rondo.ID{0, 1})
		_, withoutContext := rondo.NewGroup(noContext, world, "other", []rondo.ID{0})
		if err := errors.Join(check.Failed(withoutGroup, rondo.ErrInvalid), check.Failed(withoutContext, rondo.ErrInvalid)); err != nil {
			return err
		}
		for _, list := range [][]rondo.ID{nil, {}, {1}, {0, 0}, {0, 1, 1}, {0, -1}} {
			g, err := rondo.NewGroup(ctx, world, "team", list)
			if err := errors.Join(check.Failed(err, rondo.ErrInvalid), check.Equal([]*rondo.Group{g}, []*rondo.Group{nil})); err != nil {
				return fmt.Errorf("the list %v: %w", list, err)
			}
		}
	}
	g, err := rondo.NewGroup(ctx, world, "team", []rondo.ID{0, 1})
	if err != nil {
		return err
	}
	err = errors.Join(hasMembers(ctx, g, 0, 1), reference.StillWorks(ctx, world, 2), world.Close())
	_, afterLeaving := rondo.NewGroup(ctx, world, "team", []rondo.ID{0, 1})
	return errors.Join(err, check.Failed(afterLeaving, rondo.ErrClosed))
})

func TestNewGroupRefusesBadArguments(t *testing.T) { wrongLists.Run(t) }

var deadMembers = jobs.NewScenario("dead members", 4, func(ctx context.Context, world *rondo.Group) error {
	list := []rondo.ID{3, 1, 2, 0}
	before, err := rondo.NewGroup(ctx, world, "team", list)
	if err != nil {
		return err
	}
	if err := jobs.Doom(ctx, world, 1); err != nil {
		return err
	}
	// No call has told of this death yet.
	after, err := rondo.NewGroup(ctx, world, "team", list)
	if err != nil {
		return err
	}
	err = errors.Join(check.Equal(after.Members(), []rondo.ID{3, 2, 0}), hasMembers(ctx, before, 3, 2, 0), areApart(ctx, before, after), reference.StillWorks(ctx, world, 3))
	_, strict := rondo.NewGroup(ctx, world, "team", list, rondo.RequireAll())
	if err := errors.Join(err, check.Failed(strict, rondo.ErrResized)); err != nil {
		return err
	}
	known, err := rondo.NewGroup(ctx, world, "team", list)
	return errors.Join(err, check.Equal(known.Members(), []rondo.ID{3, 2, 0}), hasMembers(ctx, after, 3, 2, 0))
})

func TestNewGroupDropsTheDead(t *testing.T) { deadMembers.Run(t) }

// Replica 0 calls before the other goes, and replica 2 after.
func TestNewGroupGoesOnWithoutAMemberThatNeverCalls(t *testing.T) {
	for _, dies := range []bool{true, false} {
		inBubble(t, 3, func(ctx context.Context, world *rondo.Group) error {
			if settle(world.Rank()); world.ID() == 1 {
				if dies {
					rondotest.From(ctx).Kill(1)
				}
				return nil
			}
			g, err := rondo.NewGroup(ctx, world, "team", []rondo.ID{1, 2, 0})
			if err != nil {
				return err
			}
			return hasMembers(ctx, g, 2, 0)
		})
	}
}

func TestNewGroupThatTimedOutFailsForALatecomerAndCanBeMadeAgain(t *testing.T) {
	inBubble(t, 2, func(ctx context.Context, world *rondo.Group) error {
		settle(10 * world.Rank())
		brief, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
		defer cancel()
		_, late := rondo.NewGroup(brief, world, "team", []rondo.ID{0, 1})
		g, err := rondo.NewGroup(ctx, world, "team", []rondo.ID{0, 1})
		if err != nil {
			return err
		}
		return errors.Join(check.Failed(late, context.DeadlineExceeded), hasMembers(ctx, g, 0, 1))
	})
}

// The founders have made groups before, and the joiner has not.
func TestNewGroupTakesAJoiner(t *testing.T) {
	inBubble(t, 2, func(ctx context.Context, world *rondo.Group) error {
		if world.ID() >= 0 {
			if _, err := rondo.NewGroup(ctx, world, "team", world.Members()); err != nil {
				return err
			}
		}
		if world.ID() == 0 {
			rondotest.From(ctx).Add()
		}
		for world.Size() < 3 {
			settle(1)
			if _, err := rondo.Sync(ctx, world, nil); err != nil {
				return err
			}
		}
		g, err := rondo.NewGroup(ctx, world, "team", world.Members())
		if err != nil {
			return err
		}
		return hasMembers(ctx, g, world.Members()...)
	})
}
