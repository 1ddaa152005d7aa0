package calls_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"testing"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/rondotest"
	"github.com/rondo-go/rondo/tests/internal/jobs"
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
