package tests

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"testing"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/rondotest"
	"github.com/rondo-go/rondo/strategy"
	"github.com/rondo-go/rondo/tensor"
)

func strategyInputCases() []strategyCase {
	return []strategyCase{
		{"InputFunction", strategyCheckInputFunction},
		{"UnevenPipelines", strategyCheckUnevenPipelines},
		{"DatasetFromSlices", strategyCheckSlices},
		{"UnevenBatchesAndShuffling", strategyCheckShuffle},
		{"PrefetchDevice", strategyCheckPrefetchDevice},
		{"InputErrors", strategyCheckInputErrors},
	}
}

// strategySource makes a generator of the values that fn lists.
func strategySource(fn func(strategy.InputContext) []int) strategy.Source[int] {
	return func(_ context.Context, in strategy.InputContext) iter.Seq2[int, error] {
		return func(yield func(int, error) bool) {
			for _, value := range fn(in) {
				if !yield(value, nil) {
					return
				}
			}
		}
	}
}

// strategyBatches returns the batches of this worker's replicas in each step.
func strategyBatches[T any](ctx context.Context, d *strategy.Dataset[T]) (steps [][]strategy.Batch[T], err error) {
	for batches, err := range strategy.Steps(ctx, d, func(_ context.Context, _ *strategy.Replica, b strategy.Batch[T]) (strategy.Batch[T], error) {
		return b, nil
	}) {
		if err != nil {
			return nil, err
		}
		steps = append(steps, batches)
	}
	return steps, nil
}

// strategyLocalSteps joins the samples of this worker's replicas in each step.
func strategyLocalSteps(ctx context.Context, d *strategy.Dataset[int]) (steps [][]int) {
	for _, batches := range strategyMust(strategyBatches(ctx, d)) {
		joined := []int{}
		for _, b := range batches {
			joined = append(joined, b.Samples...)
		}
		steps = append(steps, joined)
	}
	return steps
}

// strategyJoinedSteps joins the samples of all replicas in each step.
func strategyJoinedSteps[T any](ctx context.Context, d *strategy.Dataset[T], numbers func(T) []int) (steps [][]int) {
	for joined, err := range strategy.Steps(ctx, d, func(ctx context.Context, r *strategy.Replica, b strategy.Batch[T]) (tensor.Tensor, error) {
		if even := b.Total / r.Size(); len(b.Samples) != even && len(b.Samples) != even+1 {
			return tensor.Tensor{}, fmt.Errorf("%d of %d samples is not an even share", len(b.Samples), b.Total)
		}
		var own []int
		for _, sample := range b.Samples {
			own = append(own, numbers(sample)...)
		}
		return r.AllGather(ctx, tensor.Vector(own...), 0)
	}) {
		strategyOK(err)
		steps = append(steps, strategyMust(tensor.Values[int](joined[0])))
	}
	return steps
}

func strategyCheckInputFunction(ctx context.Context, s *strategy.Strategy, p strategyPlace) {
	for _, length := range []int{20, 10} {
		d := strategyMust(strategy.FromPipelines(s, fmt.Sprint("range ", length), strategySource(func(in strategy.InputContext) []int {
			strategyWant("input context", in, strategy.InputContext{Replicas: p.size(), Pipelines: p.workers, Pipeline: p.worker})
			return strategyRange(length)
		})))
		want := slices.Collect(slices.Chunk(strategyRange(length), p.replicas))
		strategyWant("steps", strategyLocalSteps(ctx, d), want)
		strategyWant("position", d.Position(), strategy.Position{Epoch: 1, Step: len(want)})
		strategyWant("steps after the end", strategyLocalSteps(ctx, d), nil)
		d.Reset()
		strategyWant("steps after a restart", strategyLocalSteps(ctx, d), want)
	}
}

// Worker w has 5w values. Those that run out feed empty batches.
func strategyCheckUnevenPipelines(ctx context.Context, s *strategy.Strategy, p strategyPlace) {
	d := strategyMust(strategy.FromPipelines(s, "uneven", strategySource(func(in strategy.InputContext) []int {
		strategyWant("pipeline", in.Pipeline, p.worker)
		return strategyRange(5 * in.Pipeline)
	}), strategy.Epochs(2)))
	steps, own := strategyLocalSteps(ctx, d), strategyRange(5*p.worker)
	strategyWant("steps", len(steps), 2*((5*(p.workers-1)+p.replicas-1)/p.replicas))
	strategyWant("values", fmt.Sprint(slices.Concat(steps...)), fmt.Sprint(slices.Concat(own, own)))
}

func strategyCheckSlices(ctx context.Context, s *strategy.Strategy, _ strategyPlace) {
	type sample struct {
		x [2]int
		y int
	}
	samples := []sample{{[2]int{1, 2}, 5}, {[2]int{6, 12}, 4}, {[2]int{2, 4}, 3}, {[2]int{5, 10}, 2}, {[2]int{3, 6}, 1}, {[2]int{4, 8}, 0}}
	d := strategyMust(strategy.FromSlice(s, "slices", samples, 6, strategy.Epochs(2)))
	want := []int{1, 2, 5, 6, 12, 4, 2, 4, 3, 5, 10, 2, 3, 6, 1, 4, 8, 0}
	strategyWant("steps", strategyJoinedSteps(ctx, d, func(s sample) []int { return append(s.x[:], s.y) }), [][]int{want, want})
}

func strategyCheckShuffle(ctx context.Context, s *strategy.Strategy, _ strategyPlace) {
	itself, all := func(n int) []int { return []int{n} }, strategyRange(23)
	stream := strategyMust(strategy.FromSeq(s, "stream", strategySource(func(strategy.InputContext) []int { return all }), 11))
	strategyWant("steps", strategyJoinedSteps(ctx, stream, itself), [][]int{all[:11], all[11:22], all[22:]})

	steps := strategyJoinedSteps(ctx, strategyMust(strategy.FromSlice(s, "shuffled", all, 11, strategy.Epochs(2), strategy.Shuffle(0))), itself)
	first, second := slices.Concat(steps[:3]...), slices.Concat(steps[3:]...)
	strategyWant("the orders differ", slices.Equal(first, second) || slices.Equal(first, all), false)
	strategyWant("first epoch", slices.Sorted(slices.Values(first)), all)
	strategyWant("second epoch", slices.Sorted(slices.Values(second)), all)
}

func strategyCheckPrefetchDevice(ctx context.Context, s *strategy.Strategy, p strategyPlace) {
	samples := strategyRange(p.size())
	for local, b := range strategyMust(strategyBatches(ctx, strategyMust(strategy.FromSlice(s, "to device", samples, len(samples)))))[0] {
		strategyWant("device", b.Device, s.Devices()[local])
	}
	for _, b := range strategyMust(strategyBatches(ctx, strategyMust(strategy.FromSlice(s, "to host", samples, len(samples), strategy.FetchToHost()))))[0] {
		strategyWant("host device", b.Device, s.Devices()[0])
	}
}

func strategyCheckInputErrors(ctx context.Context, s *strategy.Strategy, p strategyPlace) {
	broken := strategyMust(strategy.FromSeq(s, "broken", func(context.Context, strategy.InputContext) iter.Seq2[int, error] {
		return func(yield func(int, error) bool) {
			for i := 0; yield(i, nil); i++ {
				if i == 5 && p.worker == 0 {
					yield(0, errStrategyTest)
					return
				}
			}
		}
	}, 2))
	strategyFails(strategyErr(strategyBatches(ctx, broken)), `"broken"`, errStrategyTest.Error())
	if p.workers > 1 {
		unequal := strategyMust(strategy.FromSlice(s, "unequal", strategyRange(8+min(p.worker, 1)), 4))
		strategyFails(strategyErr(strategyBatches(ctx, unequal)), "differs in length")
	}
	empty := strategyMust(strategy.FromSlice(s, "empty", []int{}, 4, strategy.Epochs(1<<30)))
	strategyWant("steps of no data", strategyLocalSteps(ctx, empty), nil)
	strategyFails(strategyErr(strategy.FromSlice(s, "empty", []int{}, 4)), "already")
	strategyMust(strategy.FromSlice(s, "nil option", []int{}, 1, nil))
	strategyMust(strategy.NewVariable[int](ctx, s, "nil option", nil, nil, nil))
	strategyFails(strategyErr(strategy.FromSlice(s, "no batch", []int{}, 0)), "global batch of 0")
	strategyFails(strategyErr(strategy.FromPipelines(s, "shuffled stream", strategySource(nil), strategy.Shuffle(1))), "only a slice")
}

// The first step ends only once the source has been read ahead, and the source is endless.
func TestStrategyPrefetchRunsAheadAndIsBounded(t *testing.T) {
	const batch, ahead = 4, 3
	read, ready := 0, make(chan struct{})
	source := func(context.Context, strategy.InputContext) iter.Seq2[int, error] {
		return func(yield func(int, error) bool) {
			for ; yield(read, nil); read++ {
				if read == batch*(1+ahead) {
					close(ready)
				}
			}
		}
	}
	rondotest.Run(t, 1, strategyProgram(func(ctx context.Context, s *strategy.Strategy) {
		d := strategyMust(strategy.FromSeq(s, "endless", source, batch, strategy.Prefetch(ahead)))
		for _, err := range strategy.Steps(ctx, d, func(context.Context, *strategy.Replica, strategy.Batch[int]) (struct{}, error) {
			return <-ready, nil
		}) {
			strategyOK(err)
			break
		}
	}), rondo.WithReplicas(2))
	if read > batch*(2+ahead) {
		t.Errorf("read %d values for one step of %d, and %d steps ahead", read, batch, ahead)
	}
}
