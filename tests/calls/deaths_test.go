package calls_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/rondotest"
	"github.com/rondo-go/rondo/tests/internal/check"
	"github.com/rondo-go/rondo/tests/internal/jobs"
	"github.com/rondo-go/rondo/tests/internal/reference"
	"github.com/rondo-go/rondo/tests/internal/scale"
)

// cutShort makes a call that the victim does not live to finish.
func cutShort(ctx context.Context, g *rondo.Group, c reference.Case, victim rondo.ID) (reference.Outcome, error) {
	size, want := g.Size(), c.AfterDeath(g.Members()[c.Root%g.Size()] == victim)
	outcome, err := c.Check(ctx, g)
	if err != nil || g.ID() == victim {
		return outcome, err
	}
	if !errors.Is(outcome.Err, want) || !slices.Equal(outcome.Lost, []rondo.ID{victim}) || g.Size() != size-1 {
		return outcome, fmt.Errorf("%s gave %+v among %v, want replica %d lost and the error %q", c.Collective, outcome, g.Members(), victim, fmt.Sprint(want))
	}
	return outcome, c.Succeeds(ctx, g)
}

func TestCallsWithADeathInMidCall(t *testing.T) {
	for _, collective := range reference.Collectives {
		for victim, who := range map[rondo.ID]string{0: "the root", 2: "another"} {
			for _, inPlace := range []bool{false, true} {
				t.Run(fmt.Sprintf("%s/%s/in place %v", collective, who, inPlace), func(t *testing.T) {
					c := reference.Case{Collective: collective, Type: "int64", Op: rondo.Sum, Length: 2048, Seed: 8, InPlace: inPlace, Background: inPlace}
					if collective == "AllReduce" || collective == "AllReduceFused" {
						c.Length = 4096 // Past the size whose result is kept.
					}
					var agreement check.Agreement
					jobs.Run(t, 4, func(ctx context.Context, g *rondo.Group) error {
						if cluster := rondotest.From(ctx); g.ID() == victim && collective == "Barrier" {
							cluster.Kill(int(victim))
						} else if g.ID() == victim {
							cluster.AtChunk(40, func() { cluster.Kill(int(victim)) })
						}
						outcome, err := cutShort(ctx, g, c, victim)
						if g.ID() == victim && err != nil {
							t.Errorf("the victim: %v", err) // Even its input must be intact.
						}
						if err != nil || g.ID() == victim {
							return err
						}
						return agreement.On("the call", outcome)
					}, rondo.WithChunkSize(256))
				})
			}
		}
	}
}

// A death may come too late to matter, but all must agree on whether it did.
func TestCallsWithADeathAtAnyMoment(t *testing.T) {
	const chunk = 64
	for seed := range 3 * len(reference.Collectives) * scale.Factor() {
		c := reference.Cases(reference.Collectives[seed%len(reference.Collectives)], chunk).Example(seed)
		workers, at := 2+seed%4, rapid.IntRange(1, 60).Example(seed)
		victim := rondo.ID(rapid.IntRange(0, workers-1).Example(seed))
		t.Run(fmt.Sprintf("seed %d", seed), func(t *testing.T) {
			var agreement check.Agreement
			jobs.Run(t, workers, func(ctx context.Context, g *rondo.Group) error {
				if cluster := rondotest.From(ctx); g.ID() == victim {
					cluster.AtChunk(at, func() { cluster.Kill(int(victim)) })
				}
				var lost []rondo.ID
				for call := 0; g.Size() == workers; call++ {
					outcome, err := c.Check(ctx, g)
					if err != nil || g.ID() == victim && outcome.Err != nil {
						return errors.Join(err, outcome.Err)
					}
					if outcome.Err != nil && !errors.Is(outcome.Err, c.AfterDeath(c.Root%workers == int(victim))) {
						return fmt.Errorf("%+v: %w", c, outcome.Err)
					}
					if lost = append(lost, outcome.Lost...); g.ID() != victim {
						if err := agreement.On(fmt.Sprint("call ", call), outcome, g.Members()); err != nil {
							return err
						}
					}
				}
				return errors.Join(check.Equal(lost, []rondo.ID{victim}), c.Succeeds(ctx, g))
			}, rondo.WithChunkSize(chunk))
		})
	}
}

func TestCallsInTheBackgroundAreAllRedone(t *testing.T) {
	var agreement check.Agreement
	jobs.Run(t, 4, func(ctx context.Context, g *rondo.Group) error {
		if cluster := rondotest.From(ctx); g.ID() == 0 {
			cluster.AtChunk(150, func() { cluster.Kill(0) })
		}
		bufs, handles := make([][]int64, 40), make([]*rondo.Handle, 40)
		for i := range bufs {
			bufs[i] = slices.Repeat([]int64{1 << g.ID()}, 1+i%2*3000)
			handles[i] = rondo.StartAllReduce(ctx, g, bufs[i], bufs[i], rondo.Sum)
		}
		var lost []rondo.ID
		for i, h := range handles {
			if g.Size() != 4 {
				return fmt.Errorf("the size changed with %d calls open", len(handles)-i)
			}
			result, err := h.Wait()
			if err != nil || g.ID() == 0 {
				return errors.Join(err, check.Err(handles[len(handles)-1].Wait()))
			}
			var want int64
			for _, id := range result.Contributors {
				want |= 1 << id
			}
			if err := errors.Join(check.Equal(bufs[i], slices.Repeat([]int64{want}, len(bufs[i]))), agreement.On(fmt.Sprint(i), result)); err != nil {
				return err
			}
			lost = append(lost, result.Lost...)
		}
		return errors.Join(check.Equal(lost, []rondo.ID{0}), check.Equal(g.Members(), []rondo.ID{1, 2, 3}))
	}, rondo.WithChunkSize(1024))
}

func TestCallsThatRequireAll(t *testing.T) {
	jobs.Run(t, 3, func(ctx context.Context, g *rondo.Group) error {
		if cluster := rondotest.From(ctx); g.ID() == 1 {
			cluster.AtChunk(100, func() { cluster.Kill(1) })
		}
		x := slices.Repeat([]int32{7}, 1<<14)
		result, err := rondo.AllReduce(ctx, g, x, x, rondo.Sum, rondo.RequireAll())
		return errors.Join(
			check.Failed(err, rondo.ErrResized, "all 3 members", "2 remain"),
			check.Equal(result.Lost, []rondo.ID{1}),
			check.Equal(x, slices.Repeat([]int32{7}, len(x))),
			check.Err(rondo.AllReduce(ctx, g, x, x, rondo.Sum, rondo.RequireAll())),
			check.Equal(x, slices.Repeat([]int32{14}, len(x))))
	}, rondo.WithChunkSize(256))
}

func TestCallsFailBelowTheMinimum(t *testing.T) {
	jobs.Run(t, 4, func(ctx context.Context, g *rondo.Group) error {
		pair, _, err := rondo.Subgroup(ctx, g, []int{0, 1})
		if err != nil {
			return err
		}
		if err := jobs.Lose(ctx, g, 3); err != nil {
			return err
		}
		if err := errors.Join(reference.StillWorks(ctx, g, 3), jobs.Kill(ctx, g, 2)); err != nil {
			return err
		}
		for _, collective := range reference.Collectives {
			outcome, err := reference.Case{Collective: collective, Type: "int", Op: rondo.Sum, Length: 10, InPlace: true}.Check(ctx, g)
			if err := errors.Join(err, check.Failed(outcome.Err, rondo.ErrResized, "has 2 replicas and needs 3", "Sync")); err != nil {
				return fmt.Errorf("%s: %w", collective, err)
			}
		}
		return reference.StillWorks(ctx, pair, 2)
	}, rondo.WithMinReplicas(3))
}

func TestCallsWhenOneRankHasFewerBatches(t *testing.T) {
	jobs.Run(t, 2, func(ctx context.Context, g *rondo.Group) error {
		for batch := range 5 + int(g.ID()) {
			x := []int{1}
			result, err := rondo.AllReduce(ctx, g, x, x, rondo.Sum)
			if err := errors.Join(err, check.Equal(x, []int{2 - batch/5}), check.Equal(result.Lost, nil)); err != nil {
				return fmt.Errorf("batch %d: %w", batch, err)
			}
		}
		return nil
	})
}

func TestCallsWhenRanksExitRightAfterTheLast(t *testing.T) {
	for _, collective := range reference.Collectives {
		for _, length := range []int{1, 3000} {
			jobs.Run(t, 3, func(ctx context.Context, g *rondo.Group) error {
				outcome, err := reference.Case{Collective: collective, Type: "int64", Op: rondo.Sum, Length: length}.Check(ctx, g)
				return errors.Join(err, outcome.Err, check.Equal(g.Members(), []rondo.ID{0, 1, 2}))
			})
		}
	}
}
