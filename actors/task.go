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

// A Planner knows what a task computes. The replica actor calls its methods, so they must not block.
type Planner interface {
	// Plan fills in one stage of the call for the members that remain, or says why those cannot carry it out. Only the
	// last stage may touch the caller's buffers.
	Plan(stage int, routes *Routes, plan *reducers.Plan) *pb.Failure
	// ReceiveFrom sets the Team of a task for any sender, now that its sender is known.
	ReceiveFrom(sender uint32)
	// Describe says in words what the signature stands for.
	Describe() string
	// Name is that of the kind of call.
	Name() string
	// Summarize returns an account of the call that may be kept after it has ended.
	Summarize() Summary
}

// The states of a task.
const (
	taskOpen    = iota
	taskAwaited // Its caller sleeps on its signal.
	taskDone
)

// A Task is the part of a call that the actors work on. Its maker fills in the exported fields, and gives it to
// [Replica.Run] or [Replica.Start]. Those fields are then the replica's until the task is done.
type Task struct {
	agree.Entry
	Planner Planner
	Stages  int
	// Team is the group's members as the caller last saw them.
	Team *agree.Team
	// Parent is set for a transfer. Team is then its two ends, a group that the replica opens when it is first used.
	Parent uint64
	// Channel is set for the receiving end of a transfer. The group for each sender has the ID Channel ^ sender.
	Channel uint64
	// AnySender says that Team is not known until a member sends.
	AnySender bool
	// Lenient keeps the call from counting against members that are late for it.
	Lenient bool

	replica    *Replica
	ctx        context.Context
	background bool
	state      atomic.Uint32
	// signal is closed when a task in the background is done. One that blocks is sent a token, so that it can be reused.
	signal chan struct{}

	// These belong to the caller.
	givenUp bool
	unwatch func() bool // Stops watching ctx.

	// These belong to the replica. It lends run to the reducer.
	group    *group
	routes   *Routes // Those of the present attempt.
	run      reducers.Run
	buffers  buffers
	stall    stall
	serial   uint64        // Orders the receives that wait for a sender.
	waited   time.Duration // For the verdict on its cancellation.
	metered  time.Time     // When it began, only for a meter.
	entry    entry         // What the record will say of it.
	returned bool
	outcome  agree.Outcome
	err      error
}

// cancellation asks the replica for a verdict on a task, which may still be that it succeeds.
type cancellation struct{ task *Task }

func (r *Replica) adopt(ctx context.Context, t *Task) {
	t.replica = r
	t.ctx = ctx
	t.Work = (*work)(t)
	if t.Objection == nil && ctx.Err() != nil {
		t.Objection = t.cancelled()
	}
	if r.w.Meter != nil {
		t.metered = time.Now()
	}
	t.entry.redos = 0
	t.entry.began = r.w.stamps.Now()
}

// Run carries out a task on the caller's goroutine, as far as it can, and returns what [Task.Wait] would.
func (r *Replica) Run(ctx context.Context, t *Task) (*agree.Outcome, error) {
	r.adopt(ctx, t)
	r.address.SendAndDrive(t, t)
	if t.Done() && t.returned {
		return &t.outcome, t.err
	}
	return t.Wait()
}

// InBackground prepares a task for [Replica.Start].
func (t *Task) InBackground() {
	t.background = true
	t.signal = make(chan struct{})
}

// Start queues a task, which then advances in the background.
func (r *Replica) Start(ctx context.Context, t *Task) {
	r.adopt(ctx, t)
	r.address.Send(t)
	t.watchContext()
}

// watchContext has a task in the background cancelled when its context ends.
func (t *Task) watchContext() {
	if t.ctx.Done() != nil {
		t.unwatch = context.AfterFunc(t.ctx, func() { t.replica.address.Send(cancellation{t}) })
	}
}

// Done reports whether Wait would return at once. It may lag behind the end of the replica.
func (t *Task) Done() bool { return t.state.Load() == taskDone }

// Reached implements scheduler.Goal. A caller stops driving when it has to send its cancellation.
func (t *Task) Reached() bool { return t.Done() || t.cancels() && t.ctx.Err() != nil }

// cancels reports whether the caller has yet to act on the end of the context. In the background that is done for it.
func (t *Task) cancels() bool { return !t.background && !t.givenUp }

// Wait returns the task's outcome, or why this replica will never learn it. One goroutine calls it, once.
func (t *Task) Wait() (*agree.Outcome, error) {
	r := t.replica
	r.scheduler.Drive(t)
	for !t.Done() {
		switch {
		case r.ctx.Err() != nil:
			t.wake()
		case t.cancels() && t.ctx.Err() != nil:
			t.givenUp = true
			r.address.SendAndDrive(cancellation{t}, t)
		default:
			t.park()
		}
	}
	if t.background {
		<-t.signal
	}
	if t.unwatch != nil {
		t.unwatch()
	}
	if !t.returned {
		return nil, context.Cause(r.ctx)
	}
	return &t.outcome, t.err
}

func (t *Task) park() {
	var cancelled <-chan struct{}
	if t.cancels() {
		cancelled = t.ctx.Done()
	}
	if t.signal == nil {
		t.signal = make(chan struct{}, 1)
	}
	if t.state.CompareAndSwap(taskOpen, taskAwaited) || !t.Done() {
		t.replica.scheduler.Park(t, t.signal, cancelled, t.replica.ctx.Done())
	}
}

// Signal returns a channel that is closed once a task in the background is done, but not by the end of its replica alone.
func (t *Task) Signal() <-chan struct{} { return t.signal }

// SignalOnEnd has the end of the replica close Signal too, until stop is called.
func (t *Task) SignalOnEnd() (stop func() bool) {
	if t.replica.ctx.Err() != nil {
		t.wake()
	}
	return context.AfterFunc(t.replica.ctx, t.wake)
}

// finish gives the task back to its maker, with its outcome set unless there is an error.
func (t *Task) finish(err error) {
	t.err = err
	t.returned = true
	t.wake()
}

func (t *Task) wake() {
	if t.background {
		if t.state.Swap(taskDone) != taskDone {
			close(t.signal)
		}
		return
	}
	if t.state.CompareAndSwap(taskOpen, taskDone) {
		return
	}
	// The caller may reuse the task as soon as it is done, and would take a late token for a false alarm.
	signal := t.signal
	t.state.Store(taskDone)
	select {
	case signal <- struct{}{}:
	default:
	}
}

// Reuse makes a blocking task that has succeeded ready to be run again, with the same fields and plan. It returns false
// after a cancellation, since a message may still point to the task.
func (t *Task) Reuse() bool {
	if t.givenUp || t.background {
		return false
	}
	t.Reset()
	t.state.Store(taskOpen)
	t.ctx = nil
	t.routes = nil
	t.stall = stall{}
	t.returned = false
	return true
}

func (t *Task) cancelled() *pb.Failure {
	cause := pb.Failure_CAUSE_CANCELED
	if errors.Is(t.ctx.Err(), context.DeadlineExceeded) {
		cause = pb.Failure_CAUSE_DEADLINE
	}
	id := t.replica.world.Members[t.replica.world.Rank]
	text := fmt.Sprintf("replica %d gave up on the call", id)
	if errors.Is(t.ctx.Err(), t.replica.w.ctx.Err()) {
		text += leaveOnCancelHint
	}
	return &pb.Failure{Cause: cause, Replica: id, Text: text}
}
