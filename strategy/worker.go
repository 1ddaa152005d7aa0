package strategy

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/actors"
	"github.com/rondo-go/rondo/cluster"
	"github.com/rondo-go/rondo/internal/collective"
	"github.com/rondo-go/rondo/internal/extent"
)

// worker is what the copies of a Strategy share.
type worker struct {
	groups  []*rondo.Group // by local index
	devices []cluster.Device
	job     actors.Job

	busy  atomic.Bool // replica functions are running, and not paused in a merge call
	depth int         // of merge calls
	door  *string     // the dataset whose steps admit joiners, or "" for Sync; nil until either is used
	saves int64       // how many checkpoints this job and those it was restored from have begun

	joiner   bool  // it found the job already running
	jobTerms terms // what the job told it when it was admitted
	hasRead  bool  // some source has given it input

	notice *notice // nil unless the job has a Preemption

	streamClosers []func() // one for each dataset
	gradients     extent.Claims

	mu       sync.Mutex
	stepping bool
	deferred []func() error // what the step under way does if it stands
}

func (w *worker) joining() bool { return w.groups[0].Rank() < 0 }

// sourceGrace is how long a worker that has finished waits for its sources to return.
// One that is blocked in a read, as of an idle pipe, may never see its context end.
const sourceGrace = time.Second

// closeStreams ends the sources that are still open.
func (w *worker) closeStreams() {
	var closing sync.WaitGroup
	for _, closeStream := range w.streamClosers {
		closing.Go(closeStream)
	}
	allClosed := make(chan struct{})
	go func() {
		closing.Wait()
		close(allClosed)
	}()
	select {
	case <-allClosed:
	case <-time.After(sourceGrace):
	}
}

// steadily repeats attempt until the members are the same after it as before.
// All workers see the same members between calls, so they repeat it alike.
func (w *worker) steadily(attempt func() error) error {
	for {
		before := w.groups[0].Size()
		if err := attempt(); w.groups[0].Size() == before || w.gone() != nil {
			return err
		}
	}
}

// gone returns why one of this worker's replicas is out of the job, if one is.
func (w *worker) gone() error {
	for _, g := range w.groups {
		if err := goneFrom(g); err != nil {
			return err
		}
	}
	return nil
}

func goneFrom(g *rondo.Group) error { return context.Cause(collective.Of(g).Replica().Context()) }

// each calls fn for all local replicas at once, and returns their errors.
func (w *worker) each(fn func(local int) error) []error {
	errs := make([]error, len(w.groups))
	var replicas sync.WaitGroup
	for local := range errs {
		replicas.Go(func() { errs[local] = fn(local) })
	}
	replicas.Wait()
	return errs
}

// checkOutermost refuses what cannot be done in the middle of a replica function.
func (w *worker) checkOutermost(what string) error {
	if w.busy.Load() || w.depth > 0 {
		return errors.New("strategy: " + what + " cannot be called in a replica function or a merge call: call it between steps")
	}
	return nil
}
