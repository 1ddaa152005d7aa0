package calls_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/tests/internal/jobs"
	"github.com/rondo-go/rondo/tests/internal/reference"
	"github.com/rondo-go/rondo/tests/internal/scale"
	"github.com/rondo-go/rondo/topology"
)

func TestCallsMatchTheReference(t *testing.T) {
	for seed, l := range []struct{ workers, replicas, chunk int }{
		{1, 1, 64}, {2, 1, 64}, {3, 1, 100}, {4, 1, 2048}, {5, 1, 64}, {7, 1, 256}, {1, 3, 64}, {1, 8, 200}, {3, 2, 64}, {3, 3, 128},
	} {
		t.Run(fmt.Sprintf("%d workers of %d, chunks of %d", l.workers, l.replicas, l.chunk), func(t *testing.T) {
			jobs.Run(t, l.workers, func(ctx context.Context, g *rondo.Group) error {
				return reference.Sequence(ctx, g, seed, 4*scale.Factor(), l.chunk)
			}, rondo.WithReplicas(l.replicas), rondo.WithChunkSize(l.chunk))
		})
	}
}

func TestCallsTakeEveryTypeWithEveryOp(t *testing.T) {
	jobs.Run(t, 3, func(ctx context.Context, g *rondo.Group) error {
		for _, name := range slices.Sorted(maps.Keys(reference.Types)) {
			for _, op := range reference.Types[name].Ops() {
				for _, collective := range []string{"AllReduce", "Reduce", "ReduceScatter", "Scan", "ReduceShards"} {
					if err := (reference.Case{Collective: collective, Type: name, Op: op, Length: 131, Seed: 6}).Succeeds(ctx, g); err != nil {
						return err
					}
				}
			}
		}
		return nil
	})
}

func TestCallsKeepAUsersOpInOrderOnEveryAlgorithm(t *testing.T) {
	for _, workers := range []int{2, 3, 6} {
		jobs.Run(t, workers, func(ctx context.Context, g *rondo.Group) error {
			for root, algorithm := range topology.Algorithms() {
				for _, collective := range []string{"AllReduce", "AllReduceFused", "Reduce", "ReduceScatter", "Scan", "ExclusiveScan", "ReduceShards"} {
					c := reference.Case{Collective: collective, Type: "uint32", Op: reference.Matrices, Algorithm: algorithm, Length: 50, Root: root, Seed: 10}
					if err := c.Succeeds(ctx, g); err != nil {
						return err
					}
				}
			}
			return nil
		}, rondo.WithChunkSize(256))
	}
}

func TestCallsWithLittleDataAsTheGroupShrinksToOne(t *testing.T) {
	jobs.Run(t, 4, func(ctx context.Context, g *rondo.Group) error {
		for {
			for i, collective := range reference.Collectives {
				for length := range 4 {
					c := reference.Case{Collective: collective, Type: "float32", Op: rondo.Mean, Algorithm: topology.Algorithms()[length*2%7], Length: length, Root: i, Ragged: true, Seed: uint64(i)}
					if err := c.Succeeds(ctx, g); err != nil {
						return err
					}
				}
			}
			size := g.Size()
			if size == 1 {
				return nil
			}
			if err := jobs.Lose(ctx, g, g.Members()[0]); err != nil {
				return err
			}
			if g.Size() != size-1 {
				return fmt.Errorf("%d of %d members remain", g.Size(), size)
			}
		}
	})
}
