package calls_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/rondotest"
	"github.com/rondo-go/rondo/tests/internal/check"
	"github.com/rondo-go/rondo/tests/internal/jobs"
	"github.com/rondo-go/rondo/tests/internal/reference"
)

// tree is the serial reference for the fixed tree over shards lo to hi-1.
func tree[V any](lo, hi int, leaf func(int) V, merge func(a, b V) V) V {
	if hi-lo == 1 {
		return leaf(lo)
	}
	mid := lo + 1<<(bits.Len(uint(hi-lo-1))-1)
	return merge(tree(lo, mid, leaf, merge), tree(mid, hi, leaf, merge))
}

// rough gives values whose sum depends on the order of adding.
func rough(shard int) []float32 {
	x := noise(shard, 600)
	for i := range x {
		x[i] *= float32(math.Pow(-7, float64((i+shard)%5)))
	}
	return x
}

func add(a, b []float32) []float32 {
	for i := range a {
		a[i] += b[i]
	}
	return a
}

// brackets spells out the order of merging.
func brackets(a, b string) string { return "(" + a + " " + b + ")" }

// bothShardCalls checks ReduceShards and MergeShards, calling visit for each shard computed.
func bothShardCalls(ctx context.Context, g *rondo.Group, shards int, visit func()) (lost []rondo.ID, _ error) {
	sum := make([]float32, 600)
	first, reduceErr := rondo.ReduceShards(ctx, g, sum, shards, rondo.Sum, func(_ context.Context, shard int, out []float32) error {
		visit()
		copy(out, rough(shard))
		return nil
	})
	text, second, mergeErr := rondo.MergeShards(ctx, g, shards, func(_ context.Context, shard int) (string, error) {
		visit()
		return fmt.Sprint(shard), nil
	}, brackets)
	return slices.Concat(first.Lost, second.Lost), errors.Join(reduceErr, mergeErr,
		check.Equal(bitsOf(sum), bitsOf(tree(0, shards, rough, add))),
		check.Equal([]string{text}, []string{tree(0, shards, func(i int) string { return fmt.Sprint(i) }, brackets)}))
}

func TestCallsOverShardsGiveTheSameBitsForAnyNumberOfWorkers(t *testing.T) {
	for workers := 1; workers <= 7; workers++ {
		var computed atomic.Int64
		jobs.Run(t, workers, func(ctx context.Context, g *rondo.Group) (err error) {
			for _, shards := range []int{1, 2, 5, 16, 37} {
				_, shardsErr := bothShardCalls(ctx, g, shards, func() { computed.Add(1) })
				err = errors.Join(err, shardsErr)
			}
			return err
		}, rondo.WithChunkSize(64*workers))
		if want := int64(2 * (1 + 2 + 5 + 16 + 37)); computed.Load() != want {
			t.Errorf("%d workers computed %d shards, want %d", workers, computed.Load(), want)
		}
	}
}

func TestCallsOverShardsGiveTheSameBitsWhoeverDies(t *testing.T) {
	// Each maps a victim to the shard, of those that it computes, at which it dies.
	// With 4 workers each has 5 or 6 in either call, and more after a death.
	for _, deaths := range []map[rondo.ID]int{{0: 1}, {1: 3}, {3: 5}, {0: 8}, {2: 9}, {0: 2, 1: 2}, {3: 1, 0: 8}, {0: 1, 1: 7, 2: 13}} {
		t.Run(fmt.Sprint(deaths), func(t *testing.T) {
			jobs.Run(t, 4, func(ctx context.Context, g *rondo.Group) error {
				computed := 0
				lost, err := bothShardCalls(ctx, g, 23, func() {
					if computed++; computed == deaths[g.ID()] {
						rondotest.From(ctx).Kill(int(g.ID()))
					}
				})
				if len(lost) != len(deaths) || g.Size() != 4-len(deaths) {
					return fmt.Errorf("lost %v, leaving %v", lost, g.Members())
				}
				return err
			})
		})
	}
}

func TestCallsOverShardsFailEverywhereWithOneShard(t *testing.T) {
	errDisk := errors.New("the disk is on fire")
	var agreement check.Agreement
	jobs.Run(t, 3, func(ctx context.Context, g *rondo.Group) (all error) {
		var own error // Only where it happened can the error be wrapped.
		if g.Rank() == 1 {
			own = errDisk
		}
		dst := []int{9}
		_, err := rondo.ReduceShards(ctx, g, dst, 6, rondo.Sum, func(_ context.Context, shard int, out []int) error {
			out[0] = 1
			return map[int]error{3: errDisk}[shard]
		})
		all = errors.Join(check.Failed(err, own, "shard 3", "on fire"), agreement.On("error", err))
		_, err = rondo.ReduceShards(ctx, g, dst, 6, rondo.Sum, func(_ context.Context, shard int, out []int) error {
			out[shard/5] = 1
			return nil
		})
		all = errors.Join(all, check.Failed(err, nil, "panic", "index out of range"), agreement.On("panic", err), check.Equal(dst, []int{9}))
		for _, fatal := range []int{1, 15} { // The first merge is one member's, and the last is everyone's.
			_, _, err = rondo.MergeShards(ctx, g, 6, func(_ context.Context, shard int) (int, error) { return shard, nil }, func(a, b int) int {
				if a+b == fatal {
					panic("cannot merge")
				}
				return a + b
			})
			all = errors.Join(all, check.Failed(err, nil, "cannot merge"))
		}
		return errors.Join(all, reference.StillWorks(ctx, g, 3))
	})
}

func TestCallsOverShardsRequireAllIfAsked(t *testing.T) {
	jobs.Run(t, 3, func(ctx context.Context, g *rondo.Group) error {
		if err := jobs.Kill(ctx, g, 0); err != nil {
			return err
		}
		dst := []int{9}
		result, err := rondo.ReduceShards(ctx, g, dst, 6, rondo.Sum, func(context.Context, int, []int) error { return nil }, rondo.RequireAll())
		return errors.Join(check.Failed(err, rondo.ErrResized), check.Equal(result.Lost, []rondo.ID{0}), check.Equal(dst, []int{9}), reference.StillWorks(ctx, g, 2))
	})
}

func mergeShards[V any](ctx context.Context, g *rondo.Group, leaf func(int) V, merge func(a, b V) V) (V, error) {
	value, _, err := rondo.MergeShards(ctx, g, 5, func(_ context.Context, shard int) (V, error) { return leaf(shard), nil }, merge)
	return value, err
}

func TestCallsMergeMapsStructsAndMessages(t *testing.T) {
	type summary struct {
		Counts map[string]int
		Latest time.Time
		Next   *summary
	}
	jobs.Run(t, 3, func(ctx context.Context, g *rondo.Group) error {
		s, structErr := mergeShards(ctx, g, func(i int) *summary {
			if i == 4 {
				return nil
			}
			return &summary{Counts: map[string]int{}, Latest: time.Unix(int64(i), 0)}
		}, func(a, b *summary) *summary {
			if b != nil {
				a.Counts["merges"] += 1 + b.Counts["merges"]
				a.Latest = b.Latest
			}
			return a
		})
		message, messageErr := mergeShards(ctx, g, func(i int) *wrapperspb.StringValue { return wrapperspb.String(strings.Repeat("x", i)) },
			func(a, b *wrapperspb.StringValue) *wrapperspb.StringValue {
				return wrapperspb.String(a.GetValue() + "," + b.GetValue())
			})
		if err := errors.Join(structErr, messageErr); err != nil {
			return err
		}
		return check.Equal([]string{fmt.Sprint(s.Counts, s.Latest.Unix()), message.GetValue()}, []string{"map[merges:3] 3", ",x,xx,xxx,xxxx"})
	})
}

func TestCallsRefuseToMergeWhatWouldNotArriveWhole(t *testing.T) {
	type tally struct{ Count, hidden int }
	type least struct{ Value *int } // A pointer to 0 would arrive as nil.
	jobs.Run(t, 2, func(ctx context.Context, g *rondo.Group) error {
		_, err := mergeShards(ctx, g, func(i int) map[int][]tally { return map[int][]tally{i: {{1, 2}}} }, func(a, _ map[int][]tally) map[int][]tally { return a })
		_, pointerErr := mergeShards(ctx, g, func(i int) *int { return &i }, func(a, _ *int) *int { return a })
		_, fieldErr := mergeShards(ctx, g, func(i int) least { return least{&i} }, func(a, _ least) least { return a })
		return errors.Join(check.Failed(err, nil, "field hidden of calls_test.tally", "export it"), check.Failed(pointerErr, nil, "*int cannot be sent"),
			check.Failed(fieldErr, nil, "field Value of calls_test.least"), reference.StillWorks(ctx, g, 2))
	})
}
