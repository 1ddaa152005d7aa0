package strategy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/internal/collective"
)

const defaultGrace = 30 * time.Second

// ErrPreempted is what [Steps] and [Strategy.Sync] end with on a worker that has left the job under [Preemption].
var ErrPreempted = errors.New("strategy: this worker was preempted")

// Preemption makes the end of the context given to [rondo.Run] a notice that the worker is about to be stopped, as a
// SIGTERM is under [os/signal.NotifyContext]. The worker's function gets a context that the notice does not end.
//
// Workers compare notices before each step of [Steps], and in [Strategy.Sync]. If all have one, they save a checkpoint and
// leave. Otherwise a worker leaves alone a tenth of Grace after its notice, and the rest train on. Either way it gets
// [ErrPreempted], and rondo.Run returns nil if its function returns that.
//
// Every worker of a job needs a Preemption, and none may have [rondo.WithLeaveOnCancel], which would leave at once.
type Preemption struct {
	// Checkpoint is the path for [Strategy.Save]. The program gives it to [Strategy.Restore] in order to resume.
	// If it is empty, nothing is saved.
	Checkpoint string
	// Grace is the time from a notice until the worker is killed, by default 30 s. A worker that reaches no step in that time
	// drops out of the job, and rondo.Run returns an error.
	Grace time.Duration
}

// PerWorker is the function [PerWorker] for a job that may be preempted.
func (p Preemption) PerWorker(fn func(context.Context, *Strategy) error) func(context.Context, *rondo.Group) error {
	if fn == nil {
		return PerWorker(nil)
	}
	return PerWorker(func(signal context.Context, s *Strategy) error {
		replica := collective.Of(s.groups[0]).Replica()
		switch {
		case p.Grace < 0:
			return fmt.Errorf("strategy: the Grace of a Preemption is %v: give a positive time, or 0 for %v", p.Grace, defaultGrace)
		case replica.Worker().LeaveOnCancel:
			return errors.New("strategy: under rondo.WithLeaveOnCancel a worker would leave before it could save: give only the Preemption")
		}
		ctx, cancel := context.WithCancelCause(context.WithoutCancel(signal))
		defer cancel(nil)
		defer context.AfterFunc(replica.Context(), func() {
			if cause := context.Cause(replica.Context()); !errors.Is(cause, rondo.ErrClosed) {
				cancel(cause)
			}
		})()
		s.notice = watchForNotice(signal, s.worker, p.Checkpoint, cmp.Or(p.Grace, defaultGrace))
		defer s.notice.stop()
		return s.notice.explain(fn(ctx, s))
	})
}
