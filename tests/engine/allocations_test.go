// The race detector allocates, and makes a sync.Pool forget.

//go:build !race

package engine_test

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"
	"testing"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/tests/internal/jobs"
)

const callsInARound = 100

// allocationsInARound counts those of the whole process, and returns the most on any member.
func allocationsInARound(ctx context.Context, g *rondo.Group, dst, src []float32, count []uint64) (uint64, error) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for range callsInARound {
		if _, err := rondo.AllReduce(ctx, g, dst, src, rondo.Sum); err != nil {
			return 0, err
		}
	}
	runtime.ReadMemStats(&after)
	count[0] = after.Mallocs - before.Mallocs
	_, err := rondo.AllReduce(ctx, g, count, count, rondo.Max)
	return count[0], err
}

// allocatesNothing looks for one clean round, since first calls and heartbeats do allocate.
func allocatesNothing(ctx context.Context, g *rondo.Group, dst, src []float32) error {
	fewest := uint64(math.MaxUint64)
	room := []uint64{0} // Made here, so that no member allocates it while another still counts.
	for range 200 {
		count, err := allocationsInARound(ctx, g, dst, src, room)
		if err != nil || count == 0 {
			return err
		}
		fewest = min(fewest, count)
	}
	return fmt.Errorf("%d all-reduces of %d elements made at least %d allocations", callsInARound, len(src), fewest)
}

func smallCallsAllocateNothing(ctx context.Context, g *rondo.Group) error {
	for _, length := range []int{2, 256} {
		src := make([]float32, length)
		if err := allocatesNothing(ctx, g, make([]float32, length), src); err != nil {
			return err
		}
		if err := allocatesNothing(ctx, g, src, src); err != nil {
			return fmt.Errorf("in place: %w", err)
		}
	}
	return nil
}

var frugalPair = jobs.NewScenario("frugal pair", 2, smallCallsAllocateNothing)

func TestASmallAllReduceAllocatesNothing(t *testing.T) {
	for _, replicas := range []int{1, 2, 5} {
		t.Run(fmt.Sprint(replicas, " replicas"), func(t *testing.T) { jobs.RunReplicas(t, 1, replicas, smallCallsAllocateNothing) })
	}
	// Remoting allocates for every message.
	frugalPair.RunIn(t, slices.DeleteFunc(jobs.Transports(), func(name string) bool { return name == "remoting" })...)
}
