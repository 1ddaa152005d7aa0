package calls_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"testing"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/rondotest"
	"github.com/rondo-go/rondo/tests/internal/check"
	"github.com/rondo-go/rondo/tests/internal/jobs"
	"github.com/rondo-go/rondo/tests/internal/reference"
)

// A shardCall makes one of the two shard calls and checks its bits. visit is called for each shard computed.
type shardCall func(ctx context.Context, g *rondo.Group, shards int, visit func(shard int), opts ...rondo.CallOption) error

var shardCalls = map[string]shardCall{
	"ReduceShards": func(ctx context.Context, g *rondo.Group, shards int, visit func(int), opts ...rondo.CallOption) error {
		sum := make([]float32, 600)
		_, err := rondo.ReduceShards(ctx, g, sum, shards, rondo.Sum, func(_ context.Context, shard int, out []float32) error {
			visit(shard)
			copy(out, rough(shard))
			return nil
		}, opts...)
		if err != nil {
			return err
		}
		return check.Equal(bitsOf(sum), bitsOf(tree(0, shards, rough, add)))
	},
	"MergeShards": func(ctx context.Context, g *rondo.Group, shards int, visit func(int), opts ...rondo.CallOption) error {
		text, _, err := rondo.MergeShards(ctx, g, shards, func(_ context.Context, shard int) (string, error) {
			visit(shard)
			return fmt.Sprint(shard), nil
		}, brackets, opts...)
		if err != nil {
			return err
		}
		return check.Equal([]string{text}, []string{tree(0, shards, func(i int) string { return fmt.Sprint(i) }, brackets)})
	},
}

func forBothShardCalls(t *testing.T, test func(*testing.T, shardCall)) {
	for name, call := range shardCalls {
		t.Run(name, func(t *testing.T) { test(t, call) })
	}
}

// A shardLog records who computed each shard in each of a job's calls.
type shardLog struct {
	mu     sync.Mutex
	visits map[[2]int][]rondo.ID
}

func (l *shardLog) visitor(g *rondo.Group, call int) func(int) {
	return func(shard int) {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.visits == nil {
			l.visits = map[[2]int][]rondo.ID{}
		}
		l.visits[[2]int{call, shard}] = append(l.visits[[2]int{call, shard}], g.ID())
	}
}

// owners returns who computed each shard of a call, apart from the dead, and fails the test unless that is one member.
func (l *shardLog) owners(t *testing.T, call, shards int, dead ...rondo.ID) (owners []rondo.ID) {
	t.Helper()
	for shard := range shards {
		ids := slices.DeleteFunc(l.visits[[2]int{call, shard}], func(id rondo.ID) bool { return slices.Contains(dead, id) })
		if len(ids) != 1 {
			t.Fatalf("in call %d, shard %d was computed by %v", call, shard, ids)
		}
		owners = append(owners, ids[0])
	}
	return owners
}

// moves counts the shards that changed owner, by their old and by their new one.
func moves(before, after []rondo.ID) (from, to map[rondo.ID]int) {
	from = map[rondo.ID]int{}
	to = map[rondo.ID]int{}
	for shard := range before {
		if before[shard] != after[shard] {
			from[before[shard]]++
			to[after[shard]]++
		}
	}
	return from, to
}

func TestCallsOverShardsMoveOnlyThoseOfTheDead(t *testing.T) {
	const workers, shards = 16, 160
	forBothShardCalls(t, func(t *testing.T, call shardCall) {
		var log shardLog
		jobs.Run(t, workers, func(ctx context.Context, g *rondo.Group) error {
			// The last worker dies in call 1, and the first between calls 2 and 3.
			for i := range 4 {
				visit := log.visitor(g, i)
				if i == 1 && g.ID() == workers-1 {
					visit = func(int) { rondotest.From(ctx).Kill(workers - 1) }
				}
				if i == 3 {
					if err := jobs.Lose(ctx, g, 0); err != nil {
						return err
					}
				}
				if err := call(ctx, g, shards, visit); err != nil {
					return err
				}
			}
			return nil
		})
		for i, want := range []map[rondo.ID]int{{workers - 1: 10}, {}, {0: 11}} {
			from, to := moves(log.owners(t, i, shards), log.owners(t, i+1, shards))
			if !maps.Equal(from, want) || slices.Contains(slices.Collect(maps.Values(to)), 2) {
				t.Errorf("after call %d shards moved from %v to %v, want from %v and one to each", i, from, to, want)
			}
		}
	})
}

func TestCallsOverShardsKeepWhatSurvivorsComputedThroughDeathsInTheExchange(t *testing.T) {
	forBothShardCalls(t, func(t *testing.T, call shardCall) {
		for chunk := 1; chunk <= 4; chunk++ {
			var log shardLog
			jobs.Run(t, 5, func(ctx context.Context, g *rondo.Group) error {
				c, visit := rondotest.From(ctx), log.visitor(g, 0)
				return call(ctx, g, 37, func(shard int) {
					visit(shard)
					switch {
					case g.ID() == 0 && shard == 0:
						c.AtChunk(chunk, func() { c.Kill(0) })
					case g.ID() == 3 && shard < 8: // It has inherited that one.
						c.Kill(3)
					}
				})
			})
			for shard, id := range log.owners(t, 0, 37, 0, 3) {
				if shard >= 8 && shard < 16 && id != 1 {
					t.Errorf("shard %d went from the living member 1 to %d", shard, id)
				}
			}
		}
	})
}

// stage is how far the job of a joiner has come.
type stage struct{ number byte }

func (s *stage) MarshalBinary() ([]byte, error) { return []byte{s.number}, nil }

func (s *stage) UnmarshalBinary(data []byte) error {
	s.number = data[0]
	return nil
}

func TestCallsOverShardsGiveAJoinerOnlyItsShareAndTellItWhich(t *testing.T) {
	const shards = 60
	forBothShardCalls(t, func(t *testing.T, call shardCall) {
		var log shardLog
		// Before call 1 a founder dies, before calls 2 and 3 a worker joins, and before call 4 the founders leave.
		sizes := []int{4, 3, 4, 5, 2}
		jobs.Run(t, 4, func(ctx context.Context, g *rondo.Group) (err error) {
			for at := (stage{}); int(at.number) < len(sizes) && err == nil; at.number++ {
				switch {
				case g.ID() < 0:
				case at.number == 1:
					err = jobs.Lose(ctx, g, 1)
				case at.number == 4 && g.ID() < 4:
					return nil
				case (at.number == 2 || at.number == 3) && g.ID() == 0:
					rondotest.From(ctx).Add()
				}
				for err == nil && g.Size() != sizes[at.number] {
					_, err = rondo.Sync(ctx, g, &at)
				}
				if err == nil {
					err = computesWhatItWasTold(ctx, g, call, shards, log.visitor(g, int(at.number)))
				}
			}
			return err
		})
		for i, want := range map[int]map[rondo.ID]int{1: {4: 15}, 2: {5: 12}, 3: {4: 18, 5: 18}} {
			if _, to := moves(log.owners(t, i, shards), log.owners(t, i+1, shards)); !maps.Equal(to, want) {
				t.Errorf("after call %d shards moved to %v, want %v", i, to, want)
			}
		}
	})
}

func computesWhatItWasTold(ctx context.Context, g *rondo.Group, call shardCall, shards int, visit func(int), opts ...rondo.CallOption) error {
	told, _, err := rondo.OwnShards(ctx, g, shards, opts...)
	if err != nil {
		return err
	}
	var computed []int
	err = call(ctx, g, shards, func(shard int) {
		visit(shard)
		computed = append(computed, shard)
	}, opts...)
	return errors.Join(err, check.Equal(computed, told))
}

func TestCallsOverShardsStartAfreshOnceTheyAreTooScattered(t *testing.T) {
	const workers, shards = 32, 10_000
	var fresh []int // The sizes at which the last replica, which stays to the end, had one run of shards.
	jobs.Run(t, 1, func(ctx context.Context, g *rondo.Group) error {
		for {
			// The first call finds that a member has left, and the second begins with those that remain.
			if _, _, err := rondo.OwnShards(ctx, g, shards); err != nil {
				return err
			}
			own, _, err := rondo.OwnShards(ctx, g, shards)
			if err != nil || g.Rank() == 0 || g.Size() == 16 {
				return err
			}
			if g.ID() == workers-1 && own[len(own)-1]-own[0] == len(own)-1 {
				fresh = append(fresh, g.Size())
			}
		}
	}, rondo.WithReplicas(workers))
	if len(fresh) != 2 || fresh[0] != workers || fresh[1] > workers-8 {
		t.Errorf("the shards were dealt afresh at the sizes %v", fresh)
	}
}

func TestCallsOverShardsGoOnlyToThoseWhoCanComputeThem(t *testing.T) {
	const workers, shards = 5, 40
	// Each shard is on two neighbouring members.
	has := func(id rondo.ID, shard int) bool { return shard%workers == int(id) || (shard+1)%workers == int(id) }
	forBothShardCalls(t, func(t *testing.T, call shardCall) {
		var log shardLog
		var agreement check.Agreement
		jobs.Run(t, workers, func(ctx context.Context, g *rondo.Group) error {
			able := rondo.CanCompute(func(shard int) bool { return has(g.ID(), shard) })
			if err := computesWhatItWasTold(ctx, g, call, shards, log.visitor(g, 0), able); err != nil {
				return err
			}
			dieIf := func(victim rondo.ID, visit func(int)) func(int) {
				if g.ID() == victim {
					return func(int) { rondotest.From(ctx).Kill(int(victim)) }
				}
				return visit
			}
			if err := call(ctx, g, shards, dieIf(2, log.visitor(g, 1)), able); err != nil {
				return err
			}
			err := call(ctx, g, shards, dieIf(3, func(int) {}), able)
			if g.ID() == 3 {
				return err
			}
			return errors.Join(check.Failed(err, rondo.ErrResized, "can compute shard 2, or 7 others"), agreement.On("error", err),
				check.Failed(call(ctx, g, shards, nil, able), rondo.ErrInvalid, "no member can compute shard 2"), reference.StillWorks(ctx, g, 3))
		})
		before, after := log.owners(t, 0, shards), log.owners(t, 1, shards)
		counts := make([]int, workers)
		for shard := range shards {
			counts[before[shard]]++
			if !has(before[shard], shard) || !has(after[shard], shard) {
				t.Errorf("shard %d went to %d and then to %d", shard, before[shard], after[shard])
			}
		}
		if from, _ := moves(before, after); !maps.Equal(from, map[rondo.ID]int{2: counts[2]}) || slices.Max(counts) > shards/workers+1 {
			t.Errorf("the members had %v shards, and then they moved from %v", counts, from)
		}
	})
}

func TestCallsOverShardsRefuseOptionsThatDifferOrFail(t *testing.T) {
	everything := rondo.CanCompute(func(int) bool { return true })
	forBothShardCalls(t, func(t *testing.T, call shardCall) {
		jobs.Run(t, 3, func(ctx context.Context, g *rondo.Group) error {
			try := func(odd, usual rondo.CallOption) error {
				if g.Rank() == 1 {
					usual = odd
				}
				return call(ctx, g, 6, func(int) {}, usual)
			}
			_, _, ownErr := rondo.OwnShards(ctx, g, 0)
			return errors.Join(
				check.Failed(ownErr, rondo.ErrInvalid, "OwnShards", "0 shards"),
				check.Failed(try(rondo.Balanced(), nil), rondo.ErrMismatch, "balanced"),
				check.Failed(try(nil, everything), rondo.ErrMismatch, "CanCompute"),
				check.Failed(try(rondo.CanCompute(nil), everything), rondo.ErrInvalid, "CanCompute is nil"),
				check.Failed(try(rondo.CanCompute(func(int) bool { panic("no disk") }), everything), nil, "replica 1", "no disk"),
				try(nil, nil), try(everything, everything), try(rondo.Balanced(), rondo.Balanced()))
		})
	})
}

// releasedBits is what the first release gives for the call below, on 1 replica and on 5.
const releasedBits = "bee78e18b0a72c7b"

func TestCallsOverShardsGiveTheBitsOfTheRelease(t *testing.T) {
	odd := func(g *rondo.Group) rondo.CallOption {
		return rondo.CanCompute(func(shard int) bool { return shard%2 == int(g.ID())%2 })
	}
	jobs.Run(t, 5, func(ctx context.Context, g *rondo.Group) error {
		for i, opts := range [][]rondo.CallOption{nil, nil, {rondo.Balanced()}, {odd(g)}, {odd(g), rondo.Balanced()}} {
			if i == 1 {
				if err := jobs.Kill(ctx, g, 0); err != nil {
					return err
				}
			}
			mean := make([]float32, 3000)
			_, err := rondo.ReduceShards(ctx, g, mean, 101, rondo.Mean, func(_ context.Context, shard int, out []float32) error {
				for j := range out {
					out[j] = float32(math.Ldexp(float64((shard*7919+j*104729)%2001-1000), (shard+j)%40-20))
				}
				return nil
			}, opts...)
			if got := fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, mean)))[:16]; err != nil || got != releasedBits {
				return fmt.Errorf("call %d: the hash is %s and the error %w", i, got, err)
			}
		}
		return nil
	}, rondo.WithChunkSize(2048))
}

func TestOwnShardsForetellsTheNextCallEvenIfAMemberDiesInIt(t *testing.T) {
	const shards = 24
	for chunk := 1; chunk < 32; chunk++ {
		jobs.Run(t, 4, func(ctx context.Context, g *rondo.Group) error {
			if c := rondotest.From(ctx); g.ID() == 3 {
				c.AtChunk(chunk, func() { c.Kill(3) })
			}
			// Only the first can take over from the last, and must then pass some of its own shards on.
			able := rondo.CanCompute(func(shard int) bool { return shard < 18 || g.ID() == 0 || g.ID() == 3 })
			own, _, err := rondo.OwnShards(ctx, g, shards, able)
			if err != nil {
				return err
			}
			next, result, err := rondo.OwnShards(ctx, g, shards, able)
			if err != nil || len(result.Lost) > 0 {
				return err
			}
			return check.Equal(next, own)
		})
	}
}
