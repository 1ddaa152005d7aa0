package chaos_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/function"
	"github.com/rondo-go/rondo/internal/harness"
	"github.com/rondo-go/rondo/internal/mesh"
	pb "github.com/rondo-go/rondo/messages"
	"github.com/rondo-go/rondo/rondotest"
)

func TestChaosASlowReplicaIsWaitedForAndNamed(t *testing.T) {
	bubble(t, "", func(t *testing.T) {
		log := newJobLog(t)
		rondotest.Run(t, 3, func(ctx context.Context, g *rondo.Group) error {
			if g.Rank() == 1 {
				time.Sleep(time.Minute)
			}
			_, err := rondo.Barrier(ctx, g, rondo.Named("checkpoint"), rondo.RequireAll())
			return err
		}, log.option())
		for _, waited := range []string{"10s", "20s", "40s"} {
			log.wants(t, 2, "WARN", "call=0", "Barrier", "checkpoint", "group=world", "ranks=[1]", "waited="+waited)
		}
		log.wants(t, 6)
	})
}

func TestChaosInALargeGroupOnlyTheRankBeforeASlowOneWarns(t *testing.T) {
	bubble(t, "", func(t *testing.T) {
		log := newJobLog(t)
		rondotest.Run(t, 10, func(ctx context.Context, g *rondo.Group) error {
			if g.Rank() == 0 || g.Rank() == 4 {
				time.Sleep(15 * time.Second)
			}
			_, err := rondo.Barrier(ctx, g)
			return err
		}, log.option())
		log.wants(t, 1, "replica=3", "[0 4]")
		log.wants(t, 1, "replica=9", "[0 4]")
		log.wants(t, 2)
	})
}

func TestChaosAStallIsNamedThoughMostMembersServeFunctions(t *testing.T) {
	bubble(t, "", func(t *testing.T) {
		log := newJobLog(t)
		rondotest.Run(t, 1, func(ctx context.Context, g *rondo.Group) error {
			functions, err := function.Start(g, function.Library{})
			if g.Rank() == 5 {
				time.Sleep(15 * time.Second)
			}
			if err == nil && g.Rank()%5 == 0 {
				_, err = rondo.Sync(ctx, g, nil)
			}
			if err != nil {
				return err
			}
			return functions.Serve(ctx)
		}, rondo.WithReplicas(9), log.option())
		log.wants(t, 1, "replica=0", "ranks=[5]")
	})
}

// meta-pytorch/torchrec#4149
func TestChaosOverlappingGroupsInOppositeOrder(t *testing.T) {
	bubble(t, "", func(t *testing.T) {
		log := newJobLog(t)
		rondotest.Run(t, 3, func(ctx context.Context, g *rondo.Group) error {
			pair, _, err := rondo.Subgroup(ctx, g, []int{0, 2})
			if err != nil {
				return err
			}
			first, name := g, "in the world"
			if g.Rank() == 2 {
				first, name = pair, "in the pair"
			}
			limited, cancel := context.WithTimeout(ctx, 15*time.Second)
			defer cancel()
			if _, err := rondo.Barrier(limited, first, rondo.Named(name)); !errors.Is(err, context.DeadlineExceeded) {
				return fmt.Errorf("the deadlock ended with %w", err)
			}
			time.Sleep(time.Second) // A member that left now would end the deadlock of another.
			return nil
		}, log.option())
		log.wants(t, 2, "in the world", "group=world", "replicas=[2]")
		log.wants(t, 1, "in the pair", "replica=2", "of replicas [0 2]", "replicas=[0]")
	})
}

func TestChaosASilentMismatchIsFoundWhateverTheTimeout(t *testing.T) {
	for _, timeout := range []time.Duration{failureTimeout, time.Hour} {
		bubble(t, timeout.String(), func(t *testing.T) {
			rondotest.Run(t, 2, func(ctx context.Context, g *rondo.Group) error {
				start := time.Now()
				_, err := rondo.Broadcast(ctx, g, []int32{0}, 1-g.Rank()) // Neither sends.
				if !errors.Is(err, rondo.ErrMismatch) || time.Since(start) > 2*time.Second {
					return fmt.Errorf("after %v: %w", time.Since(start), err)
				}
				return nil
			}, rondo.WithFailureTimeout(timeout))
		})
	}
}

func TestChaosAnyErrorTextReachesEveryMember(t *testing.T) {
	for name, text := range map[string]string{"not UTF-8": "no file \xff\xfe", "long": "no file " + strings.Repeat("é", 1<<20)} {
		bubble(t, name, func(t *testing.T) {
			rondotest.Run(t, 2, func(ctx context.Context, g *rondo.Group) error {
				_, err := rondo.ReduceShards(ctx, g, []int32{0}, 2, rondo.Sum, func(_ context.Context, shard int, _ []int32) error {
					return []error{nil, errors.New(text)}[shard]
				})
				if got := fmt.Sprint(err); !strings.Contains(got, "no file") || len(got) > 20<<10 {
					return fmt.Errorf("the call returned %.200q", got)
				}
				_, err = rondo.Barrier(ctx, g, rondo.RequireAll())
				return err
			})
		})
	}
}

// torchft: a large call on a slow link.
func TestChaosALongCallOnASlowLinkEvictsNobody(t *testing.T) {
	bubble(t, "", func(t *testing.T) {
		log, start := newJobLog(t), time.Now()
		rondotest.Run(t, 2, func(ctx context.Context, g *rondo.Group) error {
			var slow func()
			slow = func() {
				rondotest.From(ctx).AtChunk(1, slow)
				time.Sleep(time.Second)
			}
			slow()
			x := slices.Repeat([]int32{1}, 1<<17)
			_, err := rondo.AllReduce(ctx, g, x, x, rondo.Sum, rondo.RequireAll())
			if err == nil && (slices.Min(x) != 2 || slices.Max(x) != 2) {
				return errors.New("wrong sum")
			}
			return err
		}, rondo.WithChunkSize(16<<10), log.option())
		if took := time.Since(start); took < 3*failureTimeout {
			t.Errorf("the call took only %v", took)
		}
		log.wants(t, 0)
	})
}

func TestChaosCancellingWhileAPeerIsFrozen(t *testing.T) {
	for frozen, want := range []error{rondo.ErrNoQuorum, context.DeadlineExceeded} { // Of two, only the first is a quorum.
		bubble(t, fmt.Sprint(frozen), func(t *testing.T) {
			c := rondotest.Start(t, 2, func(ctx context.Context, g *rondo.Group) error {
				if int(g.ID()) == frozen {
					rondotest.From(ctx).Freeze(frozen)
				}
				time.Sleep(time.Second)
				ctx, cancel := context.WithTimeout(ctx, time.Second)
				defer cancel()
				x := slices.Repeat([]int32{1}, 1<<16)
				_, err := rondo.AllReduce(ctx, g, x, x, rondo.Sum)
				if slices.Min(x) != 1 || slices.Max(x) != 1 {
					return errors.New("the input was changed")
				}
				return err
			})
			workerEnds(t, c, 1-frozen, want)
		})
	}
}

// startFounders starts founders on a network in memory, with no rondotest
// around them, and gives each a delay first.
func startFounders(t *testing.T, delays []time.Duration, opts ...rondo.Option) []error {
	fabric, errs := mesh.NewFabric(), make([]error, len(delays))
	ctx := harness.With(t.Context(), harness.Hooks{
		Getenv: func(string) string { return "" },
		Attach: func(self *pb.Worker, logger *slog.Logger) mesh.Network { return fabric.Attach(self, logger) },
	})
	var founders sync.WaitGroup
	for rank, delay := range delays {
		founders.Go(func() {
			time.Sleep(delay)
			errs[rank] = rondo.Run(ctx, func(ctx context.Context, g *rondo.Group) error {
				res, err := rondo.Barrier(ctx, g)
				if err == nil && len(res.Contributors) != len(delays) {
					return fmt.Errorf("the job began with %v", res.Contributors)
				}
				return err
			}, append([]rondo.Option{rondo.WithRank(rank, len(delays)), rondo.WithJoin("memory:1")}, opts...)...)
		})
	}
	founders.Wait()
	time.Sleep(time.Second) // For proto.actor to finish counting dead letters.
	return errs
}

// horovod/horovod#2015
func TestChaosALateFounderIsWaitedForAndNamed(t *testing.T) {
	for late := range 3 {
		delays := make([]time.Duration, 3)
		delays[late] = 30 * time.Second
		bubble(t, fmt.Sprint(late), func(t *testing.T) {
			log := newJobLog(t)
			if err := errors.Join(startFounders(t, delays, log.option())...); err != nil {
				t.Error(err)
			}
			if log.count("waiting for founders", fmt.Sprintf("missing=[%d]", late)) < 2 {
				t.Error("the log does not name the missing founder")
			}
		})
		bubble(t, fmt.Sprint(late, " too late"), func(t *testing.T) {
			errs := startFounders(t, delays, newJobLog(t).option(), rondo.WithStartTimeout(10*time.Second))
			if err := errs[(late+1)%3]; !strings.Contains(fmt.Sprint(err), fmt.Sprintf("founders [%d] of 3 are missing", late)) {
				t.Errorf("Run returned %v", err)
			}
		})
	}
}

func TestChaosAFounderThatGaveUpIsToldFromOneThatNeverCame(t *testing.T) {
	bubble(t, "", func(t *testing.T) {
		delays := []time.Duration{2 * time.Second, 0, 30 * time.Second}
		errs := startFounders(t, delays, newJobLog(t).option(), rondo.WithStartTimeout(10*time.Second))
		if !strings.Contains(fmt.Sprint(errs[0]), "founders [2] of 3 are missing, and [1] started but have stopped") {
			t.Errorf("Run returned %v", errs[0])
		}
	})
}

// pytorch/pytorch#75097
func TestChaosClosingAlwaysEnds(t *testing.T) {
	peers := map[string]func(context.Context, *rondo.Group, int){
		"idle":   func(context.Context, *rondo.Group, int) { time.Sleep(20 * time.Second) },
		"busy":   func(ctx context.Context, g *rondo.Group, _ int) { _, _ = rondo.Barrier(ctx, g) },
		"dead":   func(ctx context.Context, _ *rondo.Group, self int) { rondotest.From(ctx).Kill(self) },
		"frozen": func(ctx context.Context, _ *rondo.Group, self int) { rondotest.From(ctx).Freeze(self) },
	}
	orders := [][]string{{}, {"world", "sub"}, {"sub", "world"}, {"sub", "sub", "world", "world"}, {"call", "sub"}, {"call", "world"}}
	for state, act := range peers {
		for _, order := range orders {
			for _, peer := range []int{0, 2} {
				bubble(t, fmt.Sprint("worker ", peer, " ", state, " ", order), func(t *testing.T) {
					c := rondotest.Start(t, 3, func(ctx context.Context, g *rondo.Group) error {
						sub, _, err := rondo.Split(ctx, g, 0, 0)
						if err != nil {
							return err
						}
						time.Sleep(pace)
						if int(g.ID()) == peer {
							act(ctx, sub, peer)
							return nil
						}
						time.Sleep(pace)
						return closeWorker(ctx, g, sub, order)
					})
					workerEnds(t, c, 1, nil)
					workerEnds(t, c, 2-peer, nil)
				})
			}
		}
	}
}

func closeWorker(ctx context.Context, world, sub *rondo.Group, order []string) (err error) {
	start := time.Now()
	for _, what := range order {
		if what == "call" {
			defer rondo.StartBarrier(ctx, sub).Wait() //nolint:errcheck // It may end either way, so long as it ends.
		} else {
			err = errors.Join(err, map[string]*rondo.Group{"world": world, "sub": sub}[what].Close())
		}
	}
	if took := time.Since(start); took > promise {
		return fmt.Errorf("closing took %v", took)
	}
	return err
}

func TestChaosAJobFormsWithoutWaitingForATick(t *testing.T) {
	for attempt := range 20 { // Knocks race with gossip.
		bubble(t, fmt.Sprint(attempt), func(t *testing.T) {
			start := time.Now()
			rondotest.Run(t, 3, func(ctx context.Context, g *rondo.Group) error {
				_, err := rondo.Barrier(ctx, g)
				if took := time.Since(start); took > 0 {
					return fmt.Errorf("the first call ended after %v", took)
				}
				return err
			})
		})
	}
}
