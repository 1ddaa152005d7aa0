package calls_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/rondotest"
	"github.com/rondo-go/rondo/tests/internal/check"
	"github.com/rondo-go/rondo/tests/internal/jobs"
	"github.com/rondo-go/rondo/tests/internal/reference"
)

var (
	partedCollectives = []string{"AllGather", "Gather", "Scatter", "AllToAll", "ReduceScatter"}
	equalLengths      = []rondo.CallOption{rondo.EqualLengths()}
)

var equalParts = jobs.NewScenario("equal parts", 3, func(ctx context.Context, g *rondo.Group) error {
	for i, collective := range partedCollectives {
		for seed := range 8 {
			c := reference.Cases(collective, 256).Example(8*i + seed)
			c.Ragged = false
			c.Options = equalLengths
			if err := c.Succeeds(ctx, g); err != nil {
				return err
			}
		}
		for _, length := range []int{0, 1, 70_001} {
			c := reference.Case{Collective: collective, Type: "int64", Op: rondo.Sum, Length: length, Root: 1, InPlace: i%2 == 0, Options: equalLengths}
			if err := c.Succeeds(ctx, g); err != nil {
				return err
			}
		}
	}
	return nil
})

func TestEqualLengthsGivesTheSameResults(t *testing.T) { equalParts.Run(t) }

// Each member's arguments agree among themselves, so only the others can tell that one is odd.
var unequalParts = jobs.NewScenario("unequal parts", 3, func(ctx context.Context, g *rondo.Group) error {
	for _, collective := range partedCollectives {
		usual := reference.Case{Collective: collective, Type: "int32", Op: rondo.Sum, Length: 100, InPlace: true, Options: equalLengths}
		odd := []reference.Case{usual, usual, usual, usual}
		odd[0].Length = 0
		odd[1].Length = 101
		odd[2].Length = 150_000
		odd[3].Options = nil
		for i := range 2 * len(odd) {
			c := usual
			if g.Rank() == i%2 { // The root, and then another.
				c = odd[i/2]
			}
			outcome, err := c.Check(ctx, g)
			if err := errors.Join(err, check.Failed(outcome.Err, rondo.ErrMismatch), usual.Succeeds(ctx, g)); err != nil {
				return fmt.Errorf("rank %d makes %+v: %w", i%2, odd[i/2], err)
			}
		}
	}
	return nil
})

func TestEqualLengthsThatDifferAreAMismatch(t *testing.T) { unequalParts.Run(t) }

func TestEqualLengthsRefusesAMembersOwnUnequalParts(t *testing.T) {
	jobs.Run(t, 2, func(ctx context.Context, g *rondo.Group) error {
		x := []int{1, 2, 3}
		invalid := fails(rondo.ErrInvalid)
		return errors.Join(
			invalid(rondo.AllToAll(ctx, g, make([][]int, 2), [][]int{x[:1], x[1:]}, equalLengths...)),
			invalid(rondo.Scatter(ctx, g, []int{0}, x, 0, equalLengths...)),
			invalid(rondo.ReduceScatter(ctx, g, []int{0, 0}, x, rondo.Sum, equalLengths...)),
			reference.StillWorks(ctx, g, 2))
	})
}

func TestEqualLengthsWithADeathInMidCall(t *testing.T) {
	for _, collective := range partedCollectives {
		for _, victim := range []rondo.ID{0, 2} {
			t.Run(fmt.Sprintf("%s without %d", collective, victim), func(t *testing.T) {
				c := reference.Case{Collective: collective, Type: "int64", Op: rondo.Sum, Length: 2048, InPlace: true, Options: equalLengths}
				jobs.Run(t, 4, func(ctx context.Context, g *rondo.Group) error {
					if cluster := rondotest.From(ctx); g.ID() == victim {
						cluster.AtChunk(40, func() { cluster.Kill(int(victim)) })
					}
					_, err := cutShort(ctx, g, c, victim)
					return err
				}, rondo.WithChunkSize(256))
			})
		}
	}
}

// chunksOf counts the chunks that a call of two workers sends, by arming a trigger at each in turn.
func chunksOf(t *testing.T, c reference.Case) (chunks int) {
	for {
		var reached atomic.Bool
		inBubble(t, 2, func(ctx context.Context, g *rondo.Group) error {
			if g.Rank() == 0 {
				rondotest.From(ctx).AtChunk(chunks+1, func() { reached.Store(true) })
			}
			settle(1)
			return c.Succeeds(ctx, g)
		})
		if !reached.Load() {
			return chunks
		}
		chunks++
	}
}

func TestEqualLengthsSavesARound(t *testing.T) {
	for _, collective := range partedCollectives {
		c := reference.Case{Collective: collective, Type: "int64", Op: rondo.Sum, Length: 4}
		without := chunksOf(t, c)
		c.Options = equalLengths
		if with := chunksOf(t, c); with >= without {
			t.Errorf("%s sends %d chunks with the option, and %d without", collective, with, without)
		}
	}
}
