package calls_test

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/tests/internal/check"
	"github.com/rondo-go/rondo/tests/internal/jobs"
)

// bufferUse is a call of two members that uses x, which has 8 elements, in one way.
type bufferUse struct {
	writes bool
	start  func(ctx context.Context, g *rondo.Group, x []int32) *rondo.Handle
}

func bufferUses() map[string]bufferUse {
	own := func(n int) []int32 { return make([]int32, n) }
	halves := func(x []int32) [][]int32 { return [][]int32{x[:4:4], x[4:]} }
	type (
		ctx   = context.Context
		group = *rondo.Group
	)
	// Rank 0 has x. Rank 1 has memory of its own, so it fails only because rank 0 does.
	return map[string]bufferUse{
		"AllReduce from": {false, func(c ctx, g group, x []int32) *rondo.Handle { return rondo.StartAllReduce(c, g, own(8), x, rondo.Sum) }},
		"AllReduce into": {true, func(c ctx, g group, x []int32) *rondo.Handle { return rondo.StartAllReduce(c, g, x, own(8), rondo.Sum) }},
		"AllReduce in":   {true, func(c ctx, g group, x []int32) *rondo.Handle { return rondo.StartAllReduce(c, g, x, x, rondo.Sum) }},
		"AllReduceFused": {true, func(c ctx, g group, x []int32) *rondo.Handle {
			return rondo.StartAllReduceFused(c, g, [][]int32{own(3), x[7:]}, rondo.Sum)
		}},
		"Reduce into":    {true, func(c ctx, g group, x []int32) *rondo.Handle { return rondo.StartReduce(c, g, x, own(8), rondo.Sum, 0) }},
		"Reduce from":    {false, func(c ctx, g group, x []int32) *rondo.Handle { return rondo.StartReduce(c, g, x, x, rondo.Sum, 1) }},
		"Scan into":      {true, func(c ctx, g group, x []int32) *rondo.Handle { return rondo.StartScan(c, g, x, own(8), rondo.Sum) }},
		"Broadcast from": {false, func(c ctx, g group, x []int32) *rondo.Handle { return rondo.StartBroadcast(c, g, x, 0) }},
		"Broadcast into": {true, func(c ctx, g group, x []int32) *rondo.Handle { return rondo.StartBroadcast(c, g, x, 1) }},
		"Scatter from":   {false, func(c ctx, g group, x []int32) *rondo.Handle { return rondo.StartScatter(c, g, own(4), x, 0) }},
		"Scatter into":   {true, func(c ctx, g group, x []int32) *rondo.Handle { return rondo.StartScatter(c, g, x, own(16), 1) }},
		"ReduceScatter from": {false, func(c ctx, g group, x []int32) *rondo.Handle {
			return rondo.StartReduceScatter(c, g, own(4), x, rondo.Sum)
		}},
		"AllGather from": {false, func(c ctx, g group, x []int32) *rondo.Handle {
			return rondo.StartAllGather(c, g, make([][]int32, 2), x)
		}},
		"AllGather into": {true, func(c ctx, g group, x []int32) *rondo.Handle { return rondo.StartAllGather(c, g, halves(x), own(4)) }},
		"Gather into":    {true, func(c ctx, g group, x []int32) *rondo.Handle { return rondo.StartGather(c, g, halves(x), own(4), 0) }},
		"AllToAll from": {false, func(c ctx, g group, x []int32) *rondo.Handle {
			return rondo.StartAllToAll(c, g, make([][]int32, 2), halves(x))
		}},
		"Send": {false, func(c ctx, g group, x []int32) *rondo.Handle { return backgroundTransfer(c, g, x, 0) }},
		"Recv": {true, func(c ctx, g group, x []int32) *rondo.Handle { return backgroundTransfer(c, g, x, 1) }},
	}
}

func backgroundTransfer(ctx context.Context, g *rondo.Group, x []int32, from int) *rondo.Handle {
	if g.Rank() == from {
		return rondo.StartSend(ctx, g, x, 1-from, 0)
	}
	return rondo.StartRecv(ctx, g, x, from, 0)
}

func TestCallsWhoseBuffersOverlapFailUnlessBothOnlyRead(t *testing.T) {
	uses := bufferUses()
	var names []string
	for name := range uses {
		names = append(names, name)
	}
	slices.Sort(names)
	fresh := func() []int32 { return []int32{1, 2, 3, 4, 5, 6, 7, 8} }
	jobs.Run(t, 2, func(ctx context.Context, g *rondo.Group) error {
		other, _, err := rondo.Split(ctx, g, 0, 0)
		if err != nil {
			return err
		}
		for i, firstName := range names {
			first, want := uses[firstName], fresh()
			if _, err := first.start(ctx, g, want).Wait(); err != nil {
				return err
			}
			for k, secondName := range names {
				second, x := uses[secondName], fresh()
				h := first.start(ctx, g, x)
				shared := x
				if g.Rank() == 1 {
					shared = fresh()
				}
				_, err := second.start(ctx, []*rondo.Group{g, other}[(i+k)%2], shared).Wait()
				if first.writes || second.writes {
					err = check.Failed(err, nil, "replica 0", "still open")
				}
				if err = cmp.Or(err, check.Err(h.Wait())); err == nil && !slices.Equal(x, want) {
					err = fmt.Errorf("the first call left %v, want %v", x, want)
				}
				if err != nil {
					return fmt.Errorf("%s, then %s: %w", firstName, secondName, err)
				}
			}
		}
		return nil
	})
}

func TestCallsMayUseNeighbouringMemoryAndMemoryThatWasWaitedFor(t *testing.T) {
	jobs.Run(t, 2, func(ctx context.Context, g *rondo.Group) (err error) {
		x := slices.Repeat([]int32{1}, 100)
		for range 3 {
			var handles []*rondo.Handle
			for i := range x {
				handles = append(handles, rondo.StartAllReduce(ctx, g, x[i:i+1], x[i:i+1], rondo.Sum))
			}
			for _, h := range handles {
				err = cmp.Or(err, check.Err(h.Wait()))
			}
		}
		if err == nil && !slices.Equal(x, slices.Repeat([]int32{8}, 100)) {
			return fmt.Errorf("got %v", x)
		}
		return err
	})
}

// A gather learns only as it runs how far beyond their lengths it fills its entries.
func TestCallsThatGatherIntoSpareCapacityCheckItToo(t *testing.T) {
	jobs.Run(t, 2, func(ctx context.Context, g *rondo.Group) error {
		x := []int32{1, 2, 3, 4, 5, 6}
		h := rondo.StartAllReduce(ctx, g, x[4:], x[4:], rondo.Sum)
		_, fits := rondo.AllGather(ctx, g, [][]int32{x[0:0], x[2:2]}, []int32{7, 8})
		_, spills := rondo.AllGather(ctx, g, [][]int32{nil, x[2:2]}, []int32{9, 9, 9})
		err := cmp.Or(fits, check.Failed(spills, nil, "AllReduce(2 × int32, sum)", "still open"), check.Err(h.Wait()))
		if want := []int32{7, 8, 7, 8, 10, 12}; err == nil && !slices.Equal(x, want) {
			return fmt.Errorf("got %v, want %v", x, want)
		}
		return err
	})
}

func TestCallsCannotShareAListOfEntries(t *testing.T) {
	jobs.Run(t, 2, func(ctx context.Context, g *rondo.Group) error {
		dst := make([][]int32, 2)
		h := rondo.StartAllGather(ctx, g, dst, []int32{1})
		_, err := rondo.AllGather(ctx, g, dst, []int32{2})
		return cmp.Or(check.Failed(err, nil, "still open"), check.Err(h.Wait()))
	})
}

func TestCallsOnShardsCannotWriteAnOpenCallsBuffer(t *testing.T) {
	jobs.Run(t, 2, func(ctx context.Context, g *rondo.Group) error {
		x := []int32{1}
		h := rondo.StartAllReduce(ctx, g, []int32{0}, x, rondo.Sum)
		_, err := rondo.ReduceShards(ctx, g, x, 2, rondo.Sum, func(context.Context, int, []int32) error { return nil })
		return cmp.Or(check.Failed(err, nil, "still open"), check.Err(h.Wait()))
	})
}

// In place, a member's own piece keeps its values, so the call only reads it.
func TestCallsMayShareTheOwnPieceOfACallInPlace(t *testing.T) {
	jobs.Run(t, 2, func(ctx context.Context, g *rondo.Group) error {
		x := make([]int32, 4)
		entries := func() [][]int32 { return [][]int32{x[:2], x[2:]} }
		own := entries()[g.Rank()]
		for _, start := range []func() *rondo.Handle{
			func() *rondo.Handle { return rondo.StartAllGather(ctx, g, entries(), own) },
			func() *rondo.Handle { return rondo.StartAllGather(ctx, g, [][]int32{x[0:0], x[2:2]}, own) },
			func() *rondo.Handle { return rondo.StartGather(ctx, g, entries(), own, 0) },
			func() *rondo.Handle { return rondo.StartAllToAll(ctx, g, entries(), entries()) },
			func() *rondo.Handle { return rondo.StartScatter(ctx, g, [][]int32{own, {0, 0}}[g.Rank()], x, 0) },
		} {
			copy(own, []int32{1, 2})
			sum := make([]int32, 2)
			h := start()
			err := cmp.Or(check.Err(rondo.AllReduce(ctx, g, sum, own, rondo.Sum)),
				check.Failed(check.Err(rondo.AllReduce(ctx, g, own, sum, rondo.Sum)), nil, "still open"), check.Err(h.Wait()))
			if err != nil || !slices.Equal(sum, []int32{2, 4}) {
				return fmt.Errorf("got %v and %w", sum, err)
			}
		}
		return nil
	})
}
