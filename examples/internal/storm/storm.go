// Package storm tests a program of package parts under random faults.
package storm

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/parts"
	"github.com/rondo-go/rondo/rondotest"
)

var (
	long      = flag.Bool("long", false, "strike with 500 faults in place of 30")
	firstSeed = flag.Uint64("seed", 1, "the seed of the first job's faults")
)

// Outcome is all that a program gives.
type Outcome[T comparable] struct {
	parts.Result[T]
	State []float64
}

func (o Outcome[T]) equal(other Outcome[T]) bool {
	return o.Result == other.Result && slices.Equal(o.State, other.State)
}

func solve[M any, T comparable](ctx context.Context, g *rondo.Group, p parts.Program[float64, M, T]) (o Outcome[T], err error) {
	p.Visit = func(_ int, state []float64) error {
		o.State = append(o.State, state...)
		return nil
	}
	o.Result, err = parts.Run(ctx, g, p)
	return o, err
}

// Calm runs a program with no faults, and returns what its first worker got.
func Calm[M any, T comparable](t *testing.T, workers int, program func() parts.Program[float64, M, T]) (first Outcome[T]) {
	t.Helper()
	rondotest.Run(t, workers, func(ctx context.Context, g *rondo.Group) error {
		o, err := solve(ctx, g, program())
		if g.ID() == 0 {
			first = o
		}
		return err
	}, rondo.WithFailureTimeout(time.Minute))
	return first
}

// Run runs one job after another, each with its own seed, until enough faults have struck. Every member that no fault has
// removed must get the bits that one worker gets alone. The program should take some tens of steps.
func Run[M any, T comparable](t *testing.T, program func() parts.Program[float64, M, T]) {
	want := Calm(t, 1, program)
	goal := 30
	if *long {
		goal = 500
	}
	var struck []string
	for seed := *firstSeed; len(struck) < goal && !t.Failed(); seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { struck = append(struck, runJob(t, newWeather(seed), program, want)...) })
		})
	}
	counts := map[string]int{}
	for _, name := range struck {
		counts[name]++
	}
	t.Logf("%d faults: %v", len(struck), counts)
}

func runJob[M any, T comparable](t *testing.T, w *weather, program func() parts.Program[float64, M, T], want Outcome[T]) []string {
	c := rondotest.Start(t, founders, func(ctx context.Context, g *rondo.Group) error {
		p := program()
		p.Copies = w.copies
		p.CommitEvery = w.commitEvery
		done := p.Done
		p.Done = func(step int, total T) bool {
			w.afterStep(rondotest.From(ctx), g.Members())
			time.Sleep(10 * time.Millisecond) // The fake clock moves only while all wait.
			return done(step, total)
		}
		got, err := solve(ctx, g, p)
		if err == nil && !got.equal(want) {
			t.Errorf("replica %d got other bits than a worker alone: %+v, want %+v", g.ID(), got.Result, want.Result)
		}
		return err
	}, rondo.WithLogger(slog.New(slog.DiscardHandler)))

	finished := 0
	for worker, err := range c.Wait() {
		switch {
		case err == nil:
			finished++
		case errors.Is(err, parts.ErrLost):
			t.Errorf("worker %d: %v", worker, err)
		case w.removed(worker):
		case worker >= founders && errors.Is(err, rondo.ErrClosed): // It came after the last commit.
		default:
			t.Errorf("worker %d: %v", worker, err)
		}
	}
	if finished == 0 {
		t.Error("no worker finished")
	}
	t.Logf("%d copies, a commit every %d steps: %q", w.copies, w.commitEvery, w.faults())
	return w.faults()
}
