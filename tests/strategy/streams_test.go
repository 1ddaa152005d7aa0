package strategy_test

import (
	"context"
	"errors"
	"iter"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rondo-go/rondo/rondotest"
	"github.com/rondo-go/rondo/strategy"
	"github.com/rondo-go/rondo/tensor"
)

// onceSource is a source of 0 to n-1 that, like a pipe, gives each value once.
func onceSource(n int) strategy.Source[int] {
	next := 0
	return func(ctx context.Context, _ strategy.InputContext) iter.Seq2[int, error] {
		return func(yield func(int, error) bool) {
			for next < n {
				if next++; !yield(next-1, ctx.Err()) {
					return
				}
			}
		}
	}
}

// Each loop has a context of its own, and ends after two steps or with a step that fails.
func TestStrategyGoesOnWithASourceThatCanBeReadOnce(t *testing.T) {
	for _, failing := range []bool{false, true} {
		rondotest.Run(t, 2, program(func(ctx context.Context, s *strategy.Strategy) {
			for _, d := range []*strategy.Dataset[int]{
				must(strategy.FromSeq(s, "stream", onceSource(20), 1)),
				must(strategy.FromPipelines(s, "pipelines", onceSource(20*taskOf(s)))),
			} {
				var seen []int
				for d.Position().Epoch == 0 {
					ctx, cancel := context.WithCancel(ctx)
					stop := d.Position().Step + 2
					for all, err := range strategy.Steps(ctx, d, func(ctx context.Context, r *strategy.Replica, b strategy.Batch[int]) (tensor.Tensor, error) {
						if d.Position().Step == stop {
							return tensor.Tensor{}, errDeliberate
						}
						return r.AllGather(ctx, tensor.Vector(b.Samples...), 0)
					}) {
						if errors.Is(err, errDeliberate) {
							break
						}
						noError(err)
						seen = append(seen, must(tensor.Values[int](all[0]))...)
						if d.Position().Step == stop && !failing {
							break
						}
					}
					cancel()
				}
				expect("samples", seen, upTo(20))
			}
		}), patience)
	}
}

// The bubble also fails the test if a source's goroutine is left.
func TestStrategyClosesASourceAtResetAndAtTheEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var events []string
		source := func(ctx context.Context, _ strategy.InputContext) iter.Seq2[int, error] {
			return func(yield func(int, error) bool) {
				events = append(events, "open")
				for i := 0; i < 3 && yield(i, nil); i++ {
				}
				<-ctx.Done()
				events = append(events, "close")
			}
		}
		rondotest.Run(t, 1, program(func(ctx context.Context, s *strategy.Strategy) {
			d := must(strategy.FromSeq(s, "d", source, 1))
			oneStep := func() int {
				for first, err := range strategy.Steps(ctx, d, func(_ context.Context, _ *strategy.Replica, b strategy.Batch[int]) (int, error) {
					return b.Samples[0], nil
				}) {
					return must(first, err)[0]
				}
				return -1
			}
			expect("samples", []int{oneStep(), oneStep()}, []int{0, 1})
			d.Reset()
			expect("the sample after a reset", oneStep(), 0)
		}))
		if want := []string{"open", "close", "open", "close"}; !slices.Equal(events, want) {
			t.Errorf("got %v, want %v", events, want)
		}
	})
}

func TestStrategyOpensAFailedSourceAgain(t *testing.T) {
	rondotest.Run(t, 1, program(func(ctx context.Context, s *strategy.Strategy) {
		failures := []error{errDeliberate, nil}
		d := must(strategy.FromSeq(s, "d", func(context.Context, strategy.InputContext) iter.Seq2[int, error] {
			failure := failures[0]
			failures = failures[1:]
			return func(yield func(int, error) bool) { yield(7, failure) }
		}, 1))
		fails(errOf(batchesOf(ctx, d)), errDeliberate.Error())
		expect("steps", localSteps(ctx, d), [][]int{{7}})
	}))
}

// The source is like one that reads an idle pipe, and cannot notice its context.
func TestStrategyEndsThoughASourceIsBlocked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		idle := make(chan struct{})
		defer close(idle)
		source := func(context.Context, strategy.InputContext) iter.Seq2[int, error] {
			return func(yield func(int, error) bool) {
				for i := 0; i < 3 && yield(i, nil); i++ {
				}
				<-idle
			}
		}
		ended := time.AfterFunc(time.Minute, func() { panic("the worker still waits for its source") })
		defer ended.Stop()
		rondotest.Run(t, 1, program(func(ctx context.Context, s *strategy.Strategy) {
			d := must(strategy.FromSeq(s, "d", source, 1))
			for _, err := range strategy.Steps(ctx, d, func(context.Context, *strategy.Replica, strategy.Batch[int]) (int, error) { return 0, nil }) {
				noError(err)
				break
			}
		}))
	})
}
