package strategy

import (
	"context"
	"errors"
	"slices"

	"github.com/rondo-go/rondo"
)

// inputKind is the name of the function that made a dataset.
type inputKind string

const (
	sliceInput     inputKind = "FromSlice"
	seqInput       inputKind = "FromSeq"
	pipelinesInput inputKind = "FromPipelines"
)

// input is the part of a dataset that does not depend on the type of its samples.
type input struct {
	s           *Strategy
	name        string
	kind        inputKind
	length      int // of a slice
	globalBatch int // 0 if each worker has a pipeline
	epochs      int
	prefetch    int
	seed        *uint64
	onHost      bool
	late        bool // it was made after the place that admits joiners

	spansEpochs    bool
	dropsRemainder bool

	at cursor

	// The replicas that were last counted, and how many each worker has.
	members []rondo.ID
	workers []int
}

func newInput(s *Strategy, name string, kind inputKind, opts []DatasetOption) *input {
	in := &input{s: s, name: name, kind: kind, epochs: 1, prefetch: 2, late: s.door != nil}
	for _, opt := range opts {
		if opt != nil {
			opt(in)
		}
	}
	return in
}

// cursor is a dataset's position. It is the same on all workers, and says
// nothing about who read what, so it suits a job of any size.
type cursor struct {
	Epoch int `json:"epoch"`
	Step  int `json:"step"`
	// The rest is empty between epochs.
	Replicas int    `json:"replicas,omitempty"` // for the InputContext
	Used     []int  `json:"used,omitempty"`     // by pipeline
	Ended    []bool `json:"ended,omitempty"`    // by pipeline
}

// check refuses a cursor from elsewhere that does not suit the dataset.
func (in *input) check(at cursor) error {
	negative := func(n int) bool { return n < 0 }
	switch begun := len(at.Used) > 0; {
	case min(at.Epoch, at.Step, at.Replicas) < 0, slices.ContainsFunc(at.Used, negative),
		len(at.Used) != len(at.Ended), begun && !slices.Contains(at.Ended, false):
		return errors.New("its position makes no sense")
	case begun && (in.globalBatch > 0) != (at.Replicas == 0), in.globalBatch > 0 && len(at.Used) > 1:
		return errors.New("only one of the two was made by FromPipelines")
	}
	return nil
}

// begun returns the cursor with the pipelines of the epoch laid out.
func (in *input) begun() cursor {
	at := in.at
	if len(at.Used) == 0 {
		pipelines := 1
		if in.globalBatch == 0 {
			pipelines, at.Replicas = len(in.workers), sum(in.workers)
		}
		at.Used, at.Ended = make([]int, pipelines), make([]bool, pipelines)
	}
	return at
}

// advanced returns the cursor after a step that took so much of each pipeline.
// Of that, earlier samples came from epochs before the cursor's own.
func (at cursor) advanced(taken []int, ended []bool, earlier int) cursor {
	at.Used, at.Ended = slices.Clone(at.Used), slices.Clone(at.Ended)
	for p := range taken {
		at.Used[p] += taken[p]
		at.Ended[p] = at.Ended[p] || ended[p]
	}
	at.Used[0] -= earlier
	if sum(taken) > 0 {
		at.Step++
	}
	if !slices.Contains(at.Ended, false) {
		return cursor{Epoch: at.Epoch + 1, Step: at.Step}
	}
	return at
}

// countWorkers learns how the replicas are spread over workers, if they changed.
func (in *input) countWorkers(ctx context.Context) error {
	s := in.s
	members := s.groups[0].Members()
	if in.globalBatch > 0 || slices.Equal(members, in.members) {
		return nil
	}
	firsts, err := Run(ctx, s, func(ctx context.Context, r *Replica) ([]bool, error) {
		first := make([]bool, len(members))
		first[r.Rank()] = r.local == 0
		_, err := rondo.AllReduce(ctx, r.Group(), first, first, rondo.Or, rondo.RequireAll(), rondo.Named("counting the workers"))
		return first, err
	})
	if err != nil {
		return err
	}
	in.members, in.workers = members, nil
	for rank, first := range firsts[0] {
		if first || rank == 0 {
			in.workers = append(in.workers, 0)
		}
		in.workers[len(in.workers)-1]++
	}
	return nil
}

// span is what a worker reads in one step. It reads nothing if count is 0.
type span struct{ pipeline, from, count int }

// spanOf returns the span of the worker whose first replica has the given rank.
func (in *input) spanOf(at cursor, rank int) span {
	if in.globalBatch > 0 {
		return span{from: at.Used[0], count: in.globalBatch}
	}
	var orphans []int // unfinished pipelines that have no worker
	for p := len(in.workers); p < len(at.Used); p++ {
		if !at.Ended[p] {
			orphans = append(orphans, p)
		}
	}
	next, helpers := slices.Clone(at.Used), 0
	for worker, replicas := range in.workers {
		var own span
		switch {
		case worker < len(at.Used) && !at.Ended[worker]:
			own = span{worker, next[worker], replicas}
		case len(orphans) > 0:
			p := orphans[helpers%len(orphans)]
			own = span{p, next[p], replicas}
			next[p], helpers = next[p]+replicas, helpers+1
		}
		if rank -= replicas; rank < 0 {
			return own
		}
	}
	return span{}
}

// share returns which of the n samples of its worker's span a replica gets.
func (in *input) share(r *Replica, n int) (start, end int) {
	if in.globalBatch == 0 {
		return min(r.local, n), min(r.local+1, n)
	}
	each, extra := n/r.Size(), n%r.Size()
	at := func(rank int) int { return rank*each + min(rank, extra) }
	return at(r.Rank()), at(r.Rank() + 1)
}
