package strategy

import (
	"context"
	"fmt"
	"slices"

	"github.com/rondo-go/rondo"
)

// reading is how many values a worker read for a step, and whether its stream
// ends with them.
type reading struct {
	count int
	last  bool
	// Under SpanEpochs, the values cross so many borders between epochs, and so
	// many of them come before the last border.
	borders, earlier int
}

// numbers returns the reading in a form that can be all-reduced.
func (r reading) numbers() []int {
	last := 0
	if r.last {
		last = 1
	}
	return []int{r.count, last, r.borders, r.earlier}
}

// tally is how much a step takes of each pipeline, and which end with it.
type tally struct {
	taken []int
	ended []bool
}

// tally has all replicas add up what they read. It fails if the input was dealt
// to a replica that is gone, or if workers that share a stream read it differently.
func (in *input) tally(ctx context.Context, r *Replica, pipelines, pipeline int, read reading) (tally, error) {
	// The counts are a pair for each pipeline, and then replica 0's own reading.
	own := read.numbers()
	counts := make([]int, 2*pipelines+len(own))
	start, end := in.share(r, read.count)
	copy(counts[2*pipeline:], []int{end - start, own[1]})
	if r.Rank() == 0 {
		copy(counts[2*pipelines:], own)
	}
	if _, err := rondo.AllReduce(ctx, r.Group(), counts, counts, rondo.Sum, rondo.RequireAll(), rondo.Named(in.stepName())); err != nil {
		return tally{}, err
	}
	var t tally
	for p := range pipelines {
		t.taken = append(t.taken, counts[2*p])
		t.ended = append(t.ended, counts[2*p+1] > 0)
	}
	return t, in.checkLength(own, counts[2*pipelines:])
}

// stepName holds what decides which samples a step takes, so that founders that
// differ in it get rondo.ErrMismatch. The number of epochs does not, unless batches
// span them: a founder with fewer leaves early, and the rest still use every sample.
func (in *input) stepName() string {
	name := fmt.Sprintf("step %d of dataset %q, global batch %d", in.at.Step, in.name, in.globalBatch)
	if in.seed != nil {
		name += fmt.Sprintf(", length %d, Shuffle seed %d", in.length, *in.seed)
	}
	if in.spansEpochs {
		name += fmt.Sprintf(", SpanEpochs over %d", in.epochs)
	}
	if in.dropsRemainder {
		name += ", DropRemainder"
	}
	return name
}

// checkLength compares a stream that all workers read with the chief's. Its
// length shows only when it ends, which is too late for a joiner's admission.
func (in *input) checkLength(own, chief []int) error {
	switch {
	case in.kind == pipelinesInput || slices.Equal(own, chief):
		return nil
	case in.s.joiner:
		return in.s.withdraw(misfit(in.subject() + " differs in length from the job's"))
	}
	return fmt.Errorf("strategy: dataset %q differs in length between workers: give each the same samples", in.name)
}
