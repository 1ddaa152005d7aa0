package chaos_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/rondotest"
	"github.com/rondo-go/rondo/tests/internal/check"
	"github.com/rondo-go/rondo/tests/internal/jobs"
)

const shardTime = 10 * time.Millisecond

// timedShards makes a balanced call in which work does each shard, checks that each counts once, and returns how long it took.
func timedShards(ctx context.Context, g *rondo.Group, shards int, work func(shard int) error) (time.Duration, error) {
	start, counts := time.Now(), make([]int32, shards)
	_, err := rondo.ReduceShards(ctx, g, counts, shards, rondo.Sum, func(_ context.Context, shard int, out []int32) error {
		out[shard] = 1
		return work(shard)
	}, rondo.Balanced())
	if err == nil {
		err = check.Equal(counts, slices.Repeat([]int32{1}, shards))
	}
	return time.Since(start), err
}

// bestTime is that of the best division among three members and one that is five times slower.
func bestTime(shards int) time.Duration {
	ticks := 1
	for 3*ticks+ticks/5 < shards {
		ticks++
	}
	return time.Duration(ticks) * shardTime
}

func TestABalancedCallIsNearTheBestDivision(t *testing.T) {
	for _, shards := range []int{12, 16, 20, 32, 64, 160, 1000} {
		bubble(t, fmt.Sprint(shards, " shards"), func(t *testing.T) {
			jobs.Run(t, 4, func(ctx context.Context, g *rondo.Group) error {
				// The first call knows nothing of the members. Before the third, another member becomes the slow one.
				for call, slow := range []rondo.ID{2, 2, 0, 0} {
					took, err := timedShards(ctx, g, shards, func(int) error {
						time.Sleep(shardTime)
						if g.ID() == slow {
							time.Sleep(4 * shardTime)
						}
						return nil
					})
					ratio := float64(took) / float64(bestTime(shards))
					if err != nil || ratio > 1.5 {
						return fmt.Errorf("call %d took %.2f times the best, with the error %w", call, ratio, err)
					}
					if g.Rank() == 0 {
						t.Logf("call %d: %.2f times the best", call, ratio)
					}
				}
				return nil
			})
		})
	}
}

func TestABalancedCallSharesOutCostlyShards(t *testing.T) {
	bubble(t, "the last quarter costs 20 times more", func(t *testing.T) {
		jobs.Run(t, 4, func(ctx context.Context, g *rondo.Group) error {
			start := time.Now()
			_, _, err := rondo.MergeShards(ctx, g, 160, func(_ context.Context, shard int) (int, error) {
				time.Sleep(shardTime * time.Duration(1+shard/120*19))
				return shard, nil
			}, func(a, b int) int { return a + b }, rondo.Balanced())
			if took, best := time.Since(start), (120+40*20)/4*shardTime; took > best*3/2 {
				return fmt.Errorf("it took %v, and the best is %v", took, best)
			}
			return err
		})
	})
}

func TestABalancedCallMovesNothingAmongEquals(t *testing.T) {
	bubble(t, "with a tenth of noise", func(t *testing.T) {
		jobs.Run(t, 4, func(ctx context.Context, g *rondo.Group) error {
			_, err := timedShards(ctx, g, 160, func(shard int) error {
				time.Sleep(shardTime + shardTime*time.Duration(shard*7%11)/100)
				if shard/40 != g.Rank() {
					return fmt.Errorf("it went to rank %d", g.Rank())
				}
				return nil
			})
			return err
		})
	})
}

func TestABalancedCallOutlivesADeathAtAnyShard(t *testing.T) {
	const shards = 48
	for _, victim := range []rondo.ID{0, 3} {
		for _, moment := range momentsOf(12, int(victim)) {
			bubble(t, fmt.Sprint("worker ", victim, " at moment ", moment), func(t *testing.T) {
				var visits [shards]atomic.Int32
				jobs.Run(t, 4, func(ctx context.Context, g *rondo.Group) error {
					if g.ID() == victim {
						time.AfterFunc(time.Duration(moment)*shardTime, func() { rondotest.From(ctx).Kill(int(victim)) })
					}
					_, err := timedShards(ctx, g, shards, func(shard int) error {
						time.Sleep(shardTime * time.Duration(1+g.ID()/3*4))
						if g.ID() != victim && visits[shard].Add(1) > 1 {
							return errors.New("a survivor had computed it already")
						}
						return nil
					})
					if err == nil && g.Size() != 3 {
						return errors.New("the call ended before the death")
					}
					return err
				})
			})
		}
	}
}

func TestABalancedCallFailsEverywhereWithAnyShard(t *testing.T) {
	for _, bad := range []int{0, 5, 11} {
		bubble(t, fmt.Sprint("shard ", bad), func(t *testing.T) {
			jobs.Run(t, 2, func(ctx context.Context, g *rondo.Group) error {
				_, failure := timedShards(ctx, g, 12, func(shard int) error {
					if time.Sleep(shardTime); shard == bad {
						panic("no disk")
					}
					return nil
				})
				hurried, cancel := context.WithTimeout(ctx, 2*shardTime)
				defer cancel()
				rest := func(int) error {
					time.Sleep(shardTime)
					return nil
				}
				_, late := timedShards(hurried, g, 12, rest)
				_, err := timedShards(ctx, g, 12, rest)
				return errors.Join(check.Failed(failure, nil, "ReduceShards", "no disk"), check.Failed(late, context.DeadlineExceeded), err)
			})
		})
	}
}

func TestABalancedCallOutlivesAShardThatEndsItsGoroutine(t *testing.T) {
	bubble(t, "on worker 1", func(t *testing.T) {
		errs := rondotest.Start(t, 3, func(ctx context.Context, g *rondo.Group) error {
			_, err := timedShards(ctx, g, 12, func(int) error {
				if time.Sleep(shardTime); g.ID() == 1 {
					runtime.Goexit()
				}
				return nil
			})
			return err
		}).Wait()
		if errs[0] != nil || errs[2] != nil || !strings.Contains(fmt.Sprint(errs[1]), "ended its goroutine") {
			t.Errorf("got %v", errs)
		}
	})
}
