package strategy_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/rondotest"
	"github.com/rondo-go/rondo/strategy"
	"github.com/rondo-go/rondo/tensor"
)

func variableCases() []tableCase {
	return []tableCase{
		{"VariableFromEachReplicasValue", checkInitPerReplica},
		{"VariableMadeInAReplica", checkLazyVariable},
		{"ListingVariables", checkListing},
		{"AssignAndUpdate", checkAssign},
		{"Workers", func(ctx context.Context, s *strategy.Strategy, p place) {
			expect("workers", must(s.Workers(ctx)), p.workers)
		}},
	}
}

func hundredths(ctx context.Context, s *strategy.Strategy) *strategy.Variable[float32] {
	return must(strategy.NewVariable(ctx, s, "own", nil, func(r *strategy.Replica, v []float32) { v[0] = 0.01 * float32(r.Rank()+1) },
		strategy.SyncOnRead(rondo.Sum), strategy.InitPerReplica()))
}

func sumIs(ctx context.Context, v *strategy.Variable[float32], want float64) {
	if got := float64(must(v.Read(ctx))[0]); math.Abs(got-want) > 1e-6 {
		expect("the sum", got, want)
	}
}

func checkInitPerReplica(ctx context.Context, s *strategy.Strategy, p place) {
	v := hundredths(ctx, s)
	noError(each(ctx, s, func(r *strategy.Replica) { expect("copy", v.On(r)[0], 0.01*float32(r.Rank()+1)) }))
	sumIs(ctx, v, 0.01*float64(p.size()*(p.size()+1)/2))
	fails(errOf(strategy.NewVariable[int](ctx, s, "mirrored own", nil, nil, strategy.InitPerReplica())), "add SyncOnRead")
	if p.workers > 1 {
		_, err := strategy.NewVariable[int](ctx, s, "odd", []int{1 + p.worker}, nil, strategy.SyncOnRead(rondo.Sum), strategy.InitPerReplica())
		expect("shapes that differ are a mismatch", errors.Is(err, rondo.ErrMismatch), true)
	}
}

// The sum of four replicas' own values is the same after a joiner has come, and in a smaller job that restores it.
func TestStrategyOwnInitialValuesThroughAJoinerAndACheckpoint(t *testing.T) {
	path := ownPath(t.TempDir(), 0)
	rondotest.Run(t, 2, program(func(ctx context.Context, s *strategy.Strategy) {
		v := hundredths(ctx, s)
		if s.Size() > 0 {
			sumIs(ctx, v, 0.1)
		}
		if s.IsChief() {
			rondotest.From(ctx).Add(rondo.WithReplicas(1))
		}
		for s.Size() < 5 {
			must(s.Sync(ctx))
		}
		sumIs(ctx, v, 0.1)
		expect("workers of 2, 2 and 1 replicas", must(s.Workers(ctx)), 3)
		noError(s.Save(ctx, path))
	}), rondo.WithReplicas(2), patience)
	rondotest.Run(t, 2, program(func(ctx context.Context, s *strategy.Strategy) {
		v := hundredths(ctx, s)
		must(s.Restore(ctx, path))
		sumIs(ctx, v, 0.1)
	}), patience)
}

func namesOf[T rondo.Element](variables []*strategy.Variable[T]) (names []string) {
	for _, v := range variables {
		names = append(names, v.Name())
	}
	return names
}

// No other case makes variables of these two types.
func checkListing(ctx context.Context, s *strategy.Strategy, _ place) {
	made := must(strategy.NewVariable[uint16](ctx, s, "list c", nil, nil))
	must(strategy.NewVariable[uint16](ctx, s, "list a", nil, nil, strategy.SyncOnRead(rondo.Sum), strategy.Trainable(true)))
	must(strategy.NewVariable[uint16](ctx, s, "list b", nil, nil, strategy.Trainable(false)))
	must(strategy.NewVariable[uint16](ctx, s, "list d", nil, nil, strategy.SyncOnRead(rondo.Sum)))
	must(strategy.NewVariable[uint64](ctx, s, "list e", nil, nil))
	expect("variables", namesOf(strategy.Variables[uint16](s)), []string{"list a", "list b", "list c", "list d"})
	expect("those of another type", namesOf(strategy.Variables[uint64](s)), []string{"list e"})
	trainable := strategy.TrainableVariables[uint16](s)
	expect("trainable variables", namesOf(trainable), []string{"list a", "list c"})
	noError(trainable[1].Assign(ctx, []uint16{9}))
	expect("a listed variable is the one that was made", must(made.Read(ctx)), []uint16{9})
}

func checkAssign(ctx context.Context, s *strategy.Strategy, p place) {
	w := must(strategy.NewVariable[int](ctx, s, "assigned", []int{2}, nil))
	holds := func(want ...int) {
		noError(each(ctx, s, func(r *strategy.Replica) { expect("copy", w.On(r), want) }))
	}
	own := []int{10 + p.worker, 20}
	noError(w.Assign(ctx, own))
	holds(10, 20)
	expect("the caller's slice", own, []int{10 + p.worker, 20})

	fails(w.Assign(ctx, make([]int, 2+(p.worker+1)/p.workers)), "cannot assign 3 elements")
	holds(10, 20)

	gradients := valuesOf(ctx, s, func(*strategy.Replica) tensor.Tensor { return tensor.Vector(1, 2) })
	gradient := must(tensor.Values[int](must(s.Reduce(ctx, rondo.Sum, gradients))))
	noError(w.Update(func(w []int) {
		w[0] -= gradient[0]
		w[1] -= gradient[1]
	}))
	holds(10-p.size(), 20-2*p.size())

	for _, op := range []rondo.Op{rondo.Sum, rondo.Max} {
		v := must(strategy.NewVariable(ctx, s, "assigned "+op.String(), nil, func(_ *strategy.Replica, v []int) { v[0] = 99 }, strategy.SyncOnRead(op)))
		noError(v.Assign(ctx, []int{7}))
		expect(v.Name(), must(v.Read(ctx)), []int{7})
	}
	fails(w.Update(nil), "needs a function")
	noError(each(ctx, s, func(*strategy.Replica) {
		fails(w.Assign(ctx, own), "MergeCall")
		fails(w.Update(func([]int) {}), "MergeCall")
	}))
}

// Each worker offers another value, and the chief dies at each chunk in turn.
func TestStrategyAssignAndWorkersOutliveTheChief(t *testing.T) {
	for chunk, killed := 1, true; killed; chunk += 3 {
		synctest.Test(t, func(t *testing.T) {
			var arm sync.Once
			var read [3][]int
			errs := rondotest.Start(t, 3, program(func(ctx context.Context, s *strategy.Strategy) {
				cluster := rondotest.From(ctx)
				v := must(strategy.NewVariable[int](ctx, s, "v", []int{3}, nil))
				arm.Do(func() { cluster.AtChunk(chunk, func() { cluster.Kill(0) }) })
				noError(v.Assign(ctx, slices.Repeat([]int{1 + taskOf(s)}, 3)))
				expect("workers", must(s.Workers(ctx)), s.Size())
				read[taskOf(s)] = must(v.Read(ctx))
			})).Wait()
			killed = errors.Is(errs[0], rondotest.ErrKilled)
			whole := slices.Equal(read[1], []int{1, 1, 1}) || killed && slices.Equal(read[1], []int{2, 2, 2})
			if errs[1] != nil || errs[2] != nil || !killed && chunk == 1 || !whole || !slices.Equal(read[1], read[2]) {
				t.Fatalf("with a death at chunk %d: %v, %v", chunk, read[1:], errs)
			}
		})
	}
}

// What a joiner assigns on its way to the loop must not replace the job's value.
func TestStrategyJoinerGetsWhatWasAssigned(t *testing.T) {
	var finished atomic.Int32
	rondotest.Run(t, 2, program(func(ctx context.Context, s *strategy.Strategy) {
		v := must(strategy.NewVariable[int](ctx, s, "v", nil, nil))
		noError(v.Assign(ctx, []int{10 + s.Size()}))
		noError(v.Update(func(v []int) { v[0]++ }))
		if s.IsChief() {
			rondotest.From(ctx).Add()
		}
		for s.Size() < 3 {
			must(s.Sync(ctx))
		}
		expect("value", must(v.Read(ctx)), []int{13})
		finished.Add(1)
	}), patience)
	if finished.Load() != 3 {
		t.Errorf("%d workers finished, want 3", finished.Load())
	}
}
