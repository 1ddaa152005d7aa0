package fleets_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/rondotest"
	"github.com/rondo-go/rondo/tests/internal/check"
	"github.com/rondo-go/rondo/tests/internal/jobs"
)

// hang waits, as a member that is stuck in its own code, and checks that it has been evicted meanwhile.
func hang(ctx context.Context, g *rondo.Group, phrases ...string) error {
	<-ctx.Done()
	return errors.Join(check.Failed(context.Cause(ctx), rondo.ErrEvicted, phrases...),
		check.Failed(check.Err(rondo.Barrier(context.WithoutCancel(ctx), g)), rondo.ErrEvicted))
}

// requireEvicted checks that one worker was evicted, and that all the others succeeded.
func (f *fleet) requireEvicted(workers []*worker, victim int, phrases ...string) {
	f.Helper()
	f.check(check.Failed(workers[victim].wait(), rondo.ErrEvicted, phrases...))
	f.succeed(workers[:victim]...)
	f.succeed(workers[victim+1:]...)
}

func TestADeadlineNamesTheMemberThatHangsAndOneMemberEvictsIt(t *testing.T) {
	inFleet(t, func(f *fleet) {
		f.requireEvicted(f.found(4, func(ctx context.Context, g *rondo.Group) error {
			if g.ID() == 2 {
				f.check(hang(ctx, g, "replica 3 called Evict"))
				return nil
			}
			brief, cancel := context.WithTimeout(ctx, time.Duration(1+g.ID())*time.Minute)
			defer cancel()
			_, err := rondo.Barrier(brief, g)
			about, ok := errors.AsType[*rondo.CallError](err)
			if !ok {
				return fmt.Errorf("the error %w is no CallError", err)
			}
			f.check(errors.Join(check.Failed(err, context.DeadlineExceeded, "replica 2 had not made the call"),
				check.Equal(about.Missing, []rondo.ID{2}), check.Equal(about.IDs, about.Missing), check.Equal(about.Ranks, []int{2})))
			if g.ID() == 3 {
				settle() // The others are in their next call by now.
				f.check(g.Evict(ctx, about.Missing...))
				f.check(g.Evict(ctx, about.Missing...))
			}
			return count(ctx, g, 3, 2)
		}), 2, "replica 3 called Evict")
	})
}

func TestADeadlineNamesNobodyWhoseCallIsOnlyQueued(t *testing.T) {
	inFleet(t, func(f *fleet) {
		f.succeed(f.found(3, func(ctx context.Context, g *rondo.Group) error {
			if g.ID() == 2 {
				time.Sleep(time.Minute)
			}
			var earlier []*rondo.Handle
			for range 20 {
				earlier = append(earlier, rondo.StartBarrier(ctx, g))
			}
			brief, cancel := context.WithTimeout(ctx, time.Duration(1+g.ID())*time.Second)
			defer cancel()
			_, err := rondo.Barrier(brief, g)
			err = check.Failed(err, context.DeadlineExceeded, "exceeded: replica 2 had not made the call when replica 0 gave up")
			for _, h := range earlier {
				err = errors.Join(err, check.Err(h.Wait()))
			}
			return err
		})...)
	})
}

func TestATransfersDeadlineNamesItsPeer(t *testing.T) {
	inFleet(t, func(f *fleet) {
		f.succeed(f.found(3, func(ctx context.Context, g *rondo.Group) error {
			if g.ID() == 0 {
				brief, cancel := context.WithTimeout(ctx, time.Second)
				defer cancel()
				f.check(check.Failed(check.Err(rondo.Recv(brief, g, []int{0}, 2, 0)), context.DeadlineExceeded, "replica 2 had not made"))
			}
			return count(ctx, g, 3)
		})...)
	})
}

func TestEvictingOneReplicaSparesItsSiblings(t *testing.T) {
	inFleet(t, func(f *fleet) {
		f.requireEvicted(f.found(2, func(ctx context.Context, g *rondo.Group) error {
			switch g.ID() {
			case 0:
				f.check(hang(ctx, g))
				return nil
			case 3:
				f.check(g.Evict(ctx, 0))
			}
			f.check(count(ctx, g, 3, 0))
			return nil
		}, rondo.WithReplicas(2)), 0)
	})
}

func TestOfTwoMembersThatEvictEachOtherOneStays(t *testing.T) {
	for range 20 {
		inFleet(t, func(f *fleet) {
			workers := f.found(2, func(ctx context.Context, g *rondo.Group) error {
				other := 1 - g.ID()
				settle()
				if err := g.Evict(ctx, other); err != nil {
					return err
				}
				return count(ctx, g, 1, other)
			})
			victim := 1
			if workers[0].wait() != nil {
				victim = 0
			}
			f.requireEvicted(workers, victim)
		})
	}
}

func TestAFrozenWorkerCanBeEvicted(t *testing.T) {
	inFleet(t, func(f *fleet) {
		out := make(chan struct{})
		c := rondotest.Start(f, 3, func(ctx context.Context, g *rondo.Group) error {
			switch g.ID() {
			case 0:
				<-out
				return hang(ctx, g)
			case 1:
				rondotest.From(ctx).Freeze(0)
				f.check(g.Evict(ctx, 0))
				rondotest.From(ctx).Thaw(0)
				close(out)
			}
			return count(ctx, g, 2, 0)
		})
		errs := c.Wait()
		f.check(errors.Join(errs[1], errs[2]))
	})
}

func TestEvictRefusesWhatIsNoMember(t *testing.T) {
	jobs.Run(t, 2, func(ctx context.Context, g *rondo.Group) error {
		alone, _, err := rondo.Split(ctx, g, g.Rank(), 0)
		ended, cancel := context.WithCancel(ctx)
		cancel()
		var none *rondo.Group
		return errors.Join(err, g.Evict(ctx), check.Failed(none.Evict(ctx, 0), rondo.ErrInvalid),
			check.Failed(g.Evict(ctx, 0, 2), rondo.ErrInvalid, "replica 2"), check.Failed(g.Evict(ctx, -1), rondo.ErrInvalid),
			check.Failed(alone.Evict(ctx, 1-g.ID()), rondo.ErrInvalid), check.Failed(g.Evict(ended, 0), context.Canceled), count(ctx, g, 2))
	})
}

const patience = 30 * time.Second

func TestAStragglerIsEvictedOnceAMajorityHasWaited(t *testing.T) {
	inFleet(t, func(f *fleet) {
		began := time.Now()
		f.requireEvicted(f.found(5, func(ctx context.Context, g *rondo.Group) error {
			if g.ID() == 0 {
				f.check(hang(ctx, g, "AllReduce", "3 of the group's 5", "RONDO_STRAGGLER_TIMEOUT"))
				return nil
			}
			// The third to arrive makes the majority. The fourth is in the call by the end of that one's wait.
			time.Sleep([]time.Duration{0, 0, 2 * patience, 4 * patience, 9 * patience / 2}[g.ID()])
			err := count(ctx, g, 4, 0)
			if waited := time.Since(began); waited < 5*patience || waited > 5*patience+2*time.Second {
				f.Errorf("the call returned after %v of the fake clock, want %v", waited, 5*patience)
			}
			return err
		}, rondo.WithStragglerTimeout(patience)), 0)
	})
}

func TestNobodyIsEvictedForACallThatIsOnlyLong(t *testing.T) {
	inFleet(t, func(f *fleet) {
		f.succeed(f.found(3, func(ctx context.Context, g *rondo.Group) error {
			slow := rondo.NewOp("slow", 1, func(dst, a, b []int) {
				time.Sleep(2 * patience)
				dst[0] = a[0] + b[0]
			})
			x := []int{1}
			result, err := rondo.AllReduce(ctx, g, x, x, slow)
			if err == nil && result.Epoch != 1 {
				err = fmt.Errorf("the call was redone in epoch %d", result.Epoch)
			}
			return errors.Join(err, check.Equal(x, []int{3}), count(ctx, g, 3))
		}, rondo.WithStragglerTimeout(patience))...)
	})
}

func TestWithoutAStragglerTimeoutASlowMemberIsWaitedFor(t *testing.T) {
	inFleet(t, func(f *fleet) {
		f.succeed(f.found(3, func(ctx context.Context, g *rondo.Group) error {
			if g.ID() == 1 {
				time.Sleep(2 * patience)
			}
			return count(ctx, g, 3)
		}, rondo.WithStragglerTimeout(0))...)
	})
}

// slowState takes longer to marshal than a straggler is waited for.
type slowState struct{}

func (slowState) MarshalBinary() ([]byte, error) {
	time.Sleep(2 * patience)
	return nil, nil
}

func (slowState) UnmarshalBinary([]byte) error { return nil }

func TestJoinersDoNotEvictTheMemberThatMarshalsTheirState(t *testing.T) {
	inFleet(t, func(f *fleet) {
		fn := func(ctx context.Context, g *rondo.Group) error {
			for g.Size() < 3 {
				settle()
				if _, err := rondo.Sync(ctx, g, slowState{}); err != nil {
					return err
				}
			}
			return count(ctx, g, 3)
		}
		timeout := rondo.WithStragglerTimeout(patience)
		f.succeed(f.found(1, fn, timeout)[0], f.start(fn, timeout), f.start(fn, timeout))
	})
}

func TestAMemberThatWaitsForAStragglerIsNotEvictedWithIt(t *testing.T) {
	for name, wait := range map[string]func(context.Context, *rondo.Group) (rondo.Result, error){
		"in a subgroup": func(ctx context.Context, pair *rondo.Group) (rondo.Result, error) { return rondo.Barrier(ctx, pair) },
		"for any sender": func(ctx context.Context, pair *rondo.Group) (rondo.Result, error) {
			return rondo.RecvAny(ctx, pair, []int{0}, 0)
		},
	} {
		t.Run(name, func(t *testing.T) {
			inFleet(t, func(f *fleet) {
				f.requireEvicted(f.found(6, func(ctx context.Context, g *rondo.Group) error {
					pair, _, err := rondo.Split(ctx, g, g.Rank()/2, 0)
					switch {
					case err != nil:
						return err
					case g.ID() == 5:
						return hang(ctx, g)
					case g.ID() == 4:
						_, _ = wait(ctx, pair) // Only its end matters.
						time.Sleep(patience / 3)
					}
					return count(ctx, g, 5, 5)
				}, rondo.WithStragglerTimeout(patience)), 5)
			})
		})
	}
}

func TestMembersThatASilentWorkerHoldsUpAreNoStragglers(t *testing.T) {
	const workers = 8
	for chunk := 1; chunk < 48; chunk += 3 {
		inFleet(t, func(f *fleet) {
			c := rondotest.Start(f, workers, func(ctx context.Context, g *rondo.Group) (err error) {
				for step := 0; step < 5 && err == nil; step++ {
					time.Sleep(100 * time.Millisecond)
					_, err = rondo.AllReduce(ctx, g, []int{0}, []int{1}, rondo.Sum)
				}
				return err
			}, rondo.WithStragglerTimeout(time.Second), rondo.WithLogger(slog.New(slog.DiscardHandler)))
			c.AtChunk(chunk, func() { c.Partition(workers - 1) })
			f.check(errors.Join(c.Wait()[:workers-1]...))
		})
	}
}

func TestAMemberThatHangsWithACallOpenIsEvictedAfterTwiceTheTimeout(t *testing.T) {
	inFleet(t, func(f *fleet) {
		f.requireEvicted(f.found(3, func(ctx context.Context, g *rondo.Group) error {
			if g.ID() == 0 {
				posted := rondo.StartRecv(context.WithoutCancel(ctx), g, []int{0}, 1, 0)
				return errors.Join(hang(ctx, g), check.Failed(check.Err(posted.Wait()), rondo.ErrEvicted))
			}
			began := time.Now()
			err := count(ctx, g, 2, 0)
			if waited := time.Since(began); waited < 2*patience || waited > 2*patience+2*time.Second {
				f.Errorf("the call returned after %v of the fake clock, want %v", waited, 2*patience)
			}
			return err
		}, rondo.WithStragglerTimeout(patience)), 0)
	})
}
