package calls_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/rondotest"
	"github.com/rondo-go/rondo/tests/internal/check"
	"github.com/rondo-go/rondo/tests/internal/jobs"
	"github.com/rondo-go/rondo/tests/internal/reference"
)

// callWithout has all members but one make a call. That one goes, in each way
// that there is, once the others have done all that they can without it.
func callWithout(t *testing.T, workers int, absent rondo.ID, call func(context.Context, *rondo.Group) error, opts ...rondo.Option) {
	for _, how := range []string{"dies", "returns"} {
		t.Run(how, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				rondotest.Run(t, workers, func(ctx context.Context, g *rondo.Group) error {
					if g.ID() != absent {
						return call(ctx, g)
					}
					time.Sleep(300 * time.Millisecond) // In a bubble this ends only when all the others wait.
					if how == "dies" {
						rondotest.From(ctx).Kill(int(absent))
					}
					return nil
				}, append(opts, rondo.WithLogger(slog.New(slog.DiscardHandler)))...)
			})
		})
	}
}

func TestSuccessOfSendNeedsARecv(t *testing.T) {
	for _, length := range []int{0, 1, 1 << 20} {
		t.Run(fmt.Sprint(length, " elements"), func(t *testing.T) {
			callWithout(t, 2, 1, func(ctx context.Context, g *rondo.Group) error {
				var handles []*rondo.Handle
				for range 3 {
					handles = append(handles, rondo.StartSend(ctx, g, make([]int32, length), 1, 0))
				}
				var errs []error
				for _, h := range handles {
					errs = append(errs, check.Failed(check.Err(h.Wait()), rondo.ErrResized, "other end"))
				}
				return errors.Join(errs...)
			})
		})
	}
}

func TestSuccessOfSendStandsIfThePeerReturnsRightAfterRecv(t *testing.T) {
	for range 50 {
		jobs.Run(t, 2, func(ctx context.Context, g *rondo.Group) error {
			if g.Rank() == 0 {
				return check.Err(rondo.Send(ctx, g, []int{7}, 1, 0))
			}
			return check.Err(rondo.Recv(ctx, g, []int{0}, 0, 0))
		})
	}
}

func TestSuccessOfEachCollectiveNeedsWhomItSpeaksFor(t *testing.T) {
	const workers, root = 3, 0
	for _, collective := range reference.Collectives {
		for absent := range rondo.ID(workers) {
			c := reference.Case{Collective: collective, Type: "int64", Op: rondo.Sum, Length: 4, Root: root}
			t.Run(fmt.Sprintf("%s without %d", collective, absent), func(t *testing.T) {
				callWithout(t, workers, absent, func(ctx context.Context, g *rondo.Group) error {
					outcome, err := c.Check(ctx, g)
					if want := c.AfterDeath(absent == root); err == nil && !errors.Is(outcome.Err, want) {
						err = fmt.Errorf("got the error %q, want %q", fmt.Sprint(outcome.Err), fmt.Sprint(want))
					}
					if err == nil && slices.Contains(outcome.Contributors, absent) {
						err = fmt.Errorf("the contributors are %v", outcome.Contributors)
					}
					return err
				})
			})
		}
	}
}

// oneWay are the calls that some members can finish without word from the last of three.
var oneWay = map[string]func(context.Context, *rondo.Group, ...rondo.CallOption) (rondo.Result, error){
	"Broadcast": func(ctx context.Context, g *rondo.Group, opts ...rondo.CallOption) (rondo.Result, error) {
		return rondo.Broadcast(ctx, g, []int{1}, 0, opts...)
	},
	"Scan": func(ctx context.Context, g *rondo.Group, opts ...rondo.CallOption) (rondo.Result, error) {
		return rondo.Scan(ctx, g, []int{0}, []int{1}, rondo.Sum, opts...)
	},
	"ExclusiveScan": func(ctx context.Context, g *rondo.Group, opts ...rondo.CallOption) (rondo.Result, error) {
		return rondo.ExclusiveScan(ctx, g, []int{0}, []int{1}, rondo.Sum, opts...)
	},
	"ReduceShards": func(ctx context.Context, g *rondo.Group, opts ...rondo.CallOption) (rondo.Result, error) {
		return rondo.ReduceShards(ctx, g, []int{0}, 1, rondo.Sum, func(context.Context, int, []int) error { return nil }, opts...)
	},
}

func TestSuccessUnderRequireAllOrAMinimumNeedsEveryone(t *testing.T) {
	for name, call := range oneWay {
		t.Run(name+" requiring all", func(t *testing.T) {
			callWithout(t, 3, 2, func(ctx context.Context, g *rondo.Group) error {
				return check.Failed(check.Err(call(ctx, g, rondo.RequireAll())), rondo.ErrResized, "all 3 members")
			})
		})
		t.Run(name+" at the minimum", func(t *testing.T) {
			callWithout(t, 3, 2, func(ctx context.Context, g *rondo.Group) error {
				return check.Failed(check.Err(call(ctx, g)), rondo.ErrResized, "needs 3")
			}, rondo.WithMinReplicas(3))
		})
	}
}
