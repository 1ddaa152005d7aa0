package calls_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/rondotest"
	"github.com/rondo-go/rondo/tests/internal/jobs"
	"github.com/rondo-go/rondo/tests/internal/reference"
)

func TestCallsCrossZonesLeast(t *testing.T) {
	const workers, zones, length = 12, 3, 3 << 14
	// Hosts of two are dealt to the zones in turn. Names differ in ways that mean nothing, and one zone has none.
	names := []string{"east", "East", "west", " WEST ", "", "", "east", "east", `"west"`, "west", "", ""}
	zoneOf := func(rank int) int { return rank / 2 % zones }
	const foreign = workers - workers/zones
	for collective, buffers := range map[string]int{
		"Broadcast": zones - 1, "Reduce": zones - 1, "Gather": foreign, "Scatter": foreign,
		"AllGather": zones * foreign, "ReduceScatter": zones * foreign,
	} {
		t.Run(collective, func(t *testing.T) {
			c := reference.Case{Collective: collective, Type: "uint8", Op: rondo.Sum, Length: length, Root: 5}
			if slices.Contains(partedCollectives, collective) {
				c.Options = equalLengths
			}
			if got := watch(t, names, c.Succeeds).between(zoneOf); got != buffers*length {
				t.Errorf("%d bytes cross zones, want %d", got, buffers*length)
			}
		})
	}
}

func TestALargeAllReduceCrossesSlowLinksLeast(t *testing.T) {
	const size = 3 << 20
	sum := func(ctx context.Context, g *rondo.Group) error {
		x := slices.Repeat([]int32{int32(g.Rank())}, size/4)
		_, err := rondo.AllReduce(ctx, g, x, x, rondo.Sum)
		if want := int32(g.Size() * (g.Size() - 1) / 2); err == nil && (slices.Min(x) != want || slices.Max(x) != want) {
			return errors.New("the sum is wrong")
		}
		return err
	}
	for name, c := range map[string]struct {
		zones  []string
		zoneOf func(rank int) int
	}{
		"named zones": {[]string{"a", "b", "c", "a", "b", "c"}, func(rank int) int { return rank % 3 }},
		"per host":    {slices.Repeat([]string{"per-host"}, 6), func(rank int) int { return rank / 2 }},
	} {
		const least = 2 * (3 - 1) * size
		with := watch(t, c.zones, sum).between(c.zoneOf)
		without := watch(t, make([]string, len(c.zones)), sum).between(c.zoneOf)
		if with != least || without <= least {
			t.Errorf("%s: %d bytes cross with the setting and %d without, want %d and more", name, with, without, least)
		}
	}
}

// Joiners bring three more zones, and then the first dies out.
func TestCallsMatchTheReferenceAsZonesComeAndGo(t *testing.T) {
	const chunk = 128
	jobs.Run(t, 1, func(ctx context.Context, g *rondo.Group) error {
		if g.ID() == 0 {
			for _, zone := range []string{"b", "c", "b", "d"} {
				rondotest.From(ctx).Add(rondo.WithZone(zone), rondo.WithReplicas(2))
			}
		}
		for first := true; first || g.Size() < 9; first = false {
			if _, err := rondo.Sync(ctx, g, nil); err != nil {
				return err
			}
		}
		if err := reference.Sequence(ctx, g, 1, 3, chunk); err != nil {
			return err
		}
		if err := jobs.Lose(ctx, g, 0); err != nil {
			return err
		}
		return reference.Sequence(ctx, g, 2, 2, chunk)
	}, rondo.WithZone("a"), rondo.WithChunkSize(chunk))
}
