package rondotest_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/rondotest"
	"github.com/rondo-go/rondo/strategy"
)

type function = func(context.Context, *rondo.Group) error

func receiveFromNext(ctx context.Context, g *rondo.Group) error {
	_, err := rondo.Recv(ctx, g, []int{0}, (g.Rank()+1)%g.Size(), 7)
	return err
}

func sendToPrevious(ctx context.Context, g *rondo.Group) error {
	_, err := rondo.Send(ctx, g, []int{0}, (g.Rank()+g.Size()-1)%g.Size(), 7)
	return err
}

func oppositeOrders(ctx context.Context, g *rondo.Group) error {
	pair, _, err := rondo.Subgroup(ctx, g, []int{0, 2})
	if err != nil {
		return err
	}
	if g.Rank() == 2 {
		g = pair
	}
	_, err = rondo.Barrier(ctx, g, rondo.Named("first"))
	return err
}

func expectDeadlock(t *testing.T, failures []string, lines ...string) {
	t.Helper()
	if len(failures) != 1 || !strings.HasPrefix(failures[0], "rondotest: deadlock") {
		t.Fatalf("the test failed with %q", failures)
	}
	for _, line := range lines {
		if !strings.Contains(failures[0], line) {
			t.Errorf("%s\ndoes not say: %s", failures[0], line)
		}
	}
}

func TestADeadlockFailsTheTestWithWhoWaitsForWhom(t *testing.T) {
	for name, c := range map[string]struct {
		fn    function
		lines []string
	}{
		"a ring of receives": {receiveFromNext, []string{
			"replica 0 waits for replica 1 in Recv(1 × int64, from replica 1 with tag 7) of group world", "replica 2 waits for replica 0",
		}},
		"a ring of sends": {sendToPrevious, []string{"replica 0 waits for replica 2 in Send("}},
		"groups in opposite orders": {oppositeOrders, []string{
			`replica 1 waits for replica 2 in Barrier("first") of group world`, "replica 2 waits for replica 0 in", "of replicas [0 2]",
		}},
		"nobody sends": {func(ctx context.Context, g *rondo.Group) error {
			if g.Rank() == 0 {
				_, err := rondo.Barrier(context.Background(), g)
				return err
			}
			_, err := rondo.StartRecvAny(ctx, g, []int{0}, 1).Wait()
			return err
		}, []string{"replica 0 waits for replicas [1 2] in Barrier", "replica 1 waits for any of replicas [0 2] in RecvAny"}},
		"on other goroutines": {func(ctx context.Context, g *rondo.Group) (err error) {
			var receiver sync.WaitGroup
			receiver.Go(func() { err = receiveFromNext(ctx, g) })
			receiver.Wait()
			return err
		}, []string{"replica 1 waits for replica 2"}},
		"after a death": {func(ctx context.Context, g *rondo.Group) error {
			if g.ID() == 1 {
				rondotest.From(ctx).Kill(1)
			}
			if _, err := rondo.Barrier(ctx, g); err != nil {
				return err
			}
			return receiveFromNext(ctx, g)
		}, []string{"replica 0 waits for replica 2", "replica 2 waits for replica 0"}},
		"in a strategy": {strategy.PerWorker(func(ctx context.Context, s *strategy.Strategy) error {
			_, err := strategy.Run(ctx, s, func(ctx context.Context, r *strategy.Replica) (int, error) {
				return 0, receiveFromNext(ctx, r.Group())
			})
			return err
		}), []string{"replica 0 waits for replica 1"}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				start := time.Now()
				expectDeadlock(t, withT(func(t *fakeT) { rondotest.Run(t, 3, c.fn) }), c.lines...)
				if took := time.Since(start); took > time.Second {
					t.Errorf("it took %v", took)
				}
			})
		})
	}
}

func TestADeadlockOfAProgramThatJoinsIsFoundOnTheRealClock(t *testing.T) {
	expectDeadlock(t, withT(func(t *fakeT) {
		rondotest.StartProgram(t, 2, func(ctx context.Context, opts ...rondo.Option) error {
			w, err := rondo.Join(ctx, opts...)
			if err != nil {
				return err
			}
			defer w.Close()
			return receiveFromNext(ctx, w.Groups()[0])
		}, rondo.WithFailureTimeout(time.Minute)).Wait()
	}), "replica 0 waits for replica 1", "replica 1 waits for replica 0")
}

func TestAWaitThatWillEndIsNoDeadlock(t *testing.T) {
	const long = 20 * time.Second
	ignoring := func(err, expected error) error {
		if errors.Is(err, expected) || errors.Is(err, rondo.ErrResized) {
			return nil
		}
		return err
	}
	for name, fn := range map[string]function{
		"a member computes": func(ctx context.Context, g *rondo.Group) error {
			time.Sleep(long * time.Duration(g.Rank()))
			_, err := rondo.Barrier(ctx, g)
			return err
		},
		"another goroutine will send": func(ctx context.Context, g *rondo.Group) error {
			var sender sync.WaitGroup
			defer sender.Wait()
			sender.Go(func() {
				<-time.After(long)
				_ = sendToPrevious(ctx, g) // The receiver sees what goes wrong.
			})
			return receiveFromNext(ctx, g)
		},
		"the receive is in the background": func(ctx context.Context, g *rondo.Group) error {
			h := rondo.StartRecv(ctx, g, []int{0}, 1-g.Rank(), 7)
			time.Sleep(long)
			sendErr := sendToPrevious(ctx, g)
			_, err := h.Wait()
			return errors.Join(sendErr, err)
		},
		"a timer will cancel": func(ctx context.Context, g *rondo.Group) error {
			ctx, cancel := context.WithCancel(ctx)
			defer time.AfterFunc(long, cancel).Stop()
			return ignoring(receiveFromNext(ctx, g), context.Canceled)
		},
		"a deadline will pass": func(_ context.Context, g *rondo.Group) error {
			ctx, cancel := context.WithTimeout(context.Background(), long)
			defer cancel()
			return ignoring(receiveFromNext(ctx, g), context.DeadlineExceeded)
		},
		"the message is on a long link": func(ctx context.Context, g *rondo.Group) error {
			rondotest.From(ctx).DelayAll(long)
			if g.Rank() == 0 {
				return sendToPrevious(ctx, g)
			}
			_, err := rondo.RecvAny(ctx, g, []int{0}, 7)
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { rondotest.Run(t, 2, fn, rondo.WithFailureTimeout(100*long)) })
		})
	}
}

func TestATestThatIsNotWaitingMayEndADeadlockItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := rondotest.Start(t, 2, receiveFromNext)
		time.Sleep(time.Minute)
		c.Kill(0)
		if err := c.Err(1); !errors.Is(err, rondo.ErrResized) {
			t.Errorf("got %v", err)
		}
	})
}

func TestAGoroutineOfTheTestMayEndADeadlock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := rondotest.Start(t, 2, receiveFromNext)
		go func() {
			time.Sleep(time.Minute)
			c.Kill(0)
		}()
		if err := c.Err(1); !errors.Is(err, rondo.ErrResized) {
			t.Errorf("got %v", err)
		}
	})
}
