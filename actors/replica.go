package actors

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/rondo-go/rondo/internal/agree"
	"github.com/rondo-go/rondo/internal/link"
	pb "github.com/rondo-go/rondo/messages"
	"github.com/rondo-go/rondo/reducers"
)

// Replica is one copy of the user's function, as the job sees it. Its exported
// methods are safe for concurrent use; the rest belongs to the loop.
type Replica struct {
	w    *Worker
	pid  *actor.PID
	desk reducers.Desk

	id      uint32
	ledger  *agree.Ledger // nil until it has an ID
	world   Group
	seated  chan struct{} // closed once world is open
	ready   bool          // it waits to be admitted
	asked   uint64        // the last epoch in which it asked for a view change
	closing []*Group

	cancelled []*Call // calls that wait for the verdict on their cancellation
	completed atomic.Uint64

	err    error // why it ended
	ctx    context.Context
	cancel context.CancelCauseFunc
}

// request is a message that an actor runs in the loop.
type request func()

func newReplica(w *Worker) *Replica {
	r := &Replica{w: w, seated: make(chan struct{})}
	r.ctx, r.cancel = context.WithCancelCause(context.Background())
	r.desk = reducers.Desk{Loop: w.loop, Pool: &w.pool, Board: w.board, Chunk: w.Chunk, Stale: r.stale, Crashed: r.reducerDied, Meter: w.Meter}
	return r
}

func (r *Replica) props() *actor.Props {
	return actor.PropsFromFunc(r.receive, r.w.loop.Mailbox(), actor.WithSupervisor(actor.RestartingSupervisorStrategy()))
}

func (r *Replica) receive(ctx actor.Context) {
	if r.err != nil {
		return
	}
	switch msg := ctx.Message().(type) {
	case *Call:
		r.begin(msg)
	case *reducers.Finished:
		msg.Report()
	case request:
		msg()
	case crash:
		panic("the replica was told to crash")
	case *actor.Started:
		r.desk.Hire(ctx)
	case *actor.Terminated:
		r.reducerDied()
		r.desk.Hire(ctx)
	case *actor.Stopping:
		r.end(fmt.Errorf("%w: this replica's actor was killed", agree.ErrEvicted))
	}
	r.report()
}

func (r *Replica) ask(f request) { r.w.root.Send(r.pid, f) }

func (r *Replica) active() bool { return r.ledger != nil && r.err == nil }

// report passes on what the last input did to the ledger.
func (r *Replica) report() {
	if !r.active() {
		return
	}
	if n := r.ledger.Completed(); n != r.completed.Load() {
		r.completed.Store(n)
	}
	if r.ledger.Upset() && r.asked != r.ledger.Epoch() {
		r.asked = r.ledger.Epoch()
		r.w.membership.upset(r.asked)
	}
}

func (r *Replica) seat(id uint32) { r.id, r.ledger = id, agree.NewLedger(id) }

func (r *Replica) install(d *pb.Decision) {
	if !r.active() {
		return
	}
	r.ledger.Install(d)
	if r.world.record == nil {
		r.world.record = r.ledger.Log(agree.World)
		r.world.replica, r.world.First = r, r.world.record.Team()
		close(r.seated)
	}
	r.desk.Sweep()
	r.closing = slices.DeleteFunc(r.closing, (*Group).finishClosing)
	if r.world.record.Closed() {
		r.end(errLeft)
	}
	r.report()
}

func (r *Replica) stale(h *link.Header) bool {
	return !r.active() || r.ledger.Stale(h.Group, h.Epoch, h.Call)
}

// reducerDied has every call redone, since the reducer may have been halfway
// through a step of any.
func (r *Replica) reducerDied() {
	r.w.Logger.Warn("rondo: restarting a reducer; its calls are redone", "replica", r.id)
	r.desk.AbandonAll()
	r.spoilWhere(func(uint32) bool { return true })
}

// spoilWhere spoils the groups that have a member for which pick holds.
func (r *Replica) spoilWhere(pick func(replica uint32) bool) {
	if !r.active() {
		return
	}
	for _, g := range r.ledger.Logs() {
		if slices.ContainsFunc(g.Team().Members, pick) {
			r.ledger.Spoil(g)
		}
	}
	r.report()
}

// end takes the replica out of the job, with its callers' inputs restored.
func (r *Replica) end(err error) {
	if r.err != nil {
		return
	}
	r.err = err
	if r.ledger != nil {
		r.ledger.Abandon()
	}
	r.desk.AbandonAll()
	r.desk.Sweep()
	r.cancel(err) // This releases the callers.
	r.w.reportLosses()
}

// Context ends when the replica does, with the reason as its cause.
func (r *Replica) Context() context.Context { return r.ctx }

// Worker returns the replica's worker.
func (r *Replica) Worker() *Worker { return r.w }

// World returns the group of all replicas. At a joiner it first asks to be
// admitted, and waits for that.
func (r *Replica) World(ctx context.Context) (*Group, error) {
	r.ask(func() {
		r.ready = true
		if r.ledger == nil {
			r.w.reportReady()
		}
	})
	select {
	case <-r.seated:
		return &r.world, nil
	case <-r.ctx.Done():
	case <-ctx.Done():
		// It may be admitted at any moment, so it cannot merely stop waiting.
		r.Lose(fmt.Errorf("%w: it gave up waiting to be admitted: %w", agree.ErrEvicted, context.Cause(ctx)))
	}
	return nil, context.Cause(r.ctx)
}

// Lose ends the replica at once. The others see a death.
func (r *Replica) Lose(err error) {
	r.ask(func() { r.end(err) })
	<-r.ctx.Done()
}

// Leave ends the replica cleanly, and returns once the others no longer need
// it. It returns an error if the replica was lost instead.
func (r *Replica) Leave() error {
	r.ask(func() {
		if r.ledger == nil {
			r.end(errLeft)
		} else {
			r.ledger.Leave()
		}
	})
	<-r.ctx.Done()
	if err := context.Cause(r.ctx); err != errLeft { //nolint:errorlint // Other errors wrap ErrClosed too.
		return err
	}
	return nil
}
