package strategy

import (
	"context"
	"io"
)

// Next takes one step's input, and returns the batch of each of this worker's
// replicas. At the end of the last epoch it returns [io.EOF], until
// [Dataset.Reset]. It moves the same position as [Steps], and like Steps it is
// collective and may end with [ErrPreempted]. It admits no joiners, since it may
// be only a look at the data: a loop of it calls [Strategy.Sync] at its top.
//
// A batch counts as used once it is returned. If a worker dies after that, its
// share is not dealt out again: use Steps where each sample must count exactly
// once. The samples are read ahead between calls, so leave a slice unchanged
// until its epoch ends.
func (d *Dataset[T]) Next(ctx context.Context) (PerReplica[Batch[T]], error) {
	st := &stepper[T, Batch[T]]{input: d.in, stream: d.stream, caller: "Next"}
	st.fn = func(_ context.Context, _ *Replica, batch Batch[T]) (Batch[T], error) { return batch, nil }
	defer st.closeIfSpent()
	batches, err := st.next(ctx)
	if batches == nil && err == nil {
		return nil, io.EOF
	}
	return batches, err
}
