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
	"github.com/rondo-go/rondo/tests/internal/scale"
)

func TestCallsWithAnEndedContextFailEverywhere(t *testing.T) {
	var agreement check.Agreement
	jobs.Run(t, 3, func(ctx context.Context, g *rondo.Group) error {
		ended, cancel := context.WithCancel(ctx)
		defer cancel()
		if g.Rank() == 1 {
			cancel()
		}
		for _, collective := range reference.Collectives {
			outcome, err := reference.Case{Collective: collective, Type: "int", Op: rondo.Sum, Length: 5000, InPlace: true, Seed: 5}.Check(ended, g)
			if err := errors.Join(err, check.Failed(outcome.Err, context.Canceled, "replica 1"), agreement.On(collective, outcome), reference.StillWorks(ctx, g, 3)); err != nil {
				return fmt.Errorf("%s: %w", collective, err)
			}
		}
		return nil
	})
}

func TestCallsThatTimedOutFailForALatecomer(t *testing.T) {
	var gaveUp sync.WaitGroup
	gaveUp.Add(2)
	jobs.Run(t, 3, func(ctx context.Context, g *rondo.Group) error {
		x, brief := []int{1}, ctx
		if g.Rank() == 2 {
			gaveUp.Wait()
		} else {
			var cancel context.CancelFunc
			brief, cancel = context.WithTimeout(ctx, 20*time.Millisecond)
			defer cancel()
		}
		_, err := rondo.AllReduce(brief, g, x, x, rondo.Sum)
		if g.Rank() != 2 {
			gaveUp.Done()
		}
		return errors.Join(check.Failed(err, context.DeadlineExceeded), check.Equal(x, []int{1}), reference.StillWorks(ctx, g, 3))
	})
}

// A call that is cancelled in its course may still succeed, but then it does so everywhere.
func TestCallsCancelledInMidCallHaveOneOutcome(t *testing.T) {
	var agreement check.Agreement
	jobs.Run(t, 3, func(ctx context.Context, g *rondo.Group) error {
		failures := 0
		for seed := range 4 * len(reference.Collectives) * scale.Factor() {
			c := reference.Cases(reference.Collectives[seed%len(reference.Collectives)], 256).Example(seed)
			mortal, cancel := context.WithCancel(ctx)
			if g.Rank() == seed%3 {
				rondotest.From(ctx).AtChunk(1+seed%7, cancel)
			}
			outcome, err := c.Check(mortal, g)
			if outcome.Err != nil {
				failures++
				err = errors.Join(err, check.Failed(outcome.Err, context.Canceled))
			}
			cancel()
			if err := errors.Join(err, agreement.On(fmt.Sprint("seed ", seed), outcome), reference.StillWorks(ctx, g, 3)); err != nil {
				return err
			}
		}
		t.Logf("%d calls were cancelled in time", failures)
		return nil
	}, rondo.WithChunkSize(256))
}

func TestCallsAfterACancelledOneInTheBackgroundSucceed(t *testing.T) {
	cancelled := make(chan struct{})
	jobs.Run(t, 2, func(ctx context.Context, g *rondo.Group) error {
		mortal, cancel := context.WithCancel(ctx)
		defer cancel()
		if g.Rank() == 1 {
			<-cancelled
		}
		x := [][]int{{1}, {1}, {1}}
		first := rondo.StartAllReduce(ctx, g, x[0], x[0], rondo.Sum)
		second := rondo.StartAllReduce(mortal, g, x[1], x[1], rondo.Sum)
		third := rondo.StartAllReduce(ctx, g, x[2], x[2], rondo.Sum)
		if g.Rank() == 0 {
			cancel()
			_, _ = second.Wait() // It returns although the first cannot yet.
			close(cancelled)
		}
		return errors.Join(check.Err(third.Wait()), check.Failed(check.Err(second.Wait()), context.Canceled), check.Err(first.Wait()),
			check.Equal(slices.Concat(x...), []int{2, 1, 2}))
	})
}
