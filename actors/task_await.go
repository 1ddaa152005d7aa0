package actors

import (
	"context"
	"time"
)

// An interpreter handles signals only between its calls into Rondo, so its waits must end after a time and leave the task
// open. They drive the replica meanwhile, as other waits do.

// doneBy is the goal of such a wait.
type doneBy struct {
	task  *Task
	limit time.Time
}

// Reached implements scheduler.Goal.
func (d *doneBy) Reached() bool { return d.task.Done() || time.Until(d.limit) <= 0 }

// StartAndDrive is [Replica.Start], but the caller carries the task out as far as it can before the limit.
func (r *Replica) StartAndDrive(ctx context.Context, t *Task, limit time.Time) {
	r.adopt(ctx, t)
	r.address.SendAndDrive(t, &doneBy{t, limit})
	if !t.Done() {
		t.watchContext()
	}
}

// Await waits for a task in the background until the limit, and reports whether [Task.Wait] would now return at once.
func (t *Task) Await(limit time.Time) bool {
	r := t.replica
	if goal := (&doneBy{t, limit}); !goal.Reached() {
		r.scheduler.Drive(goal)
		t.parkUntil(goal)
	}
	return t.Done() || r.ctx.Err() != nil
}

func (t *Task) parkUntil(goal *doneBy) {
	if goal.Reached() {
		return
	}
	ctx, cancel := context.WithDeadline(t.replica.ctx, goal.limit)
	defer cancel()
	for !goal.Reached() && ctx.Err() == nil {
		t.replica.scheduler.Park(goal, t.signal, ctx.Done(), nil)
	}
}
