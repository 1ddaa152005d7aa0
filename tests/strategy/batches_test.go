package strategy_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/rondotest"
	"github.com/rondo-go/rondo/strategy"
	"github.com/rondo-go/rondo/tensor"
)

func batchCases() []tableCase {
	return []tableCase{
		{"Iterator", checkIterator},
		{"BatchesAtTheEndOfAnEpoch", checkEpochEnds},
	}
}

// joined returns the samples of all replicas of the job.
func joined(ctx context.Context, s *strategy.Strategy, batches strategy.PerReplica[strategy.Batch[int]]) []int {
	shares := valuesOf(ctx, s, func(r *strategy.Replica) tensor.Tensor { return tensor.Vector(batches[r.Local()].Samples...) })
	return must(tensor.Values[int](must(s.Gather(ctx, shares, 0))))
}

// remaining takes the rest of a dataset with Next, and returns its global batches.
func remaining(ctx context.Context, s *strategy.Strategy, d *strategy.Dataset[int]) (all [][]int) {
	for {
		batches, err := d.Next(ctx)
		if errors.Is(err, io.EOF) {
			return all
		}
		all = append(all, joined(ctx, s, must(batches, err)))
	}
}

func checkIterator(ctx context.Context, s *strategy.Strategy, _ place) {
	var opened atomic.Int32
	d := must(strategy.FromSeq(s, "iterated", sourceOf(func(strategy.InputContext) []int {
		opened.Add(1)
		return upTo(5)
	}), 2))
	for range 2 {
		expect("batches", remaining(ctx, s, d), [][]int{{0, 1}, {2, 3}, {4}})
		expect("the end again", errOf(d.Next(ctx)), io.EOF)
		d.Reset()
	}
	expect("times that the source was opened", opened.Load(), 2)
	must(d.Next(ctx))
	expect("steps that are left for Steps", len(must(batchesOf(ctx, d))), 2)
	noError(each(ctx, s, func(*strategy.Replica) { fails(errOf(d.Next(ctx)), "Next cannot be called") }))
}

func batchingOptions(epochs int, spans, drops bool) []strategy.DatasetOption {
	opts := []strategy.DatasetOption{strategy.Epochs(epochs)}
	if spans {
		opts = append(opts, strategy.SpanEpochs())
	}
	if drops {
		opts = append(opts, strategy.DropRemainder())
	}
	return opts
}

func checkEpochEnds(ctx context.Context, s *strategy.Strategy, _ place) {
	for i, c := range []struct {
		spans, drops bool
		want         [][]int
	}{
		{false, false, [][]int{{0, 1, 2, 3}, {4}, {0, 1, 2, 3}, {4}}},
		{true, false, [][]int{{0, 1, 2, 3}, {4, 0, 1, 2}, {3, 4}}},
		{false, true, [][]int{{0, 1, 2, 3}, {0, 1, 2, 3}}},
		{true, true, [][]int{{0, 1, 2, 3}, {4, 0, 1, 2}}},
	} {
		d := must(strategy.FromSlice(s, fmt.Sprint("ends ", i), upTo(5), 4, batchingOptions(2, c.spans, c.drops)...))
		expect("batches", remaining(ctx, s, d), c.want)
		expect("position", d.Position(), strategy.Position{Epoch: 2, Step: len(c.want)})
	}
	for _, option := range []strategy.DatasetOption{strategy.SpanEpochs(), strategy.DropRemainder()} {
		fails(errOf(strategy.FromPipelines(s, "no global batch", sourceOf(nil), option)), "need a global batch")
	}
}

// serialBatches cuts so many epochs of 0 to length-1 into batches.
func serialBatches(length, batch, epochs int, spans, drops bool) (all [][]int) {
	if spans {
		all = slices.Collect(slices.Chunk(slices.Repeat(upTo(length), epochs), batch))
	} else {
		all = slices.Repeat(slices.Collect(slices.Chunk(upTo(length), batch)), epochs)
	}
	return slices.DeleteFunc(all, func(b []int) bool { return drops && len(b) < batch })
}

func TestStrategyBatchesMatchASerialReference(t *testing.T) {
	rondotest.Run(t, 1, program(func(ctx context.Context, s *strategy.Strategy) {
		for i := range 8 * 5 * 4 {
			length, batch, spans, drops := i%8, 1+i/8%5, i/40%2 == 1, i/80 == 1
			name := fmt.Sprintf("%d samples in batches of %d, spans=%v, drops=%v", length, batch, spans, drops)
			options := batchingOptions(4, spans, drops)
			want := serialBatches(length, batch, 4, spans, drops)
			stream := must(strategy.FromSeq(s, "a stream of "+name, sourceOf(func(strategy.InputContext) []int { return upTo(length) }), batch, options...))
			expect("a stream of "+name, fmt.Sprint(remaining(ctx, s, stream)), fmt.Sprint(want))
			if d, err := strategy.FromSlice(s, name, upTo(length), batch, options...); drops && len(want) == 0 {
				fails(err, "DropRemainder would leave none")
			} else {
				expect(name, fmt.Sprint(remaining(ctx, s, must(d, err))), fmt.Sprint(want))
			}
		}
	}), rondo.WithReplicas(2))
}

func TestStrategyEpochEndsWithItsLastFullBatch(t *testing.T) {
	rondotest.Run(t, 1, program(func(ctx context.Context, s *strategy.Strategy) {
		d := must(strategy.FromSlice(s, "d", upTo(7), 4, strategy.Epochs(2), strategy.DropRemainder()))
		must(d.Next(ctx))
		expect("position", d.Position(), strategy.Position{Epoch: 1, Step: 1})
	}))
}

// The chief dies in the step that crosses the first border. Its replacement enters in the second epoch, and a checkpoint
// from after the second border goes on in a job of one.
func TestStrategySpansEpochsThroughADeathAJoinerAndACheckpoint(t *testing.T) {
	path, want := ownPath(t.TempDir(), 0), serialBatches(5, 4, 4, true, false)
	var last atomic.Int32
	train := func(until int) func(context.Context, *rondo.Group) error {
		return program(func(ctx context.Context, s *strategy.Strategy) {
			d := must(strategy.FromSlice(s, "d", upTo(5), 4, strategy.Epochs(4), strategy.SpanEpochs()))
			must(s.Restore(ctx, path))
			for seen, err := range strategy.Steps(ctx, d, func(ctx context.Context, r *strategy.Replica, b strategy.Batch[int]) (tensor.Tensor, error) {
				if d.Position().Step == 1 && r.Group().ID() == 0 {
					rondotest.From(ctx).Add()
					rondotest.From(ctx).Kill(0)
				}
				return r.AllGather(ctx, tensor.Vector(b.Samples...), 0)
			}) {
				step := d.Position().Step
				same("batch", must(seen, err)[0], tensor.Vector(want[step-1]...))
				if step == until {
					noError(s.Save(ctx, path))
					last.Add(1)
					return
				}
			}
		})
	}
	rondotest.Run(t, 2, train(3), rondo.WithMinReplicas(2), patience)
	rondotest.Run(t, 1, train(len(want)))
	if last.Load() != 3 {
		t.Errorf("%d workers reached their last step, want 3", last.Load())
	}
}

func TestStrategyIteratorThroughADeathAJoinerAndACheckpoint(t *testing.T) {
	path := ownPath(t.TempDir(), 0)
	var finished atomic.Int32
	rondotest.Run(t, 2, program(func(ctx context.Context, s *strategy.Strategy) {
		d := must(strategy.FromSlice(s, "d", upTo(8), 2))
		if s.Size() > 0 {
			expect("first batch", joined(ctx, s, must(d.Next(ctx))), []int{0, 1})
		}
		if s.IsChief() && taskOf(s) == 0 {
			rondotest.From(ctx).Add()
			rondotest.From(ctx).Kill(0)
			return
		}
		must(s.Sync(ctx))
		expect("second batch", joined(ctx, s, must(d.Next(ctx))), []int{2, 3})
		noError(s.Save(ctx, path))
		finished.Add(1)
	}), rondo.WithMinReplicas(2), patience)
	rondotest.Run(t, 3, program(func(ctx context.Context, s *strategy.Strategy) {
		d := must(strategy.FromSlice(s, "d", upTo(8), 2))
		must(s.Restore(ctx, path))
		expect("the rest", remaining(ctx, s, d), [][]int{{4, 5}, {6, 7}})
	}), patience)
	if finished.Load() != 2 {
		t.Errorf("%d workers took the second batch, want a founder and the joiner", finished.Load())
	}
}

// The first joiner looks at the data too, and is turned away alone. The second leaves that out.
func TestStrategyALookAtTheDataAdmitsNoJoiner(t *testing.T) {
	var joiners, finished atomic.Int32
	rondotest.Run(t, 2, program(func(ctx context.Context, s *strategy.Strategy) {
		c := rondotest.From(ctx)
		d := must(strategy.FromSlice(s, "d", upTo(8), 2))
		if s.Size() > 0 {
			must(d.Next(ctx))
			d.Reset()
		} else if joiners.Add(1) == 1 {
			fails(errOf(d.Next(ctx)), "only if Strategy.Size is above 0")
			c.Add()
			return
		}
		for _, err := range strategy.Steps(ctx, d, func(context.Context, *strategy.Replica, strategy.Batch[int]) (bool, error) { return true, nil }) {
			noError(err)
			if d.Position().Step == 1 && taskOf(s) == 0 {
				c.Add()
				c.Kill(0)
				return
			}
		}
		expect("position", d.Position(), strategy.Position{Epoch: 1, Step: 4})
		finished.Add(1)
	}), rondo.WithMinReplicas(2), patience)
	if finished.Load() != 2 {
		t.Errorf("%d workers finished, want a founder and the second joiner", finished.Load())
	}
}

// Every batch is full, so only the place of the border shows that the lengths differ.
func TestStrategyFoundersThatSpanEpochsOfDifferentLengthsGetAnError(t *testing.T) {
	rondotest.Run(t, 2, program(func(ctx context.Context, s *strategy.Strategy) {
		d := must(strategy.FromSlice(s, "d", upTo(5+taskOf(s)), 4, strategy.Epochs(9), strategy.SpanEpochs()))
		must(d.Next(ctx))
		fails(errOf(d.Next(ctx)), "differs in length")
	}), patience)
}
