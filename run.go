package rondo

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/rondo-go/rondo/internal/collective"
	"github.com/rondo-go/rondo/internal/guard"
)

// Run joins the job that the environment describes, or runs alone if there is
// none, calls fn once for each replica of this worker, and leaves.
//
// A replica whose fn returns nil leaves cleanly, and the others go on without
// it. One whose fn returns an error or panics is lost, and Run returns that
// error. The context given to fn also ends if the replica is evicted.
//
// If ctx ends, calls made with it fail on every member. To leave instead, and
// let the others go on, give [WithLeaveOnCancel].
func Run(ctx context.Context, fn func(context.Context, *Group) error, opts ...Option) error {
	if fn == nil {
		return collective.Invalid(errors.New("rondo: Run needs a function to run"))
	}
	w, err := Join(ctx, opts...)
	if err != nil && leftBeforeStarting(ctx, err, opts) {
		return nil
	}
	if err != nil {
		return err
	}
	return w.finish(func(g *Group, err *error) { runReplica(ctx, g, fn, err) })
}

// leftBeforeStarting reports whether an error from Join only says that the worker has left on cancel.
func leftBeforeStarting(ctx context.Context, err error, opts []Option) bool {
	return ctx != nil && collectOptions(opts).leaveOnCancel && errors.Is(err, context.Cause(ctx))
}

// runReplica reports through err, so that it can do so after runtime.Goexit.
func runReplica(ctx context.Context, g *Group, fn func(context.Context, *Group) error, err *error) {
	outer := ctx
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	life := g.replica().Context()
	defer context.AfterFunc(life, func() {
		if cause := context.Cause(life); !errors.Is(cause, ErrClosed) {
			cancel(cause)
		}
	})()
	*err = errors.New("rondo: the replica's function ended its goroutine")
	defer func() {
		withdraws := g.replica().Worker().Withdraws()
		if withdraws && (errors.Is(*err, outer.Err()) || errors.Is(*err, context.Cause(outer))) {
			*err = nil
		}
		if *err == nil || withdraws {
			*err = cmp.Or(*err, g.replica().Leave())
			return
		}
		if cause := context.Cause(life); cause != nil && errors.Is(*err, context.Canceled) {
			*err = cause // It says why the context ended.
		}
		g.replica().Lose(fmt.Errorf("%w: this replica's function failed", ErrEvicted))
	}()
	*err = guard.Call(func() error { return fn(ctx, g) })
}
