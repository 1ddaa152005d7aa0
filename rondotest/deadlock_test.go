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
	"github.com/rondo-go/rondo/internal/race"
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

// firstDeadlock is a test's log, which notes the first report of a deadlock.
type firstDeadlock struct {
	start time.Time
	after time.Duration
	text  string
}

func (l *firstDeadlock) Write(p []byte) (int, error) {
	if l.text == "" && strings.HasPrefix(string(p), "rondotest: deadlock") {
		l.after = time.Since(l.start)
		l.text = string(p)
	}
	return len(p), nil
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
				log := &firstDeadlock{start: time.Now()}
				expectDeadlock(t, withT(func(t *fakeT) {
					t.output = log
					rondotest.Start(t, 3, c.fn).WithGrace(5 * time.Second).Wait()
				}), c.lines...)
				if log.after == 0 || log.after > time.Second || !strings.Contains(log.text, c.lines[0]) {
					t.Errorf("after %v it logged %q", log.after, log.text)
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

func TestADeadlockInABubbleFailsRunAfterAnHour(t *testing.T) {
	if race.Enabled {
		t.Skip("the hour takes too long under the race detector")
	}
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		expectDeadlock(t, withT(func(t *fakeT) { rondotest.Run(t, 2, receiveFromNext) }))
		if took := time.Since(start); took <= time.Hour || took > time.Hour+2*time.Minute {
			t.Errorf("it took %v", took)
		}
	})
}

func TestADeadlockOfAProgramFailsTheTestAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		expectDeadlock(t, withT(func(t *fakeT) {
			rondotest.StartProgram(t, 2, func(ctx context.Context, opts ...rondo.Option) error {
				return rondo.Run(ctx, func(_ context.Context, g *rondo.Group) error { return receiveFromNext(ctx, g) }, opts...)
			}).Wait()
		}))
		if took := time.Since(start); took > time.Second {
			t.Errorf("it took %v", took)
		}
	})
}

// Each of these passed before deadlocks were detected, and must go on doing so.
func TestWhatCannotBeSeenMayEndADeadlock(t *testing.T) {
	patient := rondo.WithFailureTimeout(10 * time.Minute)
	expectFreed := func(t *testing.T, c *rondotest.Cluster) {
		if err := c.Err(1); !errors.Is(err, rondo.ErrResized) {
			t.Errorf("got %v", err)
		}
	}
	timerOfTheTest := func(t *testing.T, delay time.Duration) {
		c := rondotest.Start(t, 2, receiveFromNext, patient)
		time.AfterFunc(delay, func() { c.Kill(0) })
		expectFreed(t, c)
	}
	t.Run("a timer on the real clock", func(t *testing.T) { timerOfTheTest(t, 1500*time.Millisecond) })
	for name, test := range map[string]func(*testing.T){
		"a timer of the test": func(t *testing.T) { timerOfTheTest(t, 2*time.Minute) },
		"a goroutine older than the cluster": func(t *testing.T) {
			started := make(chan *rondotest.Cluster, 1)
			go func() {
				time.Sleep(time.Minute)
				(<-started).Kill(0)
			}()
			c := rondotest.Start(t, 2, receiveFromNext, patient)
			started <- c
			expectFreed(t, c)
		},
		"a timer of a replica that has not asked for the cluster": func(t *testing.T) {
			rondotest.Run(t, 2, func(ctx context.Context, g *rondo.Group) error {
				time.AfterFunc(time.Minute, func() { rondotest.From(ctx).Kill(0) })
				if err := receiveFromNext(ctx, g); !errors.Is(err, rondo.ErrResized) {
					return err
				}
				return nil
			}, patient)
		},
		"timers that end the same wait again and again": func(t *testing.T) {
			c := rondotest.Start(t, 2, func(ctx context.Context, g *rondo.Group) error {
				for range 3 {
					var sender sync.WaitGroup
					sender.Add(1)
					time.AfterFunc(7*time.Second, func() {
						defer sender.Done()
						_ = sendToPrevious(ctx, g) // The receiver sees what goes wrong.
					})
					if err := receiveFromNext(ctx, g); err != nil {
						return err
					}
					sender.Wait()
				}
				return nil
			})
			if err := errors.Join(c.WithGrace(10 * time.Second).Wait()...); err != nil {
				t.Error(err)
			}
		},
	} {
		t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
	}
}
