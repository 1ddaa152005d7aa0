package rondotest_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/rondotest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func idle(ctx context.Context, _ *rondo.Group) error {
	<-ctx.Done()
	return ctx.Err()
}

// stepper makes a call every second, and counts those that end on any replica.
func stepper(calls *atomic.Int64) func(context.Context, *rondo.Group) error {
	return func(ctx context.Context, g *rondo.Group) error {
		for {
			if _, err := rondo.Sync(ctx, g, nil); err != nil {
				return err
			}
			calls.Add(1)
			time.Sleep(time.Second)
		}
	}
}

func TestRunFailsTheTestForAnErrorButNotForAKill(t *testing.T) {
	failures := withT(func(t *fakeT) {
		rondotest.Run(t, 3, func(ctx context.Context, g *rondo.Group) error {
			if g.ID() == 0 {
				rondotest.From(ctx).Kill(0)
			}
			_, err := rondo.Barrier(ctx, g)
			if g.ID() == 2 {
				return errors.New("out of tea")
			}
			return err
		})
	})
	if !slices.Equal(failures, []string{"worker 2: out of tea"}) {
		t.Errorf("the test failed with %q", failures)
	}
}

func TestMisuseFailsTheTest(t *testing.T) {
	for want, misuse := range map[string]func(*fakeT){
		"at least one worker": func(t *fakeT) { rondotest.Start(t, 0, idle) },
		"WithReplicas(0)":     func(t *fakeT) { rondotest.Start(t, 2, idle, rondo.WithReplicas(0)) },
		"needs a function":    func(t *fakeT) { rondotest.Start(t, 2, nil) },
		"needs a program":     func(t *fakeT) { rondotest.StartProgram(t, 2, nil) },
		"cannot be negative":  func(t *fakeT) { rondotest.Start(t, 2, idle).DelayAll(-1) },
		"no worker 3":         func(t *fakeT) { rondotest.Start(t, 2, idle).Restart(3) },
		"no worker 2":         func(t *fakeT) { rondotest.Start(t, 2, idle).Kill(2) },
		"no worker -1":        func(t *fakeT) { rondotest.Start(t, 2, idle).Partition(-1) },
		"no replica 1":        func(t *fakeT) { rondotest.Start(t, 2, idle).CrashActor(rondotest.Reducer(0, 1)) },
		"a count from 1":      func(t *fakeT) { rondotest.Start(t, 2, idle).AtChunk(0, func() {}) },
	} {
		if failures := withT(misuse); len(failures) != 1 || !strings.Contains(failures[0], want) {
			t.Errorf("the test failed with %q, want %q", failures, want)
		}
	}
}

func TestTheEnvironmentIsIgnored(t *testing.T) {
	t.Setenv("RONDO_TRANSPORT", "pigeon")
	t.Setenv("RONDO_WORKERS", "9")
	rondotest.Run(t, 2, func(ctx context.Context, g *rondo.Group) error {
		res, err := rondo.Barrier(ctx, g)
		if len(res.Contributors) != 2 {
			t.Errorf("got %+v", res)
		}
		return err
	})
}

func TestAFaultHoldsUntilItIsUndone(t *testing.T) {
	for name, fault := range map[string]struct{ do, undo func(*rondotest.Cluster) }{
		"freeze":    {func(c *rondotest.Cluster) { c.Freeze(1); c.Freeze(1) }, func(c *rondotest.Cluster) { c.Thaw(1); c.Thaw(1) }},
		"partition": {func(c *rondotest.Cluster) { c.Partition(1) }, (*rondotest.Cluster).Heal},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var calls atomic.Int64
				c := rondotest.Start(t, 2, stepper(&calls))
				time.Sleep(time.Second / 2)
				fault.do(c)
				time.Sleep(3 * time.Second)
				during := calls.Load()
				fault.undo(c)
				time.Sleep(time.Second / 2)
				if during != 2 || calls.Load() != 4 {
					t.Errorf("%d calls ended before it was undone and %d in all, want 2 and 4", during, calls.Load())
				}
			})
		})
	}
}

func TestATriggerFiresOnceAndReplacesTheLast(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls, chunks, changes atomic.Int64
		c := rondotest.Start(t, 2, stepper(&calls))
		time.Sleep(time.Second / 2)
		c.AtChunk(1, func() { t.Error("a replaced fault came up") })
		c.AtChunk(3, func() { chunks.Add(1) })
		c.AtViewChange(1, func() { changes.Add(1) })
		expect := func(wantChunks, wantChanges int64) {
			t.Helper()
			if time.Sleep(time.Second); chunks.Load() != wantChunks || changes.Load() != wantChanges {
				t.Errorf("they fired %d and %d times, want %d and %d", chunks.Load(), changes.Load(), wantChunks, wantChanges)
			}
		}
		expect(0, 0) // A call of two has two chunks.
		expect(1, 0)
		c.Add()
		expect(1, 1)
	})
}

// The bubble fails the test if a goroutine is left.
func TestTheEndOfATestEndsWorkersInAnyState(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := rondotest.Start(t, 4, idle)
		c.Freeze(0)
		c.Partition(1)
		c.Kill(2)
		c.Freeze(2)
		if joiner := c.Add(); joiner != 4 || !errors.Is(c.Err(2), rondotest.ErrKilled) {
			t.Errorf("the joiner is worker %d, and worker 2 ended with %v", joiner, c.Err(2))
		}
	})
}

func TestAJoinerTakesOptionsOfItsOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := rondotest.Start(t, 1, func(ctx context.Context, g *rondo.Group) error {
			_, err := rondo.Sync(ctx, g, nil)
			if g.Size() != 3 {
				t.Errorf("the members are %v", g.Members())
			}
			return err
		}, rondo.WithMinReplicas(2))
		c.Add(rondo.WithReplicas(2))
		if err := errors.Join(c.Wait()...); err != nil {
			t.Error(err)
		}
	})
}
