package partitioned_test

import (
	"context"
	"runtime"
	"testing"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/parts"
	"github.com/rondo-go/rondo/tests/internal/jobs"
	"github.com/rondo-go/rondo/tests/internal/scale"
)

func TestVeryManyPartsSurviveADeath(t *testing.T) {
	s := swarm{parts: 5000, steps: 4}
	if *scale.Long {
		s.parts = 1 << 20
	}
	bubble(t, "", func(t *testing.T) {
		var struck first
		succeeds(t, s.start(t, 3, func(m member) { m.once(&struck, 4, func() { m.Kill(0) }) }))
	})
}

func liveHeap() int {
	var memory runtime.MemStats
	runtime.GC()
	runtime.GC() // The second empties every sync.Pool.
	runtime.ReadMemStats(&memory)
	return int(memory.HeapAlloc)
}

// Each replica has one part, so one that kept a buffer for each sender would come to hold the whole state.
func TestVisitingDoesNotGatherTheWholeState(t *testing.T) {
	const replicas, partSize = 8, 2 << 20
	var heap [replicas]int
	jobs.Run(t, 1, func(ctx context.Context, g *rondo.Group) error {
		step := func(_ context.Context, p *parts.Part[byte, byte, byte]) (byte, error) {
			p.State = make([]byte, partSize)
			return 0, nil
		}
		_, err := parts.Run(ctx, g, parts.Program[byte, byte, byte]{
			Parts: replicas, Init: step, Step: step, Done: func(int, byte) bool { return true },
			Visit: func(part int, _ []byte) error {
				if g.Rank() == 0 {
					heap[part] = liveHeap()
				}
				return nil
			},
		})
		return err
	}, rondo.WithReplicas(replicas))
	// The last two parts do not count, since by then other replicas may have finished and freed their memory.
	if grown := (heap[replicas-3] - heap[1]) / replicas; grown > 2*partSize {
		t.Errorf("visiting 4 more parts of %d bytes cost each replica %d bytes", partSize, grown)
	}
}
