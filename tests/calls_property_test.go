package tests

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/topology"
)

var callsAlgorithms = topology.Algorithms()

// callsCases draws a call of a collective whose data fills up to about 40 chunks.
func callsCases(collective string, chunk int) *rapid.Generator[callsCase] {
	lengths := rapid.OneOf(rapid.IntRange(0, 9), rapid.IntRange(10, 5*chunk), rapid.IntRange(2*chunk, 5*chunk))
	return rapid.Custom(func(t *rapid.T) callsCase {
		c := callsCase{Collective: collective, Type: rapid.SampledFrom(slices.Sorted(maps.Keys(callsTypes))).Draw(t, "type")}
		c.Op = rapid.SampledFrom(callsTypes[c.Type].operations()).Draw(t, "op")
		if rapid.IntRange(0, 5).Draw(t, "custom") == 3 {
			c.Type, c.Op = "uint32", callsMatrices
		}
		c.Algorithm = rapid.SampledFrom(callsAlgorithms).Draw(t, "algorithm")
		c.Length, c.Root, c.Seed = lengths.Draw(t, "length"), rapid.IntRange(0, 15).Draw(t, "root"), rapid.Uint64().Draw(t, "seed")
		c.Ragged, c.InPlace, c.Background = rapid.Bool().Draw(t, "ragged"), rapid.Bool().Draw(t, "in place"), rapid.Bool().Draw(t, "background")
		return c
	})
}

// callsSequence makes rounds of calls, each of every collective, as a seed decides.
func callsSequence(ctx context.Context, g *rondo.Group, seed, rounds, chunk int) error {
	for round := range rounds {
		for i, collective := range callsCollectives {
			if err := callsCases(collective, chunk).Example((seed*rounds+round)*len(callsCollectives)+i).succeeds(ctx, g); err != nil {
				return err
			}
		}
	}
	return nil
}

func TestCallsMatchTheReference(t *testing.T) {
	for seed, l := range []struct{ workers, replicas, chunk int }{
		{1, 1, 64}, {2, 1, 64}, {3, 1, 100}, {4, 1, 2048}, {5, 1, 64}, {7, 1, 256}, {1, 3, 64}, {1, 8, 200}, {3, 2, 64}, {3, 3, 128},
	} {
		t.Run(fmt.Sprintf("%d workers of %d, chunks of %d", l.workers, l.replicas, l.chunk), func(t *testing.T) {
			callsRun(t, l.workers, func(ctx context.Context, g *rondo.Group) error {
				return callsSequence(ctx, g, seed, 4*callsScale(), l.chunk)
			}, rondo.WithReplicas(l.replicas), rondo.WithChunkSize(l.chunk))
		})
	}
}

func TestCallsTakeEveryTypeWithEveryOp(t *testing.T) {
	callsRun(t, 3, func(ctx context.Context, g *rondo.Group) error {
		for _, name := range slices.Sorted(maps.Keys(callsTypes)) {
			for _, op := range callsTypes[name].operations() {
				for _, collective := range []string{"AllReduce", "Reduce", "ReduceScatter", "Scan", "ReduceShards"} {
					if err := (callsCase{Collective: collective, Type: name, Op: op, Length: 131, Seed: 6}).succeeds(ctx, g); err != nil {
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
		callsRun(t, workers, func(ctx context.Context, g *rondo.Group) error {
			for root, algorithm := range callsAlgorithms {
				for _, collective := range []string{"AllReduce", "AllReduceFused", "Reduce", "ReduceScatter", "Scan", "ExclusiveScan", "ReduceShards"} {
					c := callsCase{Collective: collective, Type: "uint32", Op: callsMatrices, Algorithm: algorithm, Length: 50, Root: root, Seed: 10}
					if err := c.succeeds(ctx, g); err != nil {
						return err
					}
				}
			}
			return nil
		}, rondo.WithChunkSize(256))
	}
}

func TestCallsWithLittleDataAsTheGroupShrinksToOne(t *testing.T) {
	callsRun(t, 4, func(ctx context.Context, g *rondo.Group) error {
		for {
			for i, collective := range callsCollectives {
				for length := range 4 {
					c := callsCase{Collective: collective, Type: "float32", Op: rondo.Mean, Algorithm: callsAlgorithms[length*2%7], Length: length, Root: i, Ragged: true, Seed: uint64(i)}
					if err := c.succeeds(ctx, g); err != nil {
						return err
					}
				}
			}
			size := g.Size()
			if size == 1 {
				return nil
			}
			if err := callsLose(ctx, g, g.Members()[0]); err != nil {
				return err
			}
			if g.Size() != size-1 {
				return fmt.Errorf("%d of %d members remain", g.Size(), size)
			}
		}
	})
}
