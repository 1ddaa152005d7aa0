package fleets_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/tests/internal/check"
	"github.com/rondo-go/rondo/tests/internal/jobs"
)

// exchangeHalos swaps a step's number with both neighbours on a line.
func exchangeHalos(ctx context.Context, g *rondo.Group, step int) (err error) {
	var handles []*rondo.Handle
	var halos [][]int
	for _, peer := range []int{g.Rank() - 1, g.Rank() + 1} {
		if peer >= 0 && peer < g.Size() {
			halo := []int{step}
			halos = append(halos, halo)
			handles = append(handles, rondo.StartSend(ctx, g, []int{step}, peer, 0), rondo.StartRecv(ctx, g, halo, peer, 0))
		}
	}
	for _, h := range handles {
		if _, failure := h.Wait(); failure != nil && err == nil {
			err = errors.Join(failure, g.Interrupt(failure))
		}
	}
	for _, halo := range halos {
		if halo[0] != step {
			return fmt.Errorf("step %d got the halo of step %d", step, halo[0])
		}
	}
	return err
}

// haloLine follows the advice of docs/failures.md. Only rank 1 can see rank 0 die.
var haloLine = jobs.NewScenario("halo line", 4, func(ctx context.Context, g *rondo.Group) error {
	const steps = 20
	for range 2 {
		var err error
		for step := 0; step < steps && err == nil; step++ {
			if g.ID() == 0 && step == 7 {
				return jobs.ErrDoomed
			}
			err = exchangeHalos(ctx, g, step)
		}
		if err == nil {
			_, err = rondo.Barrier(ctx, g)
		}
		if err == nil {
			return check.Equal(g.Members(), []rondo.ID{1, 2, 3})
		}
		if !errors.Is(err, rondo.ErrResized) && !errors.Is(err, rondo.ErrInterrupted) {
			return err
		}
		if _, err := rondo.Resume(ctx, g); err != nil {
			return err
		}
	}
	return errors.New("one death took more than one recovery")
})

func TestAHaloExchangeOnALineRecoversFromTheDeathOfItsEnd(t *testing.T) { haloLine.Run(t) }

func interrupted(_ rondo.Result, err error) error { return check.Failed(err, rondo.ErrInterrupted) }

func TestAnInterruptionFailsEveryKindOfOpenCallAndTheGroupStartsAfresh(t *testing.T) {
	inFleet(t, func(f *fleet) {
		f.succeed(f.found(4, func(ctx context.Context, g *rondo.Group) error {
			other, _, err := rondo.Split(ctx, g, 0, 0)
			if err != nil {
				return err
			}
			for range 3 {
				var unaffected *rondo.Handle
				if g.ID() != 0 {
					unaffected = rondo.StartBarrier(ctx, other)
				}
				f.check(suffer(ctx, g))
				if g.ID() == 0 {
					unaffected = rondo.StartBarrier(ctx, other)
				}
				f.check(errors.Join(interrupted(rondo.Barrier(ctx, g)), interrupted(rondo.Send(ctx, g, []int{0}, (g.Rank()+1)%4, 9)),
					check.Err(unaffected.Wait()), check.Err(rondo.Resume(ctx, g)), exchangeHalos(ctx, g, 5), count(ctx, g, 4)))
			}
			return nil
		})...)
	})
}

// suffer has each member in a different place when the first interrupts.
func suffer(ctx context.Context, g *rondo.Group) (err error) {
	switch g.ID() {
	case 0:
		settle()
		return g.Interrupt(errors.New("the solver diverged"))
	case 1:
		var handles []*rondo.Handle
		var buffers [][]int
		for i := range 20 { // More than run at a time.
			buffers = append(buffers, []int{i})
			handles = append(handles, rondo.StartAllReduce(ctx, g, buffers[i], buffers[i], rondo.Sum))
		}
		for i, h := range handles {
			err = errors.Join(err, interrupted(h.Wait()), check.Equal(buffers[i], []int{i}))
		}
		return err
	case 2:
		sending := rondo.StartSend(ctx, g, []int{-1}, 3, 0)
		_, err := rondo.RecvAny(ctx, g, []int{0}, 1)
		about, _ := errors.AsType[*rondo.CallError](err)
		return errors.Join(check.Failed(err, rondo.ErrInterrupted, "replica 0", "Resume", "the solver diverged"),
			check.Equal(about.IDs, []rondo.ID{0}), interrupted(sending.Wait()))
	}
	settle() // It computes throughout.
	settle()
	return nil
}

func TestMembersThatInterruptTogetherResumeOnce(t *testing.T) {
	inFleet(t, func(f *fleet) {
		f.succeed(f.found(3, func(ctx context.Context, g *rondo.Group) error {
			for range 20 {
				if err := errors.Join(g.Interrupt(nil), check.Err(rondo.Resume(ctx, g)), count(ctx, g, 6)); err != nil {
					return err
				}
			}
			return nil
		}, rondo.WithReplicas(2))...)
	})
}

func TestAnInterruptionOutlivesTheMemberThatAskedAndLeft(t *testing.T) {
	inFleet(t, func(f *fleet) {
		f.succeed(f.found(3, func(ctx context.Context, g *rondo.Group) error {
			if g.ID() == 0 {
				return g.Interrupt(nil)
			}
			_, err := rondo.Recv(ctx, g, []int{0}, 3-g.Rank(), 0)
			return errors.Join(check.Failed(err, rondo.ErrInterrupted), check.Err(rondo.Resume(ctx, g)), count(ctx, g, 2))
		})...)
	})
}

func TestANilGroupCannotBeInterruptedOrResumed(t *testing.T) {
	var g *rondo.Group
	if err := errors.Join(check.Failed(g.Interrupt(nil), rondo.ErrInvalid), check.Failed(check.Err(rondo.Resume(t.Context(), g)), rondo.ErrInvalid)); err != nil {
		t.Error(err)
	}
}

func TestACallThatHasFailedElsewhereKeepsItsErrorAfterAnInterruption(t *testing.T) {
	inFleet(t, func(f *fleet) {
		f.requireEvicted(f.found(3, func(ctx context.Context, g *rondo.Group) error {
			switch g.ID() {
			case 1:
				time.Sleep(time.Minute) // The first has interrupted the group by then.
			case 2:
				return g.Evict(ctx, 2)
			}
			ended, cancel := context.WithCancel(ctx)
			defer cancel()
			if g.ID() == 0 {
				cancel()
			}
			result, err := rondo.Barrier(ctx, g, rondo.RequireAll())
			f.check(errors.Join(check.Failed(err, rondo.ErrResized), check.Equal(result.Lost, []rondo.ID{2}), check.Equal(g.Members(), []rondo.ID{0, 1})))
			transfer := map[rondo.ID]func(context.Context, *rondo.Group, []int, int, int, ...rondo.CallOption) (rondo.Result, error){
				0: rondo.Send[int], 1: rondo.Recv[int],
			}[g.ID()]
			f.check(check.Failed(check.Err(transfer(ended, g, []int{0}, 1-g.Rank(), 0)), context.Canceled))
			f.check(check.Failed(check.Err(rondo.Barrier(ended, g)), context.Canceled))
			f.check(errors.Join(g.Interrupt(nil), interrupted(rondo.Barrier(ctx, g)), check.Err(rondo.Resume(ctx, g))))
			return errors.Join(exchangeHalos(ctx, g, 5), count(ctx, g, 2))
		}), 2)
	})
}

func TestResumeDoesNotTakeTheErrorOfACallThatItsMemberSkipped(t *testing.T) {
	inFleet(t, func(f *fleet) {
		f.requireEvicted(f.found(3, func(ctx context.Context, g *rondo.Group) error {
			switch g.ID() {
			case 0:
				f.check(check.Failed(check.Err(rondo.Barrier(ctx, g, rondo.RequireAll())), rondo.ErrResized))
				f.check(interrupted(rondo.Barrier(ctx, g)))
			case 1:
				settle()
				f.check(g.Interrupt(nil))
			case 2:
				return g.Evict(ctx, 2)
			}
			result, err := rondo.Resume(ctx, g)
			if g.ID() == 1 {
				f.check(check.Equal(result.Lost, []rondo.ID{2}))
			}
			return errors.Join(err, count(ctx, g, 2))
		}), 2)
	})
}
