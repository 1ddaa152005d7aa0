package strategy

import (
	"cmp"
	"context"
	"fmt"
	"iter"

	"github.com/rondo-go/rondo/internal/bulk"
)

// Steps goes through the rest of a dataset. For each step it calls fn on every
// replica as [Run] does, with that replica's share of the input, and yields this
// worker's results. An error is the last thing yielded. A later call of Steps
// goes on from the dataset's position.
//
// A step counts wholly or not at all. If it fails, or a member dies or leaves
// during it, the variables are put back. After a change of members the input is
// dealt out again and fn runs anew, so fn should change nothing but variables:
// other effects belong in the body of the loop, which sees only steps that stand.
//
// The first dataset that a program passes to Steps admits joiners before each of
// its steps, unless [Strategy.Sync] was called first. A joiner runs the program
// from its start, and enters the loop at the step that the others have reached.
// If its variables or datasets differ from the job's, it alone gets an error.
//
// Under a [Preemption], the steps of any dataset may end with [ErrPreempted].
func Steps[T, R any](ctx context.Context, d *Dataset[T], fn func(context.Context, *Replica, Batch[T]) (R, error)) iter.Seq2[PerReplica[R], error] {
	return func(yield func(PerReplica[R], error) bool) {
		st := &stepper[T, R]{input: d.in, stream: d.stream, fn: fn, caller: "Steps", admits: true, changes: d.in.s.variables}
		defer st.finish()
		for {
			results, err := st.next(ctx)
			if results == nil && err == nil || !yield(results, err) || err != nil {
				return
			}
		}
	}
}

// stepper is one call of Steps or Next.
type stepper[T, R any] struct {
	*input
	stream  *stream[T]
	fn      func(context.Context, *Replica, Batch[T]) (R, error)
	caller  string               // for messages
	admits  bool                 // joiners may wait here
	changes map[string]*variable // what fn may change, including what it adds
}

// next returns the results of the next step that stands, or nil at the end.
func (st *stepper[T, R]) next(ctx context.Context) (PerReplica[R], error) {
	s := st.s
	if err := s.checkOutermost(st.caller); err != nil {
		return nil, err
	}
	for {
		if _, err := s.betweenSteps(ctx, st.admits && s.isDoor(st.name)); err != nil {
			return nil, err
		}
		if s.joining() {
			return nil, errJoining
		}
		if st.at.Epoch >= st.epochs {
			return nil, nil
		}
		var results PerReplica[R]
		var after cursor
		redo, err := s.transact(st.changes, func() (err error) {
			results, after, err = st.attempt(ctx)
			return err
		})
		if redo {
			continue
		}
		if err != nil {
			return nil, err
		}
		before := st.at
		st.at = after
		if after.Step > before.Step {
			return results, s.commit()
		}
		if len(before.Used) == 0 {
			return nil, nil // A whole epoch was empty, and repeating it might never end.
		}
	}
}

// finish closes the stream unless a later call of Steps can go on with it. A
// slice loses nothing by that, and its owner may want to change it meanwhile.
func (st *stepper[T, R]) finish() {
	if st.kind == sliceInput {
		st.stream.close()
	}
	st.closeIfSpent()
}

func (st *stepper[T, R]) closeIfSpent() {
	if !st.stream.resumable(st.at.Epoch) {
		st.stream.close()
	}
}

// attempt runs one step, and returns the cursor that follows it.
func (st *stepper[T, R]) attempt(ctx context.Context) (results PerReplica[R], after cursor, err error) {
	if err := st.countWorkers(ctx); err != nil {
		return nil, after, err
	}
	at := st.begun()
	own := st.spanOf(at, st.s.groups[0].Rank())
	samples, at, got, failure := st.gather(ctx, at, own)
	results, err = Run(ctx, st.s, func(ctx context.Context, r *Replica) (none R, err error) {
		if failure != nil {
			return none, st.unreadable(failure)
		}
		t, err := st.tally(ctx, r, len(at.Used), own.pipeline, got)
		if err != nil {
			return none, err
		}
		if r.local == 0 {
			after = at.advanced(t.taken, t.ended, got.earlier)
		}
		total := sum(t.taken)
		if total == 0 {
			return none, nil
		}
		start, end := st.share(r, len(samples))
		return st.fn(ctx, r, st.batch(r, samples[start:end:end], total))
	})
	return results, after, err
}

func (st *stepper[T, R]) read(ctx context.Context, at cursor, own span) (samples []T, last bool, err error) {
	if own.count == 0 {
		return nil, false, nil
	}
	wanted := InputContext{Epoch: at.Epoch, Replicas: at.Replicas, Pipelines: len(at.Used), Pipeline: own.pipeline}
	samples, last, err = st.stream.read(ctx, wanted, own, cmp.Or(st.globalBatch, own.count), st.prefetch)
	st.s.hasRead = st.s.hasRead || err == nil
	return samples, last, err
}

// unreadable returns the error of a step whose source failed. A joiner that has
// never read anything probably lacks the data, which is no fault of the job.
func (in *input) unreadable(failure error) error {
	err := fmt.Errorf("strategy: reading dataset %q: %w", in.name, failure)
	if s := in.s; s.joiner && !s.hasRead && !s.IsChief() {
		return s.withdraw(err)
	}
	return err
}

func (st *stepper[T, R]) batch(r *Replica, samples []T, total int) Batch[T] {
	if st.onHost {
		return Batch[T]{Samples: samples, Total: total, Device: st.s.devices[0]}
	}
	return Batch[T]{Samples: bulk.Clone(samples), Total: total, Device: r.Device()}
}
