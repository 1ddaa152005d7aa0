package chaos_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/rondotest"
	"github.com/rondo-go/rondo/tests/internal/scale"
)

// blob is a state of any size, whose marshalling can be made to fail.
type blob struct {
	data           []byte
	marshal, parse func() error
}

func (b *blob) MarshalBinary() ([]byte, error) {
	if b.marshal != nil {
		return nil, b.marshal()
	}
	return b.data, nil
}

func (b *blob) UnmarshalBinary(data []byte) error {
	if b.parse != nil {
		return b.parse()
	}
	b.data = data
	return nil
}

func pattern(size int) []byte {
	return bytes.Repeat([]byte("a period of thirty-one letters."), size/31+1)[:size]
}

// syncUntilJoined calls Sync until one admits somebody, or fails.
func syncUntilJoined(ctx context.Context, g *rondo.Group, state rondo.State) (rondo.Result, error) {
	for {
		time.Sleep(pace)
		if res, err := rondo.Sync(ctx, g, state); err != nil || len(res.Joined) > 0 {
			return res, err
		}
	}
}

// handOver is the program of a job that hands a state to one joiner.
func handOver(want []byte, members ...rondo.ID) func(context.Context, *rondo.Group) error {
	return func(ctx context.Context, g *rondo.Group) error {
		state := &blob{}
		if g.Rank() >= 0 {
			state.data = want
		}
		res, err := syncUntilJoined(ctx, g, state)
		switch {
		case err != nil:
			if len(state.data) > 0 && !bytes.Equal(state.data, want) {
				return errors.New("a failed Sync left part of a state")
			}
			return err
		case !bytes.Equal(state.data, want):
			return fmt.Errorf("replica %d has the wrong state, of %d bytes", g.ID(), len(state.data))
		case !slices.Equal(res.Contributors, members) || !slices.Equal(g.Members(), members) || !slices.Equal(res.Joined, members[len(members)-1:]):
			return fmt.Errorf("replica %d got %+v among %v, want %v", g.ID(), res, g.Members(), members)
		}
		return nil
	}
}

func allEnd(t *testing.T, c *rondotest.Cluster, want ...error) {
	t.Helper()
	for worker, cause := range want {
		workerEnds(t, c, worker, cause)
	}
}

func TestChaosSyncHandsOverAnySize(t *testing.T) {
	sizes := []int{0, 1, 16<<10 + 1, 5<<20 + 3}
	if *scale.Long {
		sizes = append(sizes, 600<<20)
	}
	for _, size := range sizes {
		bubble(t, fmt.Sprint(size), func(t *testing.T) {
			c := rondotest.Start(t, 2, handOver(pattern(size), 0, 1, 2))
			c.Add()
			allEnd(t, c, nil, nil, nil)
		})
	}
}

func TestChaosSyncOutlivesItsSender(t *testing.T) {
	size, chunk := 1<<20, 4<<10
	if *scale.Long {
		size, chunk = 400<<20, 256<<10
	}
	bubble(t, "", func(t *testing.T) {
		c := rondotest.Start(t, 3, handOver(pattern(size), 2, 3), rondo.WithChunkSize(chunk))
		c.AtChunk(100, func() {
			c.AtChunk(100, func() { c.Kill(1) })
			c.Kill(0)
		})
		c.Add()
		allEnd(t, c, rondotest.ErrKilled, rondotest.ErrKilled, nil, nil)
	})
}

// torchft: the only holder of the state dies while a joiner receives it.
func TestChaosABlankStateNeverBecomesTheJobs(t *testing.T) {
	for _, chunk := range []int{1, 2, 3, 4, 5, 100} {
		bubble(t, fmt.Sprint("at chunk ", chunk), func(t *testing.T) {
			c := rondotest.Start(t, 1, handOver(pattern(1<<20)), rondo.WithChunkSize(4<<10))
			c.AtChunk(chunk, func() { c.Kill(0) })
			// A chunk may outrun the news that the joiner is admitted, or its first lease.
			workerEnds(t, c, c.Add(), rondo.ErrRootLost, rondo.ErrClosed, rondo.ErrNoQuorum)
		})
	}
}

func TestChaosFaultAtEveryMessageOfAnAdmission(t *testing.T) {
	for _, victim := range []int{0, 2, 3} { // the leader and sender, a bystander, the joiner
		for _, trigger := range []struct {
			name  string
			at    func(*rondotest.Cluster, int, func())
			count int
		}{{"message", (*rondotest.Cluster).AtViewChange, 11}, {"chunk", (*rondotest.Cluster).AtChunk, 24}} {
			for _, n := range momentsOf(trigger.count, victim) {
				bubble(t, fmt.Sprint("worker ", victim, " dies at ", trigger.name, " ", n), func(t *testing.T) {
					j := startJob(t, 3)
					trigger.at(j.Cluster, n, func() { j.Kill(victim) })
					j.Add()
					j.ends(victim, rondotest.ErrKilled)
					j.advance(2)
					j.awaitSize(3)
					j.finishWithin(pace, allBut(4, victim)...)
				})
			}
		}
	}
}

func TestChaosAFrozenJoinerIsLeftOut(t *testing.T) {
	bubble(t, "", func(t *testing.T) {
		j := startJob(t, 2)
		j.AtViewChange(1, func() { j.Freeze(2) })
		j.Add()
		j.finishWithin(promise, 0, 1)
	})
}

func TestChaosJoinersWithSeveralReplicas(t *testing.T) {
	bubble(t, "", func(t *testing.T) {
		j := startJob(t, 1, rondo.WithReplicas(3))
		j.Add()
		j.Add()
		j.awaitSize(9)
		j.midCall(func() { j.Kill(0) })
		j.finish(allBut(9, 0, 1, 2)...)
	})
}

// horovod/horovod#3494
func TestChaosBelowTheMinimumAllMeetInSync(t *testing.T) {
	bubble(t, "", func(t *testing.T) {
		j := startJob(t, 3, rondo.WithMinReplicas(3))
		j.midCall(func() { j.killAll(0, 2) })
		stopped := j.now().Step
		time.Sleep(12 * time.Second)
		j.log.wants(t, 1, "WARN", "waiting for joiners", "replicas=1 minimum=3")
		j.Add()
		time.Sleep(time.Second)
		if step := j.now().Step; step != stopped {
			t.Errorf("the job went from step %d to %d below its minimum", stopped, step)
		}
		j.Add()
		j.finish(1, 3, 4)
	})
	bubble(t, "until the context ends", func(t *testing.T) {
		rondotest.Run(t, 2, func(ctx context.Context, g *rondo.Group) error {
			ctx, cancel := context.WithTimeout(ctx, time.Second)
			defer cancel()
			if _, err := rondo.Sync(ctx, g, nil); !errors.Is(err, context.DeadlineExceeded) {
				return fmt.Errorf("Sync returned %w", err)
			}
			return nil
		}, rondo.WithMinReplicas(3))
	})
}

func TestChaosAStateThatFailsCostsOnlyTheJoiner(t *testing.T) {
	broken := func() error { return errors.New("bad state \xff") }
	panics := func() error { panic("bad state") }
	for name, state := range map[string]blob{
		"marshal error": {marshal: broken}, "marshal panic": {marshal: panics},
		"unmarshal error": {parse: broken}, "unmarshal panic": {parse: panics},
	} {
		bubble(t, name, func(t *testing.T) {
			c := rondotest.Start(t, 2, func(ctx context.Context, g *rondo.Group) error {
				joiner := g.Rank() < 0
				_, err := syncUntilJoined(ctx, g, &state)
				if fails := joiner || state.marshal != nil; fails != strings.Contains(fmt.Sprint(err), "bad state") {
					return fmt.Errorf("Sync returned %w", err)
				}
				res, err := rondo.Barrier(ctx, g)
				if err == nil && !slices.Equal(res.Lost, []rondo.ID{2}) {
					return fmt.Errorf("the next call gave %+v", res)
				}
				return err
			})
			c.Add()
			allEnd(t, c, nil, nil, rondo.ErrEvicted)
		})
	}
}

func TestChaosAJoinerThatIsNeverAdmitted(t *testing.T) {
	for name, c := range map[string]struct {
		patience time.Duration
		want     error
	}{"the job ends": {time.Hour, rondo.ErrClosed}, "it gives up": {15 * time.Second, context.DeadlineExceeded}} {
		bubble(t, name, func(t *testing.T) {
			log := newJobLog(t)
			cluster := rondotest.Start(t, 2, func(ctx context.Context, g *rondo.Group) error {
				if g.Rank() >= 0 {
					time.Sleep(20 * time.Second)
					_, err := rondo.Barrier(ctx, g, rondo.RequireAll())
					return err
				}
				if _, err := rondo.Barrier(ctx, g); !strings.Contains(fmt.Sprint(err), "first call must be Sync") || g.Size() != 0 {
					return fmt.Errorf("a joiner's barrier returned %w", err)
				}
				ctx, cancel := context.WithTimeout(ctx, c.patience)
				defer cancel()
				_, err := rondo.Sync(ctx, g, nil)
				return err
			}, log.option())
			cluster.Add()
			allEnd(t, cluster, nil, nil, c.want)
			log.wants(t, 1, "WARN", "joiner is waiting")
		})
	}
}

func TestChaosSyncOutOfPlaceFailsEverywhere(t *testing.T) {
	bubble(t, "", func(t *testing.T) {
		var refused atomic.Int32
		expect := func(phrase string, err error) {
			if strings.Contains(fmt.Sprint(err), phrase) {
				refused.Add(1)
			}
		}
		rondotest.Run(t, 2, func(ctx context.Context, g *rondo.Group) error {
			sub, _, err := rondo.Split(ctx, g, 0, 0)
			if err != nil {
				return err
			}
			_, err = rondo.Sync(ctx, sub, nil)
			expect("only the world group", err)
			open := rondo.StartBarrier(ctx, g)
			if g.Rank() == 0 {
				_, _ = open.Wait() // It is checked below.
			}
			_, err = rondo.Sync(ctx, g, nil)
			expect("other calls are open", err)
			if _, err := open.Wait(); err != nil {
				return err
			}
			_, err = rondo.Sync(ctx, g, nil)
			return err
		})
		if refused.Load() != 4 {
			t.Errorf("%d of 4 calls were refused", refused.Load())
		}
	})
}
