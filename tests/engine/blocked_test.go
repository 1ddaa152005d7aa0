package engine_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/tests/internal/check"
	"github.com/rondo-go/rondo/tests/internal/jobs"
	"github.com/rondo-go/rondo/tests/internal/reference"
)

// lengths are those of a call of one block, and of one of many.
var lengths = []int{1, 1 << 18}

// withGate runs a job of four replicas in each shape, for each length.
func withGate(t *testing.T, fn func(ctx context.Context, g *rondo.Group, gate *gate, length int) error) {
	for _, s := range []shape{{1, 4}, {2, 2}, {4, 1}} {
		for _, length := range lengths {
			t.Run(fmt.Sprintf("%v/%d elements", s, length), func(t *testing.T) {
				gate := newGate(t)
				jobs.RunReplicas(t, s.workers, s.replicas, func(ctx context.Context, g *rondo.Group) error {
					return fn(ctx, g, gate, length)
				})
			})
		}
	}
}

func TestABlockedOpLetsOtherGroupsGoOn(t *testing.T) {
	withGate(t, func(ctx context.Context, g *rondo.Group, gate *gate, length int) error {
		stuck, err := duplicate(ctx, g)
		if err != nil {
			return err
		}
		blocked := make(chan error, 1)
		go func() { blocked <- sumsOnes(ctx, stuck, length, gate.op) }()
		return errors.Join(
			gate.awaitOp(ctx),
			sumsOnes(ctx, g, length, rondo.Sum),
			sumsOnes(ctx, g, length, rondo.NewOp("free", 1, add)),
			reference.Sequence(ctx, g, 1, 1, 64),
			gate.openTogether(ctx, g),
			<-blocked)
	})
}

// Any quorum of the four workers has one of the first three, whose ops are blocked.
func TestABlockedOpLetsItsWorkerAnswerAViewChange(t *testing.T) {
	const victim = 3
	for name, ranks := range map[string][]int{"a bystander dies": {0, 1, 2}, "a member dies": {0, 1, 2, victim}} {
		for _, length := range lengths {
			t.Run(fmt.Sprintf("%s/%d elements", name, length), func(t *testing.T) {
				gate := newGate(t)
				jobs.Run(t, 4, func(ctx context.Context, g *rondo.Group) error {
					stuck, _, err := rondo.Subgroup(ctx, g, ranks)
					if err != nil {
						return err
					}
					blocked := make(chan error, 1)
					if stuck != nil {
						go func() { blocked <- sumsOnes(ctx, stuck, length, gate.op) }()
					}
					if err := errors.Join(gate.awaitOp(ctx), jobs.Kill(ctx, g, victim)); err != nil {
						return err
					}
					result, err := rondo.Barrier(ctx, g)
					return errors.Join(err, check.Equal(result.Lost, []rondo.ID{victim}), gate.openTogether(ctx, g), <-blocked)
				})
			})
		}
	}
}

// cancelBlocked makes a call in place, which rank 0 cancels once its op is blocked.
func cancelBlocked(ctx context.Context, g *rondo.Group, gate *gate, x []int64) error {
	mortal, cancel := context.WithCancel(ctx)
	defer cancel()
	if g.Rank() == 0 {
		go func() {
			defer cancel()
			_ = gate.awaitOp(mortal)
		}()
	}
	return check.Failed(check.Err(rondo.AllReduce(mortal, g, x, x, gate.op)), context.Canceled)
}

func TestABlockedOpDoesNotOutlastItsCallersContext(t *testing.T) {
	withGate(t, func(ctx context.Context, g *rondo.Group, gate *gate, length int) error {
		x := filled(1, length)
		return errors.Join(cancelBlocked(ctx, g, gate, x), holds(x, 1), reference.StillWorks(ctx, g, 4), gate.openTogether(ctx, g))
	})
}

// Once a call has returned nothing touches its buffers, not even an op that wakes up late.
func TestABlockedOpThatWakesLeavesTheBuffersAlone(t *testing.T) {
	withGate(t, func(ctx context.Context, g *rondo.Group, gate *gate, length int) error {
		x := filled(1, length)
		cancelled := cancelBlocked(ctx, g, gate, x)
		copy(x, filled(7, length))
		opened := gate.openTogether(ctx, g)
		gate.drain()
		return errors.Join(cancelled, opened, sumsOnes(ctx, g, length, gate.op), holds(x, 7))
	})
}
