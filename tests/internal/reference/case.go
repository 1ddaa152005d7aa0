// Package reference makes any collective call on data that a seed decides, and
// compares the outcome with what a serial program gives.
package reference

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"pgregory.net/rapid"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/topology"
)

// Collectives names the calls that a [Case] can make.
var Collectives = []string{
	"AllReduce", "AllReduceFused", "Broadcast", "Barrier", "Reduce", "AllGather", "Gather",
	"Scatter", "ReduceScatter", "AllToAll", "Scan", "ExclusiveScan", "ReduceShards",
}

// Case is one call, from which every member can work out all the inputs.
type Case struct {
	Collective, Type string
	Op               rondo.Op
	Algorithm        topology.Algorithm
	Length           int // in records
	Root             int // modulo the size of the group
	Seed             uint64
	// Ragged varies lengths by rank, where the call allows.
	Ragged, InPlace, Background bool
	// Scribble writes to every buffer as soon as the call returns, so that the
	// race detector sees anything that still uses one.
	Scribble bool
	Options  []rondo.CallOption
	// Before, if set, runs once the buffers are ready, just before the call.
	Before func()
}

// Outcome is what all members must agree on.
type Outcome struct {
	rondo.Result
	Err error
}

// Check makes the call. Its error says how the outcome differs from the reference.
func (c Case) Check(ctx context.Context, g *rondo.Group) (Outcome, error) {
	outcome, err := Types[c.Type].check(ctx, g, c)
	if err != nil {
		err = fmt.Errorf("replica %d, %+v: %w", g.ID(), c, err)
	}
	return outcome, err
}

// Succeeds is Check for a call that must not fail.
func (c Case) Succeeds(ctx context.Context, g *rondo.Group) error {
	outcome, err := c.Check(ctx, g)
	if err == nil && outcome.Err != nil {
		return fmt.Errorf("%+v: %w", c, outcome.Err)
	}
	return err
}

// AfterDeath is the error of a call that a death cuts short, or nil if it is redone.
func (c Case) AfterDeath(ofRoot bool) error {
	switch {
	case ofRoot && slices.Contains([]string{"Broadcast", "Reduce", "Gather", "Scatter"}, c.Collective):
		return rondo.ErrRootLost
	case slices.Contains([]string{"Scatter", "ReduceScatter", "AllToAll"}, c.Collective):
		return rondo.ErrResized
	}
	return nil
}

// StillWorks checks that a group can make a call, and has so many members.
func StillWorks(ctx context.Context, g *rondo.Group, size int) error {
	err := Case{Collective: "AllReduce", Type: "int64", Op: rondo.Sum, Length: 100}.Succeeds(ctx, g)
	if err == nil && g.Size() != size {
		return fmt.Errorf("the group has the members %v, want %d", g.Members(), size)
	}
	return err
}

// Cases draws a call of a collective whose data fills up to about 40 chunks.
func Cases(collective string, chunk int) *rapid.Generator[Case] {
	lengths := rapid.OneOf(rapid.IntRange(0, 9), rapid.IntRange(10, 5*chunk), rapid.IntRange(2*chunk, 5*chunk))
	return rapid.Custom(func(t *rapid.T) Case {
		c := Case{Collective: collective, Type: rapid.SampledFrom(slices.Sorted(maps.Keys(Types))).Draw(t, "type")}
		c.Op = rapid.SampledFrom(Types[c.Type].Ops()).Draw(t, "op")
		if rapid.IntRange(0, 5).Draw(t, "custom") == 3 {
			c.Type, c.Op = "uint32", Matrices
		}
		c.Algorithm = rapid.SampledFrom(topology.Algorithms()).Draw(t, "algorithm")
		c.Length, c.Root, c.Seed = lengths.Draw(t, "length"), rapid.IntRange(0, 15).Draw(t, "root"), rapid.Uint64().Draw(t, "seed")
		c.Ragged, c.InPlace, c.Background = rapid.Bool().Draw(t, "ragged"), rapid.Bool().Draw(t, "in place"), rapid.Bool().Draw(t, "background")
		return c
	})
}

// Sequence makes rounds of calls, each of every collective, as a seed decides.
func Sequence(ctx context.Context, g *rondo.Group, seed, rounds, chunk int) error {
	for round := range rounds {
		for i, collective := range Collectives {
			if err := Cases(collective, chunk).Example((seed*rounds+round)*len(Collectives)+i).Succeeds(ctx, g); err != nil {
				return err
			}
		}
	}
	return nil
}
