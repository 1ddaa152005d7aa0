package processes_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"runtime"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/rondotest"
	"github.com/rondo-go/rondo/tests/internal/procs"
	"github.com/rondo-go/rondo/tests/internal/reference"
	"github.com/rondo-go/rondo/tests/internal/scale"
	"github.com/rondo-go/rondo/topology"
)

const (
	keptCalls  = 16       // as many results as a group keeps
	keptLength = 16 << 10 // bytes, the most that a kept result has
)

func makeGroups(ctx context.Context, g *rondo.Group, count int) (groups []*rondo.Group, err error) {
	groups = make([]*rondo.Group, count)
	for i := range groups {
		if groups[i], _, err = rondo.Split(ctx, g, 0, 0); err != nil {
			return nil, err
		}
	}
	return groups, nil
}

// usedGroupsWorker fills 600 groups with kept results, and then loses the last rank.
var usedGroupsWorker = procs.Register("used groups", func([]string) error {
	return rondo.Run(context.Background(), func(ctx context.Context, g *rondo.Group) error {
		groups, err := makeGroups(ctx, g, 600)
		if err != nil {
			return err
		}
		x := make([]uint8, keptLength)
		for _, group := range groups {
			for range keptCalls {
				if _, err := rondo.AllReduce(ctx, group, x, x, rondo.Sum); err != nil {
					return err
				}
			}
		}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		if _, err := rondo.Barrier(ctx, g); err != nil {
			return err
		}
		began := time.Now()
		if g.ID() == 2 {
			return syscall.Kill(os.Getpid(), syscall.SIGKILL)
		}
		ctx, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		for _, group := range []*rondo.Group{g, groups[0], groups[len(groups)-1]} {
			if err := reference.StillWorks(ctx, group, 2); err != nil {
				return err
			}
		}
		took := time.Since(began)
		runtime.ReadMemStats(&after)
		fmt.Println("recovered", took.Microseconds(), after.TotalAlloc-before.TotalAlloc)
		return nil
	})
})

// measureRecovery returns the longest time that a survivor took, and what both allocated meanwhile.
func measureRecovery(t testing.TB) (took time.Duration, allocated int) {
	for _, p := range procs.StartJob(t, 3, usedGroupsWorker).Workers[:2] {
		match := p.Await(`^recovered (\d+) (\d+)$`)
		microseconds, _ := strconv.Atoi(match[1])
		bytes, _ := strconv.Atoi(match[2])
		took = max(took, time.Duration(microseconds)*time.Microsecond)
		allocated += bytes
		p.Succeeds()
	}
	return took, allocated
}

func TestProcessRecoveryWithManyUsedGroupsTakesLittleMemory(t *testing.T) {
	if _, allocated := measureRecovery(t); allocated > 100<<20 {
		t.Errorf("the survivors allocated %d MiB", allocated>>20)
	}
}

func BenchmarkRecoveryWithManyUsedGroups(b *testing.B) {
	var longest time.Duration
	var most int
	for b.Loop() {
		took, allocated := measureRecovery(b)
		longest = max(longest, took)
		most = max(most, allocated)
	}
	b.ReportMetric(longest.Seconds()*1000, "ms-at-most")
	b.ReportMetric(float64(most)/(1<<20), "MiB-at-most")
}

// With -long the results that one member lacks are more than any message may hold.
func TestAViewChangeCarriesAnyAmountThatIsInDoubt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rondotest.Run(t, 2, func(ctx context.Context, g *rondo.Group) error {
			groups, err := makeGroups(ctx, g, 30*scale.Factor())
			if err != nil {
				return err
			}
			// Rank 1 gets every result, and rank 0 none.
			ended := make(chan struct{})
			defer close(ended)
			stuck := g.Rank() == 0
			add := rondo.NewOp("add", 1, func(dst, a, b []uint8) {
				if stuck {
					<-ended
				}
				for i := range dst {
					dst[i] = a[i] + b[i]
				}
			})
			var bufs [][]uint8
			var handles []*rondo.Handle
			for i := range len(groups) * keptCalls {
				x := slices.Repeat([]uint8{uint8(i)}, keptLength)
				bufs = append(bufs, x)
				handles = append(handles, rondo.StartAllReduce(ctx, groups[i/keptCalls], x, x, add, rondo.Using(topology.Doubling)))
			}
			time.Sleep(time.Millisecond)
			if stuck {
				rondotest.From(ctx).Reset(0, 1)
			}
			for i, h := range handles {
				result, err := h.Wait()
				if err != nil || result.Epoch != 1 {
					return fmt.Errorf("call %d should stand as it was, and ended in epoch %d: %w", i, result.Epoch, err)
				}
				if !slices.Equal(bufs[i], slices.Repeat([]uint8{uint8(2 * i)}, keptLength)) {
					return fmt.Errorf("call %d has a wrong result", i)
				}
			}
			return nil
		}, rondo.WithLogger(slog.New(slog.DiscardHandler)))
	})
}
