package strategy

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rondo-go/rondo"
)

// lingerFraction is the part of the grace period for which a worker waits to see if all others get a notice too.
const lingerFraction = 10

// A notice is what a worker knows of its own preemption.
type notice struct {
	checkpoint string
	linger     time.Duration
	came       atomic.Pointer[time.Time] // Nil until it has.
	// stop ends the watch, so that nothing takes the worker out of the job from outside any more.
	stop    func()
	dropped atomic.Pointer[error] // Why the watch has done that.

	// These belong to the worker's function.
	stepBegan time.Time
	left      error // What ended its steps, once it has left.
}

// watchForNotice notes when signal ends, and has the worker drop out if it then cannot leave in good order.
func watchForNotice(signal context.Context, w *worker, checkpoint string, grace time.Duration) *notice {
	stopped := make(chan struct{})
	n := &notice{checkpoint: checkpoint, linger: grace / lingerFraction, stop: sync.OnceFunc(func() { close(stopped) }), stepBegan: time.Now()}
	dropOut := func(why error) {
		err := fmt.Errorf("%w: %w", rondo.ErrEvicted, why)
		n.dropped.Store(&err)
		_ = w.withdraw(why) // It returns err.
	}
	go func() {
		select {
		case <-signal.Done():
		case <-stopped:
			return
		}
		n.came.Store(new(time.Now()))
		if w.gone() == nil && w.joining() {
			dropOut(fmt.Errorf("%w before the job had admitted it", ErrPreempted))
			return
		}
		select {
		case <-time.After(grace):
			dropOut(fmt.Errorf("strategy: this worker reached no step within %v of its notice: shorten the steps, or raise Preemption.Grace", grace))
		case <-stopped:
		}
	}()
	return n
}

// explain returns what rondo.Run should make of the error of the worker's function.
func (n *notice) explain(err error) error {
	if dropped := n.dropped.Load(); dropped != nil {
		return *dropped
	}
	if n.left != nil && errors.Is(err, ErrPreempted) {
		return nil
	}
	return err
}

// A ballot is what a worker says between two steps. The job's ballot has each field that any worker's has.
type ballot struct {
	stays  bool // It has no notice.
	holds  bool // It lingers, and the next step would outlast that.
	leaves bool // It has lingered for long enough.
}

// vote returns this worker's ballot, if the next step may take so long.
func (n *notice) vote(step time.Duration) ballot {
	came := n.came.Load()
	if came == nil {
		return ballot{stays: true}
	}
	left := n.linger - time.Since(*came)
	return ballot{holds: step >= left, leaves: left <= 0}
}
