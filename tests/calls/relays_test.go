package calls_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/bits"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/internal/mesh"
	"github.com/rondo-go/rondo/rondotest"
	"github.com/rondo-go/rondo/tests/internal/jobs"
	"github.com/rondo-go/rondo/tests/internal/procs"
	"github.com/rondo-go/rondo/tests/internal/reference"
	"github.com/rondo-go/rondo/topology"
)

// With tiny chunks, entries of unequal lengths end in different blocks.
func TestRelayedCallsMatchTheReferenceOnEveryAlgorithm(t *testing.T) {
	for _, l := range []struct{ workers, replicas, chunk int }{{5, 1, 256}, {3, 4, 512 << 10}} {
		jobs.Run(t, l.workers, func(ctx context.Context, g *rondo.Group) error {
			for i, algorithm := range topology.Algorithms() {
				for k, collective := range partedCollectives {
					c := reference.Case{
						Collective: collective, Type: "float16", Op: rondo.Mean, Algorithm: algorithm,
						Length: 150, Root: i + k, Ragged: true, InPlace: (i+k)%2 == 0, Seed: uint64(i),
					}
					if err := c.Succeeds(ctx, g); err != nil {
						return err
					}
				}
			}
			return reference.Case{Collective: "ReduceScatter", Type: "uint32", Op: reference.Matrices, Length: 9, Ragged: true}.Succeeds(ctx, g)
		}, rondo.WithReplicas(l.replicas), rondo.WithChunkSize(l.chunk))
	}
}

func TestRelayedCallsWithADeathInMidCall(t *testing.T) {
	for i, collective := range partedCollectives {
		t.Run(collective, func(t *testing.T) {
			const victim = 2 // It relays for rank 3.
			algorithm := []topology.Algorithm{topology.Doubling, topology.Tree, topology.Tree, topology.Doubling, topology.Halving}[i]
			c := reference.Case{Collective: collective, Type: "int64", Op: rondo.Sum, Algorithm: algorithm, Length: 2048, InPlace: true}
			jobs.Run(t, 5, func(ctx context.Context, g *rondo.Group) error {
				if cluster := rondotest.From(ctx); g.ID() == victim {
					cluster.AtChunk(80, func() { cluster.Kill(victim) })
				}
				_, err := cutShort(ctx, g, c, victim)
				return err
			}, rondo.WithChunkSize(512))
		})
	}
}

// Four such records are more than a frame holds.
func TestRecordsTooLargeToBundleStillTravel(t *testing.T) {
	const width, workers = 256 << 10, 5
	last := rondo.NewOp("last", width, func(dst, _, b []uint8) { copy(dst, b) })
	jobs.Run(t, workers, func(ctx context.Context, g *rondo.Group) error {
		src, dst := make([]uint8, workers*width), make([]uint8, width)
		for i := range src {
			src[i] = uint8(10*g.Rank() + i/width)
		}
		_, err := rondo.ReduceScatter(ctx, g, dst, src, last, rondo.Using(topology.Halving))
		if want := uint8(10*(workers-1) + g.Rank()); err == nil && bytes.Count(dst, []byte{want}) != width {
			return fmt.Errorf("the result begins with %d, want all %d", dst[0], want)
		}
		return err
	})
}

func TestAnOutsizedEntryTravelsInWholeChunks(t *testing.T) {
	const workers, size = 33, 4 << 20
	traffic := watch(t, make([]string, workers), func(ctx context.Context, g *rondo.Group) error {
		src, dst := []byte{1}, make([][]byte, workers)
		if g.Rank() == 7 {
			src = bytes.Repeat(src, size)
		}
		_, err := rondo.Gather(ctx, g, dst, src, 0)
		if err == nil && g.Rank() == 0 && bytes.Count(slices.Concat(dst...), []byte{1}) != size+workers-1 {
			return errors.New("the root lacks some bytes")
		}
		return err
	})
	if got := traffic.longest; got != 256<<10 && got != 512<<10 {
		t.Errorf("the longest message has %d bytes, want a chunk", got)
	}
}

// Each job is new, since links stay open. Its calls exchange their lengths first, and end with a closing round.
func TestARankTalksToFewOthers(t *testing.T) {
	const workers = 45
	for _, collective := range partedCollectives {
		t.Run(collective, func(t *testing.T) {
			c := reference.Case{Collective: collective, Type: "int32", Op: rondo.Sum, Length: 5, Root: 11, Ragged: true}
			traffic := watch(t, make([]string, workers), c.Succeeds)
			// The data and the closing round go both ways round a circle, and the lengths may go by doubling.
			if most, limit := traffic.mostPeers(), 3*bits.Len(workers); most > limit || most == 0 {
				t.Errorf("a worker exchanges chunks with %d others, want up to %d", most, limit)
			}
		})
	}
}

func TestAWorkerOpensFewLanes(t *testing.T) {
	const workers = 16
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	job := joinOverLoopback(ctx, t, workers)
	var calls sync.WaitGroup
	for _, w := range job {
		calls.Go(func() {
			// On one host, a gather or a scatter of so few goes straight to the root.
			for _, collective := range []string{"AllGather", "AllToAll", "ReduceScatter"} {
				c := reference.Case{Collective: collective, Type: "int32", Op: rondo.Sum, Length: 5, Ragged: true}
				if err := c.Succeeds(ctx, w.Groups()[0]); err != nil {
					t.Error(err)
				}
			}
		})
	}
	calls.Wait()
	for _, rank := range []int{0, 5, workers - 1} {
		// Those at a distance of 1, 2 and 4 either way, and of 8.
		if lanes := openLanes(ctx, t, job[rank]); lanes != 7 {
			t.Errorf("worker %d has %d lanes open, want 7", rank, lanes)
		}
	}
}

// openLanes asks as "rondo status" does. Only the worker that is asked lists its transports.
func openLanes(ctx context.Context, t *testing.T, w *rondo.Worker) (lanes int) {
	_, status, err := mesh.Visitor{}.Ask(ctx, w.Address())
	if err != nil {
		t.Fatal(err)
	}
	for _, worker := range status.GetWorkers() {
		for _, transport := range worker.GetWork().GetTransports() {
			if transport == "tcp" {
				lanes++
			}
		}
	}
	return lanes
}

// joinOverLoopback forms a job of workers in this process, which leave when the test ends.
func joinOverLoopback(ctx context.Context, t *testing.T, workers int) []*rondo.Worker {
	first := procs.Address(t)
	job := make([]*rondo.Worker, workers)
	var joining sync.WaitGroup
	for rank := range job {
		joining.Go(func() {
			bind := "127.0.0.1:0"
			if rank == 0 {
				bind = first
			}
			var err error
			job[rank], err = rondo.Join(ctx, rondo.WithRank(rank, workers), rondo.WithBind(bind), rondo.WithJoin(first), rondo.WithTransport("tcp"),
				rondo.WithFailureTimeout(time.Minute), rondo.WithLogger(slog.New(slog.DiscardHandler)))
			if err != nil {
				t.Error(err)
			}
		})
	}
	joining.Wait()
	t.Cleanup(func() {
		var leaving sync.WaitGroup
		for _, w := range job {
			leaving.Go(func() { _ = w.Close() })
		}
		leaving.Wait()
	})
	if t.Failed() {
		t.FailNow()
	}
	return job
}
