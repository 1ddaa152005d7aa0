package fleets_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/tests/internal/check"
)

func admitted(g *rondo.Group) bool {
	select {
	case <-g.Admitted():
		return true
	default:
		return false
	}
}

// retiring is a member that wants to go from the start, and calls Sync only once a minute.
func retiring(ctx context.Context, g *rondo.Group) error {
	if !admitted(g) {
		return errors.New("a founder is not admitted")
	}
	handedOver := make(chan error, 1)
	go func() { handedOver <- g.HandOver(context.WithoutCancel(ctx)) }()
	for state := step(42); ; {
		time.Sleep(time.Minute)
		if _, err := rondo.Sync(ctx, g, &state); err != nil {
			return errors.Join(check.Failed(err, rondo.ErrClosed, "handed over"), <-handedOver)
		}
	}
}

// succeeding is a joiner that stays until only so many members are left.
func succeeding(left int) program {
	return func(ctx context.Context, g *rondo.Group) error {
		if admitted(g) {
			return errors.New("a joiner is admitted before Sync")
		}
		for state := step(0); ; {
			result, err := rondo.Sync(ctx, g, &state)
			switch {
			case err != nil:
				return err
			case state != 42 || !admitted(g) || len(result.Lost) > 0:
				return fmt.Errorf("the state is %d, admitted is %t, and %v were lost", state, admitted(g), result.Lost)
			case g.Size() == left && g.Members()[0] >= 3:
				return nil
			}
		}
	}
}

func TestMembersThatAllHandOverWaitForASuccessor(t *testing.T) {
	inFleet(t, func(f *fleet) {
		members := f.found(3, retiring)
		time.Sleep(150 * time.Second)
		f.succeed(append(members, f.start(succeeding(1)))...)
	})
}

func TestHandingOverKeepsTheMinimum(t *testing.T) {
	inFleet(t, func(f *fleet) {
		least := rondo.WithMinReplicas(2)
		members := f.found(3, retiring, least)
		settle()
		first := f.start(succeeding(2), least)
		time.Sleep(190 * time.Second)
		for _, m := range members {
			select {
			case <-m.done:
				f.Errorf("a member has left one successor alone: %v", m.err)
			default:
			}
		}
		f.succeed(append(members, first, f.start(succeeding(2), least))...)
	})
}

func TestAMemberThatGivesUpHandingOverStays(t *testing.T) {
	inFleet(t, func(f *fleet) {
		f.succeed(f.found(2, func(ctx context.Context, g *rondo.Group) error {
			if g.ID() == 0 {
				brief, cancel := context.WithTimeout(ctx, time.Second)
				defer cancel()
				f.check(check.Failed(g.HandOver(brief), context.DeadlineExceeded, "nobody has taken over", "Sync"))
			}
			return errors.Join(check.Err(rondo.Sync(ctx, g, nil)), count(ctx, g, 2))
		})...)
	})
}

func TestAJoinerThatWaitsHasNothingToHandOver(t *testing.T) {
	inFleet(t, func(f *fleet) {
		gone := make(chan struct{})
		founder := f.found(1, func(context.Context, *rondo.Group) error {
			<-gone
			return nil
		})
		f.succeed(f.start(func(ctx context.Context, g *rondo.Group) error {
			return errors.Join(g.HandOver(ctx), check.Failed(check.Err(rondo.Sync(ctx, g, nil)), rondo.ErrClosed))
		}))
		close(gone)
		f.succeed(founder...)
	})
}

func TestANilGroupCannotHandOver(t *testing.T) {
	var g *rondo.Group
	if err := check.Failed(g.HandOver(t.Context()), rondo.ErrInvalid); err != nil || admitted(g) {
		t.Error(err, admitted(g))
	}
}

func TestAMemberThatGivesUpHandingOverDuringASyncStays(t *testing.T) {
	inFleet(t, func(f *fleet) {
		f.succeed(f.found(2, func(ctx context.Context, g *rondo.Group) error {
			if g.ID() == 0 {
				brief, cancel := context.WithTimeout(ctx, time.Minute)
				defer cancel()
				go func() { f.check(check.Failed(g.HandOver(brief), context.DeadlineExceeded)) }()
				settle()
			} else {
				time.Sleep(2 * time.Minute)
			}
			return errors.Join(check.Err(rondo.Sync(ctx, g, nil)), count(ctx, g, 2))
		})...)
	})
}
