package actors

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/rondo-go/rondo/internal/agree"
	pb "github.com/rondo-go/rondo/messages"
	"github.com/rondo-go/rondo/reducers"
)

// Task is what a call computes. Its methods run in the loop.
type Task interface {
	// Plan fills in one stage of the call for a team, or says why that team
	// cannot carry it out. Only the last stage may touch the caller's buffers.
	Plan(stage int, team *Team, plan *reducers.Plan) *pb.Failure
	// Describe says in words what the signature stands for.
	Describe() string
	// Name is that of the kind of call.
	Name() string
}

// Call is one collective at one replica. Its maker fills in Task, Stages and
// the exported fields of Record, and calls Begin and then Wait.
type Call struct {
	Record agree.Entry
	Task   Task
	Stages int

	group *Group
	ctx   context.Context
	work  work

	wake    atomic.Pointer[chan struct{}] // set by a caller that sleeps, and at the end
	outcome agree.Outcome
	err     error

	entered bool        // the caller polls from Begin on
	givenUp bool        // by the caller, in Wait
	unwatch func() bool // stops watching ctx, for a caller that does not
	waited  time.Duration
	began   time.Time // only for a meter
}

// Begin hands the call to the replica. If wait is set, the caller must call
// Wait next; otherwise the call advances in the background.
func (g *Group) Begin(ctx context.Context, c *Call, wait bool) {
	r := g.replica
	c.group, c.ctx, c.work.Call, c.Record.Work = g, ctx, c, &c.work
	if c.Record.Objection == nil && ctx.Err() != nil {
		c.Record.Objection = c.cancellation()
	}
	if r.w.Meter != nil {
		c.began = time.Now()
	}
	if c.entered = wait; wait {
		r.w.board.Enter()
	}
	r.w.root.Send(r.pid, c)
	if !wait && ctx.Done() != nil {
		c.unwatch = context.AfterFunc(ctx, c.cancel)
	}
}

// Reset makes a blocking call that has succeeded new, unless a message or a
// list may still refer to it.
func (c *Call) Reset() bool {
	if c.work.stopped || c.givenUp {
		return false
	}
	*c = Call{work: work{run: c.work.run.Blank()}}
	return true
}

// Done reports whether the call has its outcome.
func (c *Call) Done() bool { return c.wake.Load() == woken }

// woken is the wake of every call that is done.
var woken = func() *chan struct{} {
	closed := make(chan struct{})
	close(closed)
	return &closed
}()

// Await returns once the call, its replica or ctx has ended. Unlike Wait, any
// goroutine may call it.
func (c *Call) Await(ctx context.Context, r *Replica) {
	wake := make(chan struct{})
	c.wake.CompareAndSwap(nil, &wake)
	select {
	case <-*c.wake.Load():
	case <-ctx.Done():
	case <-r.ctx.Done():
	}
}

// Wait returns the call's outcome, or why this replica will never learn it.
func (c *Call) Wait() (agree.Outcome, error) {
	r := c.group.replica
	if !c.entered {
		r.w.board.Enter()
	}
	r.w.board.Spin(func() bool { return c.Done() || c.ctx.Err() != nil })
	if !c.Done() {
		c.sleep()
	}
	if c.unwatch != nil {
		c.unwatch()
	}
	if !c.Done() {
		return agree.Outcome{}, context.Cause(r.ctx)
	}
	return c.outcome, c.err
}

func (c *Call) sleep() {
	r := c.group.replica
	if c.Await(c.ctx, r); !c.Done() {
		c.givenUp = true
		c.cancel()
		c.Await(context.Background(), r)
	}
}

func (c *Call) finish(outcome agree.Outcome, err error) {
	c.outcome, c.err = outcome, err
	// The call is its maker's from here on.
	if wake := c.wake.Swap(woken); wake != nil {
		close(*wake)
	}
}

func (c *Call) cancellation() *pb.Failure {
	cause := pb.Failure_CAUSE_CANCELED
	if errors.Is(c.ctx.Err(), context.DeadlineExceeded) {
		cause = pb.Failure_CAUSE_DEADLINE
	}
	id := c.group.replica.id
	return &pb.Failure{Cause: cause, Replica: id, Text: fmt.Sprintf("replica %d gave up on the call", id)}
}

// cancel asks for a verdict, which may still be that the call succeeds.
func (c *Call) cancel() {
	r := c.group.replica
	r.ask(func() {
		if !c.Done() && c.Record.Objection == nil {
			r.ledger.Object(&c.Record, c.cancellation())
			r.cancelled = append(r.cancelled, c)
		}
	})
}

func (r *Replica) begin(c *Call) {
	if c.group.closing || c.group.record.Closed() {
		c.finish(agree.Outcome{}, errGroupClosed)
		return
	}
	if c.Record.Objection != nil && c.ctx.Err() != nil {
		r.cancelled = append(r.cancelled, c)
	}
	r.ledger.Begin(c.group.record, &c.Record)
}
