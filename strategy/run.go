package strategy

import (
	"context"
	"errors"
	"sync"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/cluster"
	"github.com/rondo-go/rondo/internal/guard"
)

// PerReplica holds a value for each replica of this worker, at the index that
// [Replica.Local] gives.
type PerReplica[T any] []T

// Replica is the context of a function that runs on one replica. It is valid
// until that function returns.
type Replica struct {
	run    *run
	local  int
	open   []*rondo.Handle // what must end before the function counts as ended
	claims []*claim        // of gradients that have not been waited for
}

// Rank returns this replica's place among all replicas in sync, in worker
// order. Ranks close up after a death.
func (r *Replica) Rank() int { return r.Group().Rank() }

// Size returns the number of replicas in sync.
func (r *Replica) Size() int { return r.Group().Size() }

// Local returns this replica's place among those of its worker.
func (r *Replica) Local() int { return r.local }

// Device returns the logical CPU device of this replica.
func (r *Replica) Device() cluster.Device { return r.run.s.devices[r.local] }

// Group returns the group of all replicas, for the calls of package rondo. Wait
// for those before returning, and leave Sync and Close to the strategy.
func (r *Replica) Group() *rondo.Group { return r.run.s.groups[r.local] }

// Run calls fn on all replicas of this worker at once, and returns their results
// when it has returned on every replica of the job.
//
// If fn fails or panics anywhere, calls that wait for that replica fail, and Run
// fails on every worker: with fn's own error on a worker where it failed, and with
// that error's text elsewhere. The strategy works afterwards. A death is not a failure; the
// calls in fn go on among the rest.
func Run[R any](ctx context.Context, s *Strategy, fn func(context.Context, *Replica) (R, error)) (PerReplica[R], error) {
	results := make(PerReplica[R], len(s.groups))
	err := s.run(ctx, func(r *Replica) (err error) {
		results[r.local], err = fn(ctx, r)
		return err
	})
	if err != nil {
		return nil, err
	}
	return results, nil
}

// run is one call of [Run] on one worker.
type run struct {
	s    *Strategy
	left chan struct{} // closes when the first replica's function returns

	mu    sync.Mutex
	merge *meeting // the merge call that is filling
}

var (
	errInReplica = errors.New("strategy: a replica function cannot use the strategy: use its Replica, or MergeCall")
	errJoining   = errors.New("strategy: this worker found its job already running: it can make no collective call before Steps or Sync admits it, " +
		"and has no values to read: do such things only if Strategy.Size is above 0")
)

func (s *Strategy) run(ctx context.Context, fn func(*Replica) error) error {
	if s.joining() {
		return errJoining
	}
	if s.busy.Swap(true) {
		return errInReplica
	}
	defer s.busy.Store(false)
	patient, stop := withGrace(ctx)
	defer stop()
	run, depth := &run{s: s, left: make(chan struct{})}, s.depth
	errs := s.each(func(local int) error {
		r := &Replica{run: run, local: local}
		err := ctx.Err()
		if err == nil {
			err = guard.Apart(func() error { return fn(r) })
		}
		run.leave()
		for _, h := range r.open {
			_, _ = h.Wait() // Its owner has seen the error, or has one of its own.
		}
		s.release(r.claims)
		return r.conclude(patient, depth, err)
	})
	if err := s.gone(); err != nil && ctx.Err() == nil {
		return err
	}
	return gravest(errs)
}

func (r *run) leave() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !closed(r.left) {
		close(r.left)
	}
}
