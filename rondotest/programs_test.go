package rondotest_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/rondotest"
)

// roll is what the members of a job have seen of it.
type roll struct {
	mu      sync.Mutex
	members []rondo.ID
	lost    map[rondo.ID]bool
}

// serve is a program that joins by itself, and calls Sync every second until its context ends.
func (r *roll) serve(ctx context.Context, opts ...rondo.Option) error {
	w, err := rondo.Join(ctx, opts...)
	if err != nil {
		return err
	}
	defer w.Close()
	for g := w.Groups()[0]; ; time.Sleep(time.Second) {
		result, err := rondo.Sync(ctx, g, nil)
		if err != nil {
			return err
		}
		r.note(result)
	}
}

func (r *roll) note(result rondo.Result) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.members = result.Contributors
	for _, id := range result.Lost {
		r.lost[id] = true
	}
}

func (r *roll) expect(t *testing.T, losses int, members ...rondo.ID) {
	t.Helper()
	time.Sleep(3 * time.Second)
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Equal(r.members, members) || len(r.lost) != losses {
		t.Fatalf("the members are %v and %v were lost, want %v and %d losses", r.members, r.lost, members, losses)
	}
}

func withRoll(t *testing.T, test func(*testing.T, *roll)) {
	synctest.Test(t, func(t *testing.T) { test(t, &roll{lost: map[rondo.ID]bool{}}) })
}

func TestAProgramThatJoinsIsKilledTerminatedAndRestarted(t *testing.T) {
	withRoll(t, func(t *testing.T, r *roll) {
		c := rondotest.StartProgram(t, 3, r.serve, rondo.WithLeaveOnCancel())
		r.expect(t, 0, 0, 1, 2)
		c.Terminate(1)
		r.expect(t, 0, 0, 2)
		c.Kill(2)
		r.expect(t, 1, 0)
		if !errors.Is(c.Err(1), context.Canceled) || !errors.Is(c.Err(2), rondotest.ErrKilled) {
			t.Errorf("they ended with %v and %v", c.Err(1), c.Err(2))
		}
		c.Restart(1)
		r.expect(t, 1, 0, 3)
		if again := c.Restart(0); !slices.Equal(again, []int{4}) { // It is still running, so it is killed first.
			t.Errorf("founder 0 came back as worker %v", again)
		}
		r.expect(t, 2, 3, 4)
	})
}

func TestFoundersThatAreAllRestartedFoundANewJob(t *testing.T) {
	withRoll(t, func(t *testing.T, r *roll) {
		c := rondotest.StartProgram(t, 3, r.serve)
		c.Kill(0)
		r.expect(t, 1, 1, 2)
		c.Restart(0, 1, 2)
		r.expect(t, 1, 0, 1, 2)
	})
}

func TestTerminationWithoutLeaveOnCancelFailsTheOthers(t *testing.T) {
	withRoll(t, func(t *testing.T, r *roll) {
		c := rondotest.StartProgram(t, 2, r.serve)
		c.Terminate(0)
		if err := c.Err(1); !errors.Is(err, context.Canceled) || !strings.Contains(err.Error(), "WithLeaveOnCancel") {
			t.Errorf("got %v", err)
		}
	})
}

func TestPeersFormAJobAndTakeInMore(t *testing.T) {
	withRoll(t, func(t *testing.T, r *roll) {
		c := rondotest.StartPeers(t, 3, r.serve)
		r.expect(t, 0, 0, 1, 2)
		c.Add()
		r.expect(t, 0, 0, 1, 2, 3)
		c.Restart(3)
		r.expect(t, 1, 0, 1, 2, 4)
	})
}

func TestAProgramThatDoesNotCloseItsWorkerDies(t *testing.T) {
	withRoll(t, func(t *testing.T, r *roll) {
		c := rondotest.StartProgram(t, 2, func(ctx context.Context, opts ...rondo.Option) error {
			w, err := rondo.Join(ctx, opts...)
			if err != nil || w.Groups()[0].ID() == 1 {
				return err
			}
			result, err := rondo.Barrier(ctx, w.Groups()[0])
			r.note(result)
			return errors.Join(err, w.Close())
		})
		if err := errors.Join(c.Wait()...); err != nil {
			t.Error(err)
		}
		r.expect(t, 1, 0)
	})
}

func TestAnEvictedProgramJoinsAgainButAKilledOneCannot(t *testing.T) {
	withRoll(t, func(t *testing.T, r *roll) {
		c := rondotest.StartProgram(t, 3, func(ctx context.Context, opts ...rondo.Option) error {
			for ctx.Err() == nil {
				_ = r.serve(ctx, opts...) // Whatever ended it, it tries again.
				time.Sleep(time.Millisecond)
			}
			return nil
		})
		c.Freeze(2)
		time.Sleep(10 * time.Second)
		c.Thaw(2)
		time.Sleep(10 * time.Second)
		r.expect(t, 1, 0, 1, 3)
		c.Kill(2)
		r.expect(t, 2, 0, 1)
	})
}

func TestDelayedMessagesArriveLateAndOverlap(t *testing.T) {
	const delay = 40 * time.Millisecond
	synctest.Test(t, func(t *testing.T) {
		rondotest.Run(t, 2, func(ctx context.Context, g *rondo.Group) error {
			c, x := rondotest.From(ctx), make([]int32, 1024)
			for i, stage := range []struct {
				set  func()
				want [2]time.Duration
			}{
				{func() { c.DelayAll(delay) }, [2]time.Duration{delay, delay}},
				{func() { c.Delay(1, 0, 0) }, [2]time.Duration{0, delay}},
				{func() { c.DelayAll(0) }, [2]time.Duration{0, 0}},
			} {
				start := time.Now().Truncate(time.Second).Add(time.Second)
				time.Sleep(time.Until(start) - time.Millisecond)
				stage.set()
				time.Sleep(time.Millisecond)
				var handles []*rondo.Handle
				for part := range slices.Chunk(x, 128) {
					handles = append(handles, rondo.StartAllReduce(ctx, g, part, part, rondo.Sum))
				}
				for _, h := range handles {
					if _, err := h.Wait(); err != nil {
						return err
					}
				}
				if took := time.Since(start); took != stage.want[g.Rank()] {
					return fmt.Errorf("in stage %d, 8 calls at once took %v", i, took)
				}
			}
			return nil
		})
	})
}

// The bubble fails the test if a goroutine still waits to deliver.
func TestALinkThatIsTooLongCostsAWorkerAndLeavesNothingBehind(t *testing.T) {
	withRoll(t, func(t *testing.T, r *roll) {
		c := rondotest.StartProgram(t, 3, r.serve)
		c.Delay(2, 0, time.Hour)
		c.Delay(2, 1, time.Hour)
		time.Sleep(10 * time.Second)
		r.expect(t, 1, 0, 1)
	})
}
