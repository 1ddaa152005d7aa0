package strategy_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/rondotest"
	"github.com/rondo-go/rondo/strategy"
	"github.com/rondo-go/rondo/tests/internal/scale"
)

func checkLazyVariable(ctx context.Context, s *strategy.Strategy, p place) {
	for round := range 2 {
		noError(each(ctx, s, func(r *strategy.Replica) {
			own := int16(10 + r.Rank())
			fill := func(_ *strategy.Replica, v []int16) { v[5] = own }
			v := must(strategy.LazyVariable(ctx, r, "lazy", []int{2, 3}, fill))
			expect("the first replica's value, kept from round to round", v.On(r)[5], int16(10+round))
			v.On(r)[5]++
			v = must(strategy.LazyVariable(ctx, r, "lazy own", []int{6}, fill, strategy.SyncOnRead(rondo.Max), strategy.InitPerReplica()))
			expect("the value from this replica's own init", v.On(r)[5], own)
		}))
	}
	variables := strategy.Variables[int16](s)
	expect("variables", namesOf(variables), []string{"lazy", "lazy own"})
	expect("the greatest", must(variables[1].Read(ctx))[5], int16(9+p.size()))
	must(strategy.NewVariable[int](ctx, s, "eager", nil, nil))
	noError(each(ctx, s, func(r *strategy.Replica) {
		fails(errOf(strategy.LazyVariable[int16](ctx, r, "lazy", []int{3, 2}, nil)), "[2 3]", "[3 2]")
		fails(errOf(strategy.LazyVariable[int32](ctx, r, "lazy", []int{2, 3}, nil)), "int16", "int32")
		fails(errOf(strategy.LazyVariable[int16](ctx, r, "lazy", []int{2, 3}, nil, strategy.SyncOnRead(rondo.Sum))), "mirrored", "SyncOnRead(sum)")
		fails(errOf(strategy.LazyVariable[int](ctx, r, "eager", nil, nil)), "already")
	}))
}

// lazyJob trains for six steps with variables that only its step function makes. "steps" counts from 100, and "rare",
// which only the first and the last step ask for, counts the samples of those two.
type lazyJob struct {
	path    string // of a checkpoint to restore, if not empty
	during  func(context.Context, *strategy.Replica, int)
	between func(context.Context, *strategy.Strategy, int) bool
}

func (j lazyJob) train(ctx context.Context, s *strategy.Strategy) {
	data := must(strategy.FromSlice(s, "samples", upTo(36), 6))
	if j.path != "" {
		must(s.Restore(ctx, j.path))
	}
	for _, err := range strategy.Steps(ctx, data, func(ctx context.Context, r *strategy.Replica, b strategy.Batch[int]) (bool, error) {
		step := data.Position().Step
		steps, err := strategy.LazyVariable(ctx, r, "steps", nil, func(_ *strategy.Replica, v []int) { v[0] = 100 })
		if err != nil {
			return false, err
		}
		steps.On(r)[0]++
		if step == 0 || step == 5 {
			rare, err := strategy.LazyVariable[int](ctx, r, "rare", nil, nil, strategy.SyncOnRead(rondo.Sum))
			if err != nil {
				return false, err
			}
			rare.On(r)[0] += len(b.Samples)
		}
		if j.during != nil {
			j.during(ctx, r, step)
		}
		return true, nil
	}) {
		noError(err)
		if j.between != nil && !j.between(ctx, s, data.Position().Step) {
			return
		}
	}
	variables := strategy.Variables[int](s)
	expect("trainable variables", namesOf(strategy.TrainableVariables[int](s)), []string{"steps"})
	expect("samples of two steps", must(variables[0].Read(ctx)), []int{12})
	expect("steps", must(variables[1].Read(ctx)), []int{106})
}

func TestStrategyRedoesTheStepThatMadeALazyVariable(t *testing.T) {
	for victim := range 2 {
		job := lazyJob{during: func(ctx context.Context, r *strategy.Replica, _ int) {
			if r.Group().ID() == rondo.ID(2*victim) {
				rondotest.From(ctx).Kill(victim)
			}
		}}
		errs := rondotest.Start(t, 3, program(job.train), rondo.WithReplicas(2), patience).Wait()
		if errs[victim] == nil || errs[1-victim] != nil || errs[2] != nil {
			t.Errorf("only worker %d should fail: %v", victim, errs)
		}
	}
}

// The chief dies at each chunk in turn, so also while the variable is being made. Its value then comes from the next worker.
func TestStrategyLazyVariableOutlivesADeathAtAnyChunk(t *testing.T) {
	stride := 19
	if *scale.Long {
		stride = 1
	}
	for chunk, killed := 1, true; killed; chunk += stride {
		synctest.Test(t, func(t *testing.T) {
			var arm sync.Once
			var read [3]int
			errs := rondotest.Start(t, 3, program(func(ctx context.Context, s *strategy.Strategy) {
				cluster := rondotest.From(ctx)
				arm.Do(func() { cluster.AtChunk(chunk, func() { cluster.Kill(0) }) })
				data := must(strategy.FromSlice(s, "samples", upTo(2), 1))
				for _, err := range strategy.Steps(ctx, data, func(ctx context.Context, r *strategy.Replica, _ strategy.Batch[int]) (bool, error) {
					v, err := strategy.LazyVariable(ctx, r, "v", nil, func(r *strategy.Replica, v []int) { v[0] = 100 * int(r.Group().ID()) })
					if err == nil {
						v.On(r)[0]++
					}
					return true, err
				}) {
					noError(err)
				}
				read[taskOf(s)] = must(strategy.Variables[int](s)[0].Read(ctx))[0]
			}), rondo.WithReplicas(2)).Wait()
			killed = errors.Is(errs[0], rondotest.ErrKilled)
			if errs[1] != nil || errs[2] != nil || !killed && chunk == 1 || read[1] != read[2] || read[1] != 2 && read[1] != 202 {
				t.Fatalf("with a death at chunk %d: %v, %v", chunk, read[1:], errs)
			}
		})
	}
}

// A joiner takes part in saving a checkpoint, and so does a job that has restored that one, before either has asked for "rare".
func TestStrategyLazyVariablesPassThroughWorkersThatNeverAskedForThem(t *testing.T) {
	dir := t.TempDir()
	var saved atomic.Int32
	first := lazyJob{between: func(ctx context.Context, s *strategy.Strategy, step int) bool {
		switch step {
		case 1:
			// Worker 1 would take its part of the sum along, so the chief is given all of it.
			noError(strategy.Variables[int](s)[0].Assign(ctx, []int{6}))
			if taskOf(s) == 1 {
				rondotest.From(ctx).Add()
				return false
			}
		case 3:
			expect("trainable variables", namesOf(strategy.TrainableVariables[int](s)), []string{"steps"})
			noError(s.Save(ctx, ownPath(dir, 0)))
			saved.Add(1)
		}
		return true
	}}
	rondotest.Run(t, 2, program(first.train), rondo.WithReplicas(2), rondo.WithMinReplicas(4), patience)
	second := lazyJob{path: ownPath(dir, 0), between: func(ctx context.Context, s *strategy.Strategy, step int) bool {
		expect("the step after the checkpoint", step, 4)
		noError(s.Save(ctx, ownPath(dir, 1)))
		return false
	}}
	rondotest.Run(t, 3, program(second.train), patience)
	third := lazyJob{path: ownPath(dir, 1), during: func(_ context.Context, _ *strategy.Replica, step int) {
		expect("it goes on from the checkpoint", step >= 4, true)
	}}
	rondotest.Run(t, 1, program(third.train), rondo.WithReplicas(2), patience)
	if saved.Load() != 2 {
		t.Errorf("%d workers saved, want the founder and the joiner", saved.Load())
	}
}

func TestStrategyJoinerThatAsksForAnotherLazyVariableLeavesAlone(t *testing.T) {
	errs := rondotest.Start(t, 2, strategy.PerWorker(func(ctx context.Context, s *strategy.Strategy) error {
		shape := []int{s.Size()}
		ask := func(ctx context.Context, r *strategy.Replica) (*strategy.Variable[int], error) {
			return strategy.LazyVariable[int](ctx, r, "v", shape, nil)
		}
		if s.Size() > 0 {
			must(strategy.Run(ctx, s, ask))
		}
		if s.IsChief() {
			rondotest.From(ctx).Add()
		}
		for s.Size() < 6 {
			must(s.Sync(ctx))
		}
		return errOf(strategy.Run(ctx, s, ask))
	}), rondo.WithReplicas(2), patience).Wait()
	if errs[0] != nil || errs[1] != nil {
		t.Errorf("only the joiner should fail: %v", errs)
	}
	fails(errs[2], `variable "v" is mirrored int64 [4]`, "[0]")
}

func TestStrategyRefusesADamagedListOfLazyVariables(t *testing.T) {
	path := ownPath(t.TempDir(), 0)
	rondotest.Run(t, 1, program(func(ctx context.Context, s *strategy.Strategy) {
		lazyJob{}.train(ctx, s)
		noError(s.Save(ctx, path))
	}))
	whole := must(os.ReadFile(path))
	for _, c := range []struct{ old, damaged, want string }{
		{`\"rare\"`, `\"rate\"`, `"rate", and has no value`},
		{`\"sum\"`, `\"sun\"`, "which is no op"},
		{`\"sum\"`, `\"xor\"`, "cannot be read as the xor"},
		{`:true`, `:trap`, "corrupt: rondo.lazy"},
	} {
		noError(os.WriteFile(path, bytes.Replace(whole, []byte(c.old), []byte(c.damaged), 1), 0o600))
		rondotest.Run(t, 1, program(func(ctx context.Context, s *strategy.Strategy) {
			fails(errOf(s.Restore(ctx, path)), path, c.want)
			expect("variables", len(strategy.Variables[int](s)), 0)
		}))
	}
}
