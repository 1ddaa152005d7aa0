// Package jobs runs small jobs for tests, in this process or in real ones.
package jobs

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/rondotest"
	"github.com/rondo-go/rondo/tests/internal/scale"
)

// Run is rondotest.Run for a machine so busy that silence means nothing,
// and with a deadline that turns a hang into an error.
func Run(t testing.TB, workers int, fn func(context.Context, *rondo.Group) error, opts ...rondo.Option) {
	t.Helper()
	rondotest.Run(t, workers, func(ctx context.Context, g *rondo.Group) error {
		ctx, cancel := context.WithTimeout(ctx, time.Duration(scale.Factor())*time.Minute)
		defer cancel()
		return fn(ctx, g)
	}, append([]rondo.Option{rondo.WithFailureTimeout(time.Minute), rondo.WithLogger(slog.New(slog.DiscardHandler))}, opts...)...)
}

// Lose kills a worker of one replica, and returns on the others once the group has lost it.
func Lose(ctx context.Context, g *rondo.Group, victim rondo.ID) error {
	if err := Kill(ctx, g, victim); err != nil {
		return err
	}
	_, err := rondo.Barrier(ctx, g)
	return err
}

// Kill kills a worker of one replica once all have returned from their
// calls so far, so that the next one finds it gone.
func Kill(ctx context.Context, g *rondo.Group, victim rondo.ID) error {
	if err := Doom(ctx, g, victim); !errors.Is(err, ErrDoomed) {
		return err
	}
	rondotest.From(ctx).Kill(int(victim))
	return rondotest.ErrKilled
}

// Doom returns [ErrDoomed] on the victim once all have returned from their
// calls so far, and nil on the others.
func Doom(ctx context.Context, g *rondo.Group, victim rondo.ID) error {
	const tag = 999
	if g.ID() != victim {
		_, _ = rondo.Send(ctx, g, []bool{}, slices.Index(g.Members(), victim), tag) // It may die before it says thanks.
		return nil
	}
	for rank := range g.Size() {
		if rank == g.Rank() {
			continue
		}
		if _, err := rondo.Recv(ctx, g, []bool{}, rank, tag); err != nil {
			return err
		}
	}
	return ErrDoomed
}
