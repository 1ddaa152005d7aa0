package actors

import (
	"slices"

	"github.com/rondo-go/rondo/internal/agree"
	pb "github.com/rondo-go/rondo/messages"
)

// This file has the worker actor's part in a view change.

// pauseRound gathers the replicas' answers to one pause. A second may begin before a slow replica has answered the first,
// and membership expects one report for each, in order.
type pauseRound struct {
	missing map[int]bool        // The replicas that have yet to answer.
	reports []*pb.ReplicaReport // By the replicas' index.
}

func (a *workerActor) pause() {
	a.hub.Hush()
	round := &pauseRound{missing: map[int]bool{}, reports: make([]*pb.ReplicaReport, len(a.replicas))}
	for i, c := range a.children {
		if !c.ended {
			round.missing[i] = true
		}
	}
	a.pauses = append(a.pauses, round)
	a.tellReplicas(pause{})
	a.reportPauses()
}

func (a *workerActor) paused(msg replicaPaused) {
	if i := slices.IndexFunc(a.pauses, func(round *pauseRound) bool { return round.missing[msg.index] }); i >= 0 {
		delete(a.pauses[i].missing, msg.index)
		a.pauses[i].reports[msg.index] = msg.report
	}
	a.reportPauses()
}

// excuse stops waiting for a replica that has ended.
func (a *workerActor) excuse(index int) {
	for _, round := range a.pauses {
		delete(round.missing, index)
	}
	a.reportPauses()
}

func (a *workerActor) reportPauses() {
	for len(a.pauses) > 0 && len(a.pauses[0].missing) == 0 {
		a.membership.reported(slices.DeleteFunc(a.pauses[0].reports, func(r *pb.ReplicaReport) bool { return r == nil }))
		a.pauses = a.pauses[1:]
	}
}

func (a *workerActor) install(d *pb.Decision, buried []uint64) {
	if a.isStopping() {
		return
	}
	old := a.roster
	a.hub.Install(d.GetView())
	a.roster = newRoster(d.GetView(), a.Self.GetId(), a.hub)
	a.logLosses(old, d)
	a.recordChange(d.GetView().GetEpoch(), explain(old, a.roster, d, buried, a.evicted))
	a.noteEvictions(d)
	next := &decision{Decision: d, roster: a.roster, judged: map[uint64]bool{}}
	for _, verdict := range d.GetVerdicts() {
		next.judged[verdict.GetGroup()] = true
	}
	a.tellReplicas(next)
	a.reportReplicas()
	a.views.publish(d)
	departed := slices.Sorted(slices.Values(d.GetDeparted()))
	for _, member := range old.members() {
		if id := member.GetWorker().GetId(); a.roster.address(id) == "" && !among(departed, id) {
			a.Network.Forget(id)
		}
	}
}

func (a *workerActor) logLosses(old *roster, d *pb.Decision) {
	for _, v := range d.GetVerdicts() {
		if v.GetGroup() != agree.World || old == nil {
			continue
		}
		for _, id := range v.GetLost() {
			a.Logger.Warn("rondo: lost a replica; the job goes on without it",
				"replica", id, "worker", old.address(old.place(id).worker), "remaining", len(v.GetMembers()), "epoch", d.GetView().GetEpoch())
		}
	}
}
