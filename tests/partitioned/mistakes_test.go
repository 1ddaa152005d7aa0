package partitioned_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/parts"
	"github.com/rondo-go/rondo/rondotest"
	"github.com/rondo-go/rondo/tests/internal/jobs"
)

var errBoom = errors.New("boom")

// inStep has part 5 do something else in step 4.
func inStep(do func(*cell) error) func(*program) {
	return func(p *program) {
		step := p.Step
		p.Step = func(ctx context.Context, c *cell) (float64, error) {
			if c.Step == 4 && c.Index == 5 {
				return 0, do(c)
			}
			return step(ctx, c)
		}
	}
}

func sendTo(part int) func(*program) {
	return inStep(func(c *cell) error {
		c.Send(part, particle{})
		return nil
	})
}

// Only replica 1 makes each mistake.
func TestOneMembersMistakeIsOneErrorOnAll(t *testing.T) {
	for _, mistake := range []struct {
		make   func(*program)
		want   error
		phrase string
	}{
		{inStep(func(*cell) error { return errBoom }), nil, "on replica 1: step 4 of part 5: boom"},
		{inStep(func(*cell) error { return rondo.ErrResized }), nil, "step 4 of part 5: rondo: group resized"},
		{inStep(func(*cell) error { panic("ouch") }), nil, "step 4 of part 5: panic: ouch"},
		{sendTo(13), rondo.ErrInvalid, "sent to part 13, but parts run from 0 to 12"},
		{sendTo(-1), rondo.ErrInvalid, "sent to part -1"},
		{func(p *program) { p.Init = func(context.Context, *cell) (float64, error) { return 0, errBoom } }, nil, "step 0 of part 5: boom"},
		{func(p *program) { p.Combine = func(float64, float64) float64 { panic("ouch") } }, nil, "Combine at step 0: panic: ouch"},
		{func(p *program) { p.Done = func(int, float64) bool { panic("ouch") } }, nil, "Done after step 1: panic: ouch"},
		{func(p *program) { p.Done = func(step int, _ float64) bool { return step == 2 } }, rondo.ErrMismatch, "Done may depend"},
		{func(p *program) { p.Done = func(step int, _ float64) bool { return step == 3 } }, rondo.ErrMismatch, "Done may depend"},
		{func(p *program) {
			p.Visit = func(part int, _ []float64) error { return map[int]error{12: errBoom}[part] }
		}, nil, "Visit of part 12: boom"},
		{func(p *program) { p.Parts = 12 }, rondo.ErrMismatch, "Parts is 12 against 13"},
		{func(p *program) { p.Copies = 3 }, rondo.ErrMismatch, "Copies is 3 against 2"},
		{func(p *program) { p.Visit = nil }, rondo.ErrMismatch, "Visit is unset against set"},
		{func(p *program) { p.Parts = 0 }, rondo.ErrInvalid, "set Parts"},
		{func(p *program) { p.Parts = 1 << 30 }, rondo.ErrInvalid, "set Parts"},
		{func(p *program) { p.Step = nil }, rondo.ErrInvalid, "set Init, Step and Done"},
		{func(p *program) { p.CommitEvery = -1 }, rondo.ErrInvalid, "negative"},
		{func(p *program) { p.SaveEvery = 1 }, rondo.ErrInvalid, "set File"},
		{func(p *program) { p.Name = "\xff" }, rondo.ErrInvalid, "UTF-8"},
	} {
		bubble(t, mistake.phrase, func(t *testing.T) {
			small.failsAlike(t, 3, func(m member) {
				if m.g.ID() == 1 {
					mistake.make(m.p)
				}
			}, mistake.want, mistake.phrase)
		})
	}
}

func TestAnErrorReachesAllThoughAnotherMemberDies(t *testing.T) {
	bubble(t, "", func(t *testing.T) {
		small.failsAlike(t, 4, func(m member) {
			inStep(func(*cell) error {
				m.Kill(0)
				return errBoom
			})(m.p)
		}, nil, "boom")
	})
}

func TestTheMemberAtFaultCanUnwrapItsError(t *testing.T) {
	jobs.Run(t, 1, func(ctx context.Context, g *rondo.Group) error {
		if err := small.solve(ctx, g, func(m member) { inStep(func(*cell) error { return errBoom })(m.p) }); !errors.Is(err, errBoom) {
			t.Errorf("got %v", err)
		}
		return nil
	})
}

func TestAnEndedContextEndsTheRunOnAll(t *testing.T) {
	bubble(t, "", func(t *testing.T) {
		var cancelled atomic.Int32
		var struck first
		rondotest.Run(t, 3, func(ctx context.Context, g *rondo.Group) error {
			own, cancel := context.WithCancel(ctx)
			defer cancel()
			if errors.Is(small.solve(own, g, func(m member) { m.once(&struck, 4, cancel) }), context.Canceled) {
				cancelled.Add(1)
			}
			return small.solve(ctx, g, nil)
		}, quiet)
		if cancelled.Load() != 3 {
			t.Errorf("%d of 3 members were cancelled", cancelled.Load())
		}
	})
}

func TestTypesWithPointersAndNilArgumentsAreRefused(t *testing.T) {
	type labelled struct {
		X     float64
		Names [2]string
	}
	jobs.Run(t, 1, func(ctx context.Context, g *rondo.Group) error {
		_, pointers := parts.Run(ctx, g, parts.Program[int, labelled, int]{Parts: 1})
		_, noGroup := parts.Run(ctx, nil, small.program())
		_, zeroGroup := parts.Run(ctx, new(rondo.Group), small.program())
		_, noContext := parts.Run(nil, g, small.program()) //nolint:staticcheck // That is the mistake.
		for err, phrase := range map[error]string{pointers: "string refers to other memory", noGroup: "nil", zeroGroup: "nil", noContext: "nil"} {
			if !errors.Is(err, rondo.ErrInvalid) || !strings.Contains(err.Error(), phrase) {
				t.Errorf("got %v, want ErrInvalid and %q", err, phrase)
			}
		}
		return nil
	})
}
