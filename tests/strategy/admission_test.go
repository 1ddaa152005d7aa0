package strategy_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/rondotest"
	"github.com/rondo-go/rondo/strategy"
)

// workerSetup is everything about a small training job that a worker may get wrong.
type workerSetup struct {
	length, batch, epochs int
	shuffle               strategy.DatasetOption
	other                 strategy.DatasetOption
	stream                bool  // FromSeq in place of FromSlice
	unreadable            error // what the stream fails with
	testLength            int   // of a second dataset; 0 for none
	testFirst             bool  // the second dataset admits joiners
	lateLength            int   // of a dataset that is made after the first step

	extra        string // the name of a second variable; "" for none
	extraShape   []int
	extraOptions []strategy.VariableOption
}

func usualSetup() workerSetup {
	return workerSetup{length: 40, batch: 8, epochs: 2, shuffle: strategy.Shuffle(5), testLength: 3, lateLength: 4, extra: "extra"}
}

func streamSetup() workerSetup {
	c := usualSetup()
	c.stream = true
	c.shuffle = nil
	return c
}

func (c workerSetup) dataset(s *strategy.Strategy) (*strategy.Dataset[int], error) {
	opts := []strategy.DatasetOption{strategy.Epochs(c.epochs), c.shuffle, c.other}
	if !c.stream {
		return strategy.FromSlice(s, "train", upTo(c.length), c.batch, opts...)
	}
	return strategy.FromSeq(s, "train", func(context.Context, strategy.InputContext) iter.Seq2[int, error] {
		return func(yield func(int, error) bool) {
			for i := 0; i < c.length && yield(i, c.unreadable); i++ {
			}
		}
	}, c.batch, opts...)
}

// train counts the uses of each sample, and checks that they are right at the end.
func (c workerSetup) train(ctx context.Context, s *strategy.Strategy, between func(strategy.Position)) error {
	const room = 64
	uses := must(strategy.NewVariable[int](ctx, s, "uses", []int{room}, nil))
	if c.extra != "" {
		if _, err := strategy.NewVariable[float32](ctx, s, c.extra, c.extraShape, nil, c.extraOptions...); err != nil {
			return err
		}
	}
	data := must(c.dataset(s))
	if c.testLength > 0 {
		if test := must(strategy.FromSlice(s, "test", upTo(c.testLength), 2)); c.testFirst {
			return errOf(batchesOf(ctx, test))
		}
	}
	var late *strategy.Dataset[int]
	for _, err := range strategy.Steps(ctx, data, func(ctx context.Context, r *strategy.Replica, b strategy.Batch[int]) (bool, error) {
		used := make([]int, room)
		for _, sample := range b.Samples {
			used[sample]++
		}
		_, err := rondo.AllReduce(ctx, r.Group(), used, used, rondo.Sum)
		for sample, n := range used {
			uses.On(r)[sample] += n
		}
		return true, err
	}) {
		if err == nil && late == nil {
			late, err = strategy.FromSlice(s, "late", upTo(c.lateLength), 2)
		}
		if err != nil {
			return err
		}
		between(data.Position())
	}
	expect("uses of each sample", must(uses.Read(ctx))[:c.length], slices.Repeat([]int{c.epochs}, c.length))
	return nil
}

// withJoiner runs two founders, one of which dies after a step. The
// minimum makes the other wait for a joiner with the given setup, and then, if
// that one goes, for one like itself. It returns the first joiner's error.
func withJoiner(t *testing.T, job, joiner workerSetup) error {
	t.Helper()
	setups := make(chan workerSetup, 2)
	setups <- joiner
	setups <- job
	cluster := rondotest.Start(t, 2, strategy.PerWorker(func(ctx context.Context, s *strategy.Strategy) error {
		ctx, cancel := context.WithTimeout(ctx, time.Minute) // A worker left alone would wait for ever.
		defer cancel()
		cluster := rondotest.From(ctx)
		if s.Size() == 0 {
			err := (<-setups).train(ctx, s, func(strategy.Position) {})
			if err != nil && len(setups) > 0 {
				cluster.Add()
			}
			return err
		}
		return job.train(ctx, s, func(at strategy.Position) {
			if at.Step == 1 && taskOf(s) == 1 {
				cluster.Add()
				cluster.Kill(1)
			}
		})
	}), rondo.WithReplicas(2), rondo.WithMinReplicas(4), patience)
	if err := cluster.Err(0); err != nil {
		t.Fatalf("the founder failed: %v", err)
	}
	errs := cluster.Wait()
	if len(errs) > 3 && errs[3] != nil {
		t.Errorf("the joiner that matches failed: %v", errs[3])
	}
	return errs[2]
}

func TestStrategyTurnsAwayAJoinerThatDiffers(t *testing.T) {
	usual, stream := usualSetup, streamSetup
	for _, c := range []struct {
		job    func() workerSetup
		change func(*workerSetup)
		want   string
	}{
		{usual, func(c *workerSetup) { c.shuffle = strategy.Shuffle(6) }, `"train", the Shuffle seed is 6 here and 5 in the job`},
		{usual, func(c *workerSetup) { c.shuffle = nil }, "seed is none here and 5"},
		{usual, func(c *workerSetup) { c.batch = 4 }, "global batch is 4 here and 8"},
		{usual, func(c *workerSetup) { c.length = 41 }, "length is 41 here and 40"},
		{usual, func(c *workerSetup) { c.epochs = 3 }, "epochs is 3 here and 2"},
		{usual, func(c *workerSetup) { *c = stream() }, "kind is FromSeq here and FromSlice"},
		{usual, func(c *workerSetup) { c.other = strategy.SpanEpochs() }, "SpanEpochs is true here and false"},
		{usual, func(c *workerSetup) { c.other = strategy.DropRemainder() }, "DropRemainder is true here and false"},
		{usual, func(c *workerSetup) { c.testLength = 2 }, `"test", the length is 2 here and 3`},
		{usual, func(c *workerSetup) { c.testLength = 0 }, `the job has dataset "test"`},
		{usual, func(c *workerSetup) { c.testFirst = true }, `admits joiners is the steps of dataset "test" here`},
		{usual, func(c *workerSetup) { c.lateLength = 5 }, `"late", the length is 5 here and 4`},
		{usual, func(c *workerSetup) { c.extra = "" }, `the job has variable "extra"`},
		{usual, func(c *workerSetup) { c.extra = "other" }, `this worker has variable "other"`},
		{usual, func(c *workerSetup) { c.extraShape = []int{2} }, "shape is [2] here and []"},
		{usual, func(c *workerSetup) { c.extraOptions = append(c.extraOptions, strategy.SyncOnRead(rondo.Sum)) }, "SyncOnRead(sum) here and mirrored"},
		{usual, func(c *workerSetup) { c.extraOptions = append(c.extraOptions, strategy.Trainable(false)) }, "Trainable option is false here"},
		{stream, func(c *workerSetup) { c.length = 39 }, `"train" differs in length`},
		{stream, func(c *workerSetup) { c.length = 41 }, `"train" differs in length`},
		{stream, func(c *workerSetup) { c.unreadable = errDeliberate }, errDeliberate.Error()},
	} {
		t.Run(c.want, func(t *testing.T) {
			joiner := c.job()
			c.change(&joiner)
			err := withJoiner(t, c.job(), joiner)
			if err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("the joiner got %v", err)
			}
		})
	}
}

func TestStrategyAdmitsAJoinerThatOnlyFetchesDifferently(t *testing.T) {
	for _, option := range []strategy.DatasetOption{strategy.Prefetch(7), strategy.FetchToHost()} {
		joiner := usualSetup()
		joiner.other = option
		if err := withJoiner(t, usualSetup(), joiner); err != nil {
			t.Error(err)
		}
	}
}

func TestStrategySyncDoesNotCountAJoinerThatItTurnedAway(t *testing.T) {
	errs := rondotest.Start(t, 2, strategy.PerWorker(func(ctx context.Context, s *strategy.Strategy) error {
		joiner := s.Size() == 0
		must(strategy.NewVariable[int](ctx, s, fmt.Sprint("joiner ", joiner), nil, nil))
		if s.IsChief() {
			rondotest.From(ctx).Add()
		}
		for {
			result, err := s.Sync(ctx)
			if err != nil {
				return err
			}
			expect("joined", len(result.Joined), 0)
			expect("replicas", s.Size(), 2)
			if len(result.Lost) > 0 {
				return nil
			}
		}
	}), patience).Wait()
	if errs[0] != nil || errs[1] != nil || errs[2] == nil {
		t.Errorf("only the joiner should fail: %v", errs)
	}
}

func withOddFounder(t *testing.T, change func(*workerSetup)) []error {
	return rondotest.Start(t, 3, strategy.PerWorker(func(ctx context.Context, s *strategy.Strategy) error {
		c := usualSetup()
		if taskOf(s) == 1 {
			change(&c)
		}
		return c.train(ctx, s, func(strategy.Position) {})
	}), patience).Wait()
}

func TestStrategyFoundersThatDifferGetAnError(t *testing.T) {
	for want, change := range map[string]func(*workerSetup){
		"seed 6":          func(c *workerSetup) { c.shuffle = strategy.Shuffle(6) },
		"seed 5":          func(c *workerSetup) { c.shuffle = nil },
		"length 41":       func(c *workerSetup) { c.length = 41 },
		"SpanEpochs":      func(c *workerSetup) { c.other = strategy.SpanEpochs() },
		"DropRemainder":   func(c *workerSetup) { c.other = strategy.DropRemainder() },
		"batch 4":         func(c *workerSetup) { c.batch = 4 },
		"SyncOnRead(sum)": func(c *workerSetup) { c.extraOptions = append(c.extraOptions, strategy.SyncOnRead(rondo.Sum)) },
	} {
		t.Run(want, func(t *testing.T) {
			for worker, err := range withOddFounder(t, change) {
				if !errors.Is(err, rondo.ErrMismatch) || !strings.Contains(err.Error(), want) {
					t.Errorf("worker %d got %v", worker, err)
				}
			}
		})
	}
}

func TestStrategyFounderWithFewerEpochsLeavesEarly(t *testing.T) {
	if err := errors.Join(withOddFounder(t, func(c *workerSetup) { c.epochs = 1 })...); err != nil {
		t.Error(err)
	}
}
