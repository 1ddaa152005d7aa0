package strategy_test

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

func inputCases() []tableCase {
	return []tableCase{
		{"InputFunction", checkInputFunction},
		{"UnevenPipelines", checkUnevenPipelines},
		{"DatasetFromSlices", checkSlices},
		{"UnevenBatchesAndShuffling", checkShuffle},
		{"PrefetchDevice", checkPrefetchDevice},
		{"InputErrors", checkInputErrors},
	}
}

// sourceOf makes a generator of the values that fn lists.
func sourceOf(fn func(strategy.InputContext) []int) strategy.Source[int] {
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

// batchesOf returns the batches of this worker's replicas in each step.
func batchesOf[T any](ctx context.Context, d *strategy.Dataset[T]) (steps [][]strategy.Batch[T], err error) {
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

// localSteps joins the samples of this worker's replicas in each step.
func localSteps(ctx context.Context, d *strategy.Dataset[int]) (steps [][]int) {
	for _, batches := range must(batchesOf(ctx, d)) {
		joined := []int{}
		for _, b := range batches {
			joined = append(joined, b.Samples...)
		}
		steps = append(steps, joined)
	}
	return steps
}

// joinedSteps joins the samples of all replicas in each step.
func joinedSteps[T any](ctx context.Context, d *strategy.Dataset[T], numbers func(T) []int) (steps [][]int) {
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
		noError(err)
		steps = append(steps, must(tensor.Values[int](joined[0])))
	}
	return steps
}

func checkInputFunction(ctx context.Context, s *strategy.Strategy, p place) {
	for _, length := range []int{20, 10} {
		d := must(strategy.FromPipelines(s, fmt.Sprint("range ", length), sourceOf(func(in strategy.InputContext) []int {
			expect("input context", in, strategy.InputContext{Replicas: p.size(), Pipelines: p.workers, Pipeline: p.worker})
			return upTo(length)
		})))
		want := slices.Collect(slices.Chunk(upTo(length), p.replicas))
		expect("steps", localSteps(ctx, d), want)
		expect("position", d.Position(), strategy.Position{Epoch: 1, Step: len(want)})
		expect("steps after the end", localSteps(ctx, d), nil)
		d.Reset()
		expect("steps after a restart", localSteps(ctx, d), want)
	}
}

// Worker w has 5w values. Those that run out feed empty batches.
func checkUnevenPipelines(ctx context.Context, s *strategy.Strategy, p place) {
	d := must(strategy.FromPipelines(s, "uneven", sourceOf(func(in strategy.InputContext) []int {
		expect("pipeline", in.Pipeline, p.worker)
		return upTo(5 * in.Pipeline)
	}), strategy.Epochs(2)))
	steps, own := localSteps(ctx, d), upTo(5*p.worker)
	expect("steps", len(steps), 2*((5*(p.workers-1)+p.replicas-1)/p.replicas))
	expect("values", fmt.Sprint(slices.Concat(steps...)), fmt.Sprint(slices.Concat(own, own)))
}

func checkSlices(ctx context.Context, s *strategy.Strategy, _ place) {
	type sample struct {
		x [2]int
		y int
	}
	samples := []sample{{[2]int{1, 2}, 5}, {[2]int{6, 12}, 4}, {[2]int{2, 4}, 3}, {[2]int{5, 10}, 2}, {[2]int{3, 6}, 1}, {[2]int{4, 8}, 0}}
	d := must(strategy.FromSlice(s, "slices", samples, 6, strategy.Epochs(2)))
	want := []int{1, 2, 5, 6, 12, 4, 2, 4, 3, 5, 10, 2, 3, 6, 1, 4, 8, 0}
	expect("steps", joinedSteps(ctx, d, func(s sample) []int { return append(s.x[:], s.y) }), [][]int{want, want})
}

func checkShuffle(ctx context.Context, s *strategy.Strategy, _ place) {
	itself, all := func(n int) []int { return []int{n} }, upTo(23)
	stream := must(strategy.FromSeq(s, "stream", sourceOf(func(strategy.InputContext) []int { return all }), 11))
	expect("steps", joinedSteps(ctx, stream, itself), [][]int{all[:11], all[11:22], all[22:]})

	steps := joinedSteps(ctx, must(strategy.FromSlice(s, "shuffled", all, 11, strategy.Epochs(2), strategy.Shuffle(0))), itself)
	first, second := slices.Concat(steps[:3]...), slices.Concat(steps[3:]...)
	expect("the orders differ", slices.Equal(first, second) || slices.Equal(first, all), false)
	expect("first epoch", slices.Sorted(slices.Values(first)), all)
	expect("second epoch", slices.Sorted(slices.Values(second)), all)
}

func checkPrefetchDevice(ctx context.Context, s *strategy.Strategy, p place) {
	samples := upTo(p.size())
	for local, b := range must(batchesOf(ctx, must(strategy.FromSlice(s, "to device", samples, len(samples)))))[0] {
		expect("device", b.Device, s.Devices()[local])
	}
	for _, b := range must(batchesOf(ctx, must(strategy.FromSlice(s, "to host", samples, len(samples), strategy.FetchToHost()))))[0] {
		expect("host device", b.Device, s.Devices()[0])
	}
}

func checkInputErrors(ctx context.Context, s *strategy.Strategy, p place) {
	broken := must(strategy.FromSeq(s, "broken", func(context.Context, strategy.InputContext) iter.Seq2[int, error] {
		return func(yield func(int, error) bool) {
			for i := 0; yield(i, nil); i++ {
				if i == 5 && p.worker == 0 {
					yield(0, errDeliberate)
					return
				}
			}
		}
	}, 2))
	fails(errOf(batchesOf(ctx, broken)), `"broken"`, errDeliberate.Error())
	if p.workers > 1 {
		unequal := must(strategy.FromSlice(s, "unequal", upTo(8+min(p.worker, 1)), 4))
		fails(errOf(batchesOf(ctx, unequal)), "differs in length")
	}
	empty := must(strategy.FromSlice(s, "empty", []int{}, 4, strategy.Epochs(1<<30)))
	expect("steps of no data", localSteps(ctx, empty), nil)
	fails(errOf(strategy.FromSlice(s, "empty", []int{}, 4)), "already")
	must(strategy.FromSlice(s, "nil option", []int{}, 1, nil))
	must(strategy.NewVariable[int](ctx, s, "nil option", nil, nil, nil))
	fails(errOf(strategy.FromSlice(s, "no batch", []int{}, 0)), "global batch of 0")
	fails(errOf(strategy.FromPipelines(s, "shuffled stream", sourceOf(nil), strategy.Shuffle(1))), "only a slice")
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
	rondotest.Run(t, 1, program(func(ctx context.Context, s *strategy.Strategy) {
		d := must(strategy.FromSeq(s, "endless", source, batch, strategy.Prefetch(ahead)))
		for _, err := range strategy.Steps(ctx, d, func(context.Context, *strategy.Replica, strategy.Batch[int]) (struct{}, error) {
			return <-ready, nil
		}) {
			noError(err)
			break
		}
	}), rondo.WithReplicas(2))
	if read > batch*(2+ahead) {
		t.Errorf("read %d values for one step of %d, and %d steps ahead", read, batch, ahead)
	}
}
