package strategy

import (
	"context"

	"github.com/rondo-go/rondo/internal/bulk"
)

// gather reads a worker's samples for one step. It returns them with the cursor
// of the epoch in which they end, which under [SpanEpochs] may be a later one.
func (st *stepper[T, R]) gather(ctx context.Context, at cursor, own span) (samples []T, end cursor, got reading, err error) {
	// A short batch that will be dropped is read with the one before it, so that
	// the epoch ends with its last step, as it does when nothing is dropped.
	if st.dropsRemainder && !st.spansEpochs {
		own.count += st.globalBatch - 1
	}
	samples, got.last, err = st.read(ctx, at, own)
	for err == nil && got.last && st.goesOn(at, len(samples), len(samples)-got.earlier) {
		if got.earlier == 0 {
			samples = bulk.Clone(samples) // They belong to the reader.
		}
		got.earlier = len(samples)
		got.borders++
		at = cursor{Epoch: at.Epoch + 1, Step: at.Step, Used: []int{0}, Ended: []bool{false}}
		var more []T
		more, got.last, err = st.read(ctx, at, span{count: st.globalBatch - len(samples)})
		samples = bulk.Append(samples, more)
	}
	if st.dropsRemainder && len(samples) < st.globalBatch {
		samples = nil
		got.earlier = 0
	} else if st.dropsRemainder {
		samples = samples[:st.globalBatch]
	}
	got.count = len(samples)
	return samples, at, got, err
}

// goesOn reports whether a batch that has so many samples, the latest of which
// ended an epoch, takes more from the next. It stops at an epoch that is wholly
// empty, since all the others may be too.
func (in *input) goesOn(at cursor, have, latest int) bool {
	return in.spansEpochs && have < in.globalBatch && at.Epoch+1 < in.epochs && at.Used[0]+latest > 0
}

// dropsEverything reports whether a slice is too short for even one full batch.
func (in *input) dropsEverything() bool {
	if in.kind != sliceInput || !in.dropsRemainder {
		return false
	}
	passes := 1
	if in.spansEpochs {
		passes = min(in.epochs, in.globalBatch) // More change nothing, and could overflow.
	}
	return in.length*passes < in.globalBatch
}
