package actors

import (
	"fmt"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/rondo-go/rondo/internal/agree"
	"github.com/rondo-go/rondo/internal/link"
	"github.com/rondo-go/rondo/internal/scheduler"
	pb "github.com/rondo-go/rondo/messages"
	"github.com/rondo-go/rondo/reducers"
)

// replicaActor keeps a replica's ledger of calls, and lends the reducer, its child, the runs that the ledger starts.
type replicaActor struct {
	*Replica
	context actor.Context
	reducer *scheduler.Address

	id      uint32
	ledger  *agree.Ledger // Nil until the replica is admitted.
	roster  *roster
	groups  map[uint64]*group
	calling []*group // Those that may have an open call, so that a tick need not look at the rest.
	closing []*group
	leaving bool
	// withdrawn says that it leaves because its worker's context has ended. Its callers then wait until it has left.
	withdrawn bool
	asked     uint64 // The last epoch in which it asked for a view change.

	cancelled []*Task // Those that wait for the verdict on their cancellation.
	unmatched unmatched
	warnings  transferWarnings
	lastWait  time.Time // When a call was last seen to wait, if stragglers are timed.
	record    record

	halting halting
	err     error // Why it is ending or has ended.
}

func (r *Replica) spawn(worker actor.Context) {
	producer := func() actor.Actor { return &replicaActor{Replica: r, groups: map[uint64]*group{}} }
	r.address.Spawn(worker, producer, actor.WithSupervisor(actor.RestartingSupervisorStrategy()))
}

func (r *replicaActor) Receive(ctx actor.Context) {
	r.context = ctx
	switch msg := ctx.Message().(type) {
	case *reducers.Finished:
		if r.err == nil && !r.halting.covers(msg.Group) {
			r.finished(msg)
		}
	case reducers.Halted:
		r.halted(msg.Serial)
	case reducers.Restarted:
		r.reducerFailed()
	case *actor.Started:
		r.spawnReducer()
	case *actor.Terminated:
		r.reducerStopped()
	case *actor.Stopping:
		r.end(fmt.Errorf("%w: this replica's actor was killed", agree.ErrEvicted))
	case *actor.Stopped:
		r.release()
	default:
		r.handle(msg)
	}
	r.publish()
}

// handle takes the messages whose order matters. They wait while a decision does.
func (r *replicaActor) handle(message any) {
	if r.err != nil || r.halting.defers(message) {
		return
	}
	switch msg := message.(type) {
	case *Task:
		r.begin(msg)
	case cancellation:
		r.giveUp(msg.task)
	case reducers.Arrived:
		r.matchArrivals()
	case matchDue:
		r.matchAll()
	case openGroup:
		r.open(msg.first, 0)
	case closeGroup:
		r.close(msg)
	case awaitAdmission:
		r.tellWorker(replicaWaits{r.index})
	case leave:
		r.leave()
	case interrupt:
		r.interrupt(msg)
	case evict:
		r.evict(msg)
	case quit:
		r.end(msg.cause)
	case pause:
		r.pause()
	case *decision:
		r.halt(msg)
	case linkBroken:
		r.redoWhere(func(replica uint32) bool { return r.roster.place(replica).worker == msg.worker })
	case redoAll:
		r.redoWhere(func(uint32) bool { return true })
	case tick:
		r.tick()
	case *pb.Inquiry:
		r.answer(msg)
	case *pb.Begun:
		r.noteBegun(msg)
	case describeReplica:
		msg.reply <- replicaStatus{r.describeGroups(), r.account(msg.calls)}
	case fault:
		r.suffer(msg)
	}
}

func (r *replicaActor) tellWorker(msg workerInput) { r.w.root.Send(r.context.Parent(), msg) }

// publish passes on what the last message did to the ledger.
func (r *replicaActor) publish() {
	if r.ledger == nil || r.err != nil {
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

func (r *replicaActor) begin(t *Task) {
	if !r.wantsTick.Load() {
		r.wantsTick.Store(true)
	}
	if r.port.Early.Overgrown() {
		r.port.Sweep(r.stale)
	}
	if t.Channel == 0 {
		r.enter(t)
	} else {
		r.receive(t)
	}
}

// enter gives a task to the ledger.
func (r *replicaActor) enter(t *Task) {
	if r.withdrawn || t.Objection != nil && r.withdraws() {
		return
	}
	if r.leaving {
		t.finish(errLeft)
		return
	}
	if t.group = r.groupOf(t); !t.group.usable() {
		t.finish(errGroupClosed)
		return
	}
	if t.Objection != nil && t.ctx.Err() != nil {
		r.cancelled = append(r.cancelled, t)
	}
	if !t.group.calling {
		t.group.calling = true
		r.calling = append(r.calling, t.group)
	}
	r.noteCall(t.group)
	if t.AnySender {
		r.ledger.SkipFailed(t.group.log)
	}
	r.ledger.Begin(t.group.log, &t.Entry)
}

func (r *replicaActor) giveUp(t *Task) {
	switch {
	case t.returned, r.withdraws():
	case t.group == nil:
		t.Objection = t.cancelled()
		r.review(t)
	case t.Objection == nil:
		r.ledger.Object(&t.Entry, t.cancelled())
		r.cancelled = append(r.cancelled, t)
		r.wantsTick.Store(true)
	}
}

func (r *replicaActor) leave() {
	if r.withdraws() {
		return
	}
	if r.ledger == nil {
		r.end(errLeft)
		return
	}
	r.leaving = true
	r.ledger.Leave()
	r.matchSoon()
}

func (r *replicaActor) stale(key link.Key) bool {
	return r.ledger.Stale(key.Group, key.Epoch, key.Call)
}
