package engine_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/rondotest"
	"github.com/rondo-go/rondo/tests/internal/check"
	"github.com/rondo-go/rondo/tests/internal/jobs"
	"github.com/rondo-go/rondo/tests/internal/reference"
	"github.com/rondo-go/rondo/tests/internal/scale"
)

// Replicas of one worker work straight from each other's buffers. These tests
// write to every buffer as soon as its call returns, however it ended. They see
// most under the race detector.

// largeCalls runs a subtest for every collective, in place and not. Seeds count from 0.
func largeCalls(t *testing.T, test func(t *testing.T, c reference.Case, seed int)) {
	for seed := range 2 * len(reference.Collectives) * scale.Factor() {
		c := reference.Case{
			Collective: reference.Collectives[seed/2%len(reference.Collectives)], Type: "int64", Op: rondo.Sum,
			Length: 40_001, Seed: uint64(seed), InPlace: seed%2 == 1, Background: seed%3 == 1, Scribble: true,
		}
		if c.Collective != "Barrier" {
			t.Run(fmt.Sprintf("%s/in place %v", c.Collective, c.InPlace), func(t *testing.T) { test(t, c, seed) })
		}
	}
}

func TestBuffersAreFreeOnceALargeCallReturns(t *testing.T) {
	largeCalls(t, func(t *testing.T, c reference.Case, seed int) {
		c.Root = seed
		ordered := c
		ordered.Type = "uint32"
		ordered.Op = reference.Matrices
		ordered.Ragged = true
		for _, s := range []shape{{1, 3}, {2, 2}} {
			jobs.RunReplicas(t, s.workers, s.replicas, func(ctx context.Context, g *rondo.Group) error {
				return errors.Join(c.Succeeds(ctx, g), ordered.Succeeds(ctx, g))
			})
		}
	})
}

func TestBuffersAreFreeOnceACancelledCallReturns(t *testing.T) {
	// The delays only spread the cancellations over the call. Any outcome is right, if all share it.
	delays := []time.Duration{0, 50 * time.Microsecond, 200 * time.Microsecond, time.Millisecond}
	largeCalls(t, func(t *testing.T, c reference.Case, seed int) {
		s := []shape{{1, 3}, {2, 2}}[seed/2%2]
		var agreement check.Agreement
		jobs.RunReplicas(t, s.workers, s.replicas, func(ctx context.Context, g *rondo.Group) error {
			for i, delay := range delays {
				outcome, err := cancelAfter(ctx, g, c, (seed+i)%s.size(), delay)
				if err := errors.Join(err, agreement.On(delay.String(), outcome)); err != nil {
					return err
				}
			}
			return reference.StillWorks(ctx, g, s.size())
		})
	})
}

// cancelAfter makes a call that one rank cancels, a while after all have begun it.
func cancelAfter(ctx context.Context, g *rondo.Group, c reference.Case, rank int, delay time.Duration) (reference.Outcome, error) {
	mortal, cancel := context.WithCancel(ctx)
	defer cancel()
	var met error
	c.Before = func() {
		if _, met = rondo.Barrier(ctx, g); g.Rank() == rank {
			time.AfterFunc(delay, cancel)
		}
	}
	outcome, err := c.Check(mortal, g)
	if outcome.Err != nil {
		err = errors.Join(err, check.Failed(outcome.Err, context.Canceled))
	}
	return outcome, errors.Join(met, err)
}

// fault is something that strikes a job in the middle of a call, whose root is replica 0.
type fault struct {
	name   string
	shape  shape
	lost   []rondo.ID
	strike func(*rondotest.Cluster)
}

var faults = []fault{
	{"another worker dies", shape{3, 2}, []rondo.ID{4, 5}, func(c *rondotest.Cluster) { c.Kill(2) }},
	{"the root's worker dies", shape{2, 2}, []rondo.ID{0, 1}, func(c *rondotest.Cluster) { c.Kill(0) }},
	{"a sibling dies", shape{2, 2}, []rondo.ID{1}, func(c *rondotest.Cluster) { c.CrashActor(rondotest.Replica(0, 1)) }},
}

func TestBuffersAreFreeOnceACallWithADeathReturns(t *testing.T) {
	for _, f := range faults {
		t.Run(f.name, func(t *testing.T) {
			largeCalls(t, func(t *testing.T, c reference.Case, seed int) {
				var agreement check.Agreement
				jobs.RunReplicas(t, f.shape.workers, f.shape.replicas, func(ctx context.Context, g *rondo.Group) error {
					if cluster := rondotest.From(ctx); g.ID() == 0 {
						cluster.AtChunk(5+seed%11, func() { f.strike(cluster) })
					}
					if slices.Contains(f.lost, g.ID()) {
						return callUntilLost(ctx, g, c)
					}
					return f.survive(ctx, g, c, &agreement)
				}, rondo.WithChunkSize(32<<10))
			})
		})
	}
}

// callUntilLost is a victim's part. Even its buffers are its own again, with the input intact.
func callUntilLost(ctx context.Context, g *rondo.Group, c reference.Case) error {
	for {
		outcome, err := c.Check(ctx, g)
		if err != nil {
			return fmt.Errorf("the victim: %s", err.Error()) // Wrapped, it could pass for the kill.
		}
		if outcome.Err != nil {
			return rondotest.ErrKilled
		}
	}
}

// survive repeats a call until it reports the loss.
func (f fault) survive(ctx context.Context, g *rondo.Group, c reference.Case, agreement *check.Agreement) error {
	var lost []rondo.ID
	for call := 0; len(lost) < len(f.lost); call++ {
		outcome, err := c.Check(ctx, g)
		if outcome.Err != nil && !errors.Is(outcome.Err, c.AfterDeath(f.lost[0] == 0)) {
			err = errors.Join(err, outcome.Err)
		}
		if err := errors.Join(err, agreement.On(fmt.Sprint("call ", call), outcome)); err != nil {
			return err
		}
		lost = append(lost, outcome.Lost...)
	}
	return errors.Join(check.Equal(lost, f.lost), reference.StillWorks(ctx, g, f.shape.size()-len(f.lost)))
}
