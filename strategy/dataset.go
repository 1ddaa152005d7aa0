package strategy

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"

	"github.com/rondo-go/rondo/cluster"
	"github.com/rondo-go/rondo/strategy/internal/safetensors"
)

const (
	maxBatch    = 1 << 30
	maxPrefetch = 1024
)

// Dataset is input that [Steps] or [Dataset.Next] deals out among the replicas. Its position is
// part of the strategy's state, under its name. Every worker makes the same
// datasets, before the first step.
type Dataset[T any] struct {
	_      [0]func() // Datasets are not comparable, which leaves room for any field.
	in     *input
	stream *stream[T]
}

// Source opens a stream of values for one epoch. It must give the same values
// in the same order whenever it is given the same InputContext, on any worker:
// a stream is opened again, and read past what was used, after a change of
// members or a restore. The stream is read on a goroutine of its own, and ctx
// ends when no more of it is wanted. Leaving [Steps] in mid-epoch keeps it open
// for the next call, until [Dataset.Reset] or the end of the worker's function.
type Source[T any] func(ctx context.Context, in InputContext) iter.Seq2[T, error]

// InputContext tells a [Source] which stream to open.
type InputContext struct {
	// Epoch counts from 0.
	Epoch int
	// Replicas and Pipelines are the numbers of replicas in sync and of workers
	// when the epoch began. Pipeline, from 0, is the one to open. For [FromSeq]
	// they are 0, 1 and 0, since its stream does not depend on the job's size.
	Replicas, Pipelines, Pipeline int
}

// Batch is one replica's share of a step's input.
type Batch[T any] struct {
	// Samples may be empty, when too few are left to go round. The replica must
	// still make the step's collective calls.
	Samples []T
	// Total is the number of samples on all replicas together, at least 1. Sum
	// the gradients and divide by it, and uneven shares weigh correctly. Under
	// [FromPipelines] a sample is one value of the source, whatever that holds.
	Total int
	// Device is the replica's own, or the worker's first under [FetchToHost].
	Device cluster.Device
}

// Position is how far the steps that stand have got through a dataset.
type Position struct {
	// Epoch is the number of epochs that are complete.
	Epoch int
	// Step is the number of steps, over all epochs.
	Step int
	// Samples is how many samples of the current epoch were used: 0 when one has
	// just ended, unless the step went on into the next under [SpanEpochs].
	Samples int
}

// DatasetOption sets up a dataset. Every worker must give the same ones.
type DatasetOption func(*input)

// Epochs goes through the data n times rather than once. The last batch of each
// epoch may be short, unless [SpanEpochs] or [DropRemainder] is given.
func Epochs(n int) DatasetOption { return func(in *input) { in.epochs = n } }

// SpanEpochs fills an epoch's last batch from the next epoch, so that only the
// very last batch can be short: 5 samples, 2 epochs and a global batch of 4 give
// batches of 4, 4 and 2. It is for [FromSlice] and [FromSeq].
func SpanEpochs() DatasetOption { return func(in *input) { in.spansEpochs = true } }

// DropRemainder leaves out the samples that do not fill a global batch, at the end
// of each epoch or, with [SpanEpochs], of the last. It is for [FromSlice] and [FromSeq].
func DropRemainder() DatasetOption { return func(in *input) { in.dropsRemainder = true } }

// Shuffle gives each epoch of [FromSlice] another order, which the seed decides.
func Shuffle(seed uint64) DatasetOption { return func(in *input) { in.seed = &seed } }

// Prefetch sets how many steps' worth of input is read ahead, from 1 to 1,024.
// The default is 2. More rides out a source that stalls, and takes more memory.
func Prefetch(steps int) DatasetOption { return func(in *input) { in.prefetch = steps } }

// FetchToHost leaves batches in the worker's buffer, where they are read-only.
// By default each replica gets a slice of its own, at the cost of a shallow copy.
func FetchToHost() DatasetOption { return func(in *input) { in.onHost = true } }

// FromSlice makes a dataset of samples that every worker has. Each step takes
// the next globalBatch of them, or what is left of the epoch, and divides them
// among the replicas in rank order, as evenly as they go.
func FromSlice[T any](s *Strategy, name string, samples []T, globalBatch int, opts ...DatasetOption) (*Dataset[T], error) {
	in := newInput(s, name, sliceInput, opts)
	in.length = len(samples)
	return newGlobal(in, globalBatch, func(_ context.Context, c InputContext) iter.Seq2[T, error] {
		return func(yield func(T, error) bool) {
			var order []int
			if in.seed != nil {
				order = rand.New(rand.NewPCG(*in.seed, uint64(c.Epoch))).Perm(len(samples))
			}
			for i := range samples {
				if order != nil {
					i = order[i]
				}
				if !yield(samples[i], nil) {
					return
				}
			}
		}
	})
}

// FromSeq is [FromSlice] for a stream. Every worker reads all of it, and keeps
// its own replicas' shares.
func FromSeq[T any](s *Strategy, name string, source Source[T], globalBatch int, opts ...DatasetOption) (*Dataset[T], error) {
	return newGlobal(newInput(s, name, seqInput, opts), globalBatch, source)
}

// FromPipelines makes a dataset that the source itself shards, into one pipeline
// for each worker. In each step, each replica takes the next value of its
// worker's pipeline, so a value is usually a whole batch. Pipelines may differ
// in length.
//
// If there come to be more pipelines than workers, those that have finished
// their own share out the rest. Workers that join get theirs with the next epoch.
func FromPipelines[T any](s *Strategy, name string, source Source[T], opts ...DatasetOption) (*Dataset[T], error) {
	return newDataset(newInput(s, name, pipelinesInput, opts), source)
}

func newGlobal[T any](in *input, globalBatch int, source Source[T]) (*Dataset[T], error) {
	if globalBatch < 1 || globalBatch > maxBatch {
		return nil, fmt.Errorf("strategy: dataset %q has a global batch of %d: use from 1 to %d", in.name, globalBatch, maxBatch)
	}
	in.globalBatch = globalBatch
	return newDataset(in, source)
}

func newDataset[T any](in *input, source Source[T]) (*Dataset[T], error) {
	var err error
	switch {
	case in.s.busy.Load():
		return nil, errInReplica
	case source == nil:
		err = errors.New("its source is nil")
	case !safetensors.ValidName(in.name):
		err = errors.New("that cannot name it in a checkpoint: use other text")
	case in.s.inputs[in.name] != nil:
		err = errors.New("there is already one of that name: Reset that one, or use another name")
	case in.epochs < 1:
		err = fmt.Errorf("%d epochs: ask for 1 or more", in.epochs)
	case in.prefetch < 1 || in.prefetch > maxPrefetch:
		err = fmt.Errorf("a prefetch of %d steps: ask for 1 to %d", in.prefetch, maxPrefetch)
	case in.seed != nil && in.kind != sliceInput:
		err = errors.New("only a slice can be shuffled: have the source order its values by InputContext.Epoch")
	case (in.spansEpochs || in.dropsRemainder) && in.kind == pipelinesInput:
		err = errors.New("SpanEpochs and DropRemainder need a global batch: have the source of FromPipelines make the batches that it should")
	case in.dropsEverything():
		err = fmt.Errorf("its %d samples never fill a global batch of %d, so DropRemainder would leave none: use a smaller batch", in.length, in.globalBatch)
	}
	if err != nil {
		return nil, fmt.Errorf("strategy: dataset %q: %w", in.name, err)
	}
	if err := misfit(in.term().differences(in.subject(), in.s.jobTerms[in.subject()])...); err != nil {
		return nil, err
	}
	d := &Dataset[T]{in: in, stream: &stream[T]{source: source}}
	in.s.inputs[in.name] = in
	in.s.streamClosers = append(in.s.streamClosers, d.stream.close)
	return d, nil
}

// Position returns how far the dataset has got. During a step, that is where
// the step began.
func (d *Dataset[T]) Position() Position {
	at := &d.in.at
	return Position{Epoch: at.Epoch, Step: at.Step, Samples: sum(at.Used)}
}

// Reset goes back to the start of the first epoch. All workers call it alike,
// between steps. A joiner cannot tell how often the others have done so: to go
// through the data several times in a job that takes joiners, use [Epochs].
func (d *Dataset[T]) Reset() {
	d.stream.close()
	d.in.at = cursor{}
}
