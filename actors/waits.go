package actors

import (
	"maps"
	"slices"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/rondo-go/rondo/internal/harness"
)

// listWaits asks a replica what it waits for. The answer is a *harness.Waits.
type listWaits struct{}

// GetAutoResponse implements [actor.AutoRespond], so it runs in the replica's turn.
func (listWaits) GetAutoResponse(ctx actor.Context) any { return ctx.Actor().(*replicaActor).waits() }

// Waits returns what each of the worker's admitted replicas waits for. It returns false if a wait may end by itself, as
// it may during a view change or under a straggler timeout.
func (w *Worker) Waits() (all []harness.Waits, settled bool) {
	if w.StragglerTimeout > 0 {
		return nil, false
	}
	for _, r := range w.replicas {
		if r.ctx.Err() != nil || !r.isAdmitted() {
			continue
		}
		answer, _ := w.root.RequestFuture(r.address.PID(), listWaits{}, w.TickInterval()).Result()
		waits, _ := answer.(*harness.Waits)
		if waits == nil {
			return nil, false
		}
		all = append(all, *waits)
	}
	return all, true
}

func (r *Replica) isAdmitted() bool {
	select {
	case <-r.admitted:
		return true
	default:
		return false
	}
}

// waits returns nil if the replica is not settled, or has a call that is meant to wait for as long as it takes.
func (r *replicaActor) waits() *harness.Waits {
	if r.err != nil || r.leaving || r.ledger.Upset() {
		return nil
	}
	waits := &harness.Waits{Replica: r.id, Begun: map[uint64]uint64{}}
	var tasks []*Task
	for _, log := range r.ledger.Logs() {
		team := log.Team()
		waits.Begun[team.Group] = log.Begun()
		for i, entry := range log.Calls() {
			w, isTask := entry.Work.(*work)
			if !isTask {
				return nil // It keeps the place of a call that has failed.
			}
			t := (*Task)(w)
			tasks = append(tasks, t)
			if i == 0 {
				waits.Calls = append(waits.Calls, harness.OpenCall{
					What: r.describe(t), Group: team.Group, Number: t.Number(), Signature: t.Signature, Members: team.Members,
				})
			}
		}
	}
	for _, channel := range slices.Sorted(maps.Keys(r.unmatched.queues)) {
		queue := r.unmatched.queues[channel]
		parent := r.groups[queue[0].Parent]
		if !parent.usable() {
			return nil
		}
		tasks = append(tasks, queue...)
		waits.Calls = append(waits.Calls, harness.OpenCall{What: r.describe(queue[0]), Members: parent.log.Team().Members, AnySender: true})
	}
	for _, t := range tasks {
		if t.patient() {
			return nil
		}
		waits.Contexts = append(waits.Contexts, t.ctx)
	}
	return waits
}

// describe names a task and the group in which the program made it.
func (r *replicaActor) describe(t *Task) string {
	team := t.Team
	if parent := r.groups[t.Parent]; parent != nil {
		team = parent.log.Team()
	}
	return t.Planner.Describe() + " of group " + GroupName(team.Group, team.Members)
}
