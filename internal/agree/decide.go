package agree

import (
	"slices"

	pb "github.com/rondo-go/rondo/messages"
)

// decide works out the next view, and the fate of every open call, from the
// reports of the view's workers. A nil archive leaves its worker out.
func decide(old *pb.View, reports []*archive) *pb.Decision {
	census := takeCensus(old, reports)
	d := &pb.Decision{View: &pb.View{Epoch: old.GetEpoch() + 1, NextReplica: old.GetNextReplica()}}
	d.View.Lost = census.lost
	for i, member := range old.GetMembers() {
		staying := filter(member.GetReplicas(), census.stays)
		if len(staying) > 0 {
			d.View.Members = append(d.View.Members,
				&pb.Member{Worker: member.GetWorker(), FirstReplica: member.GetFirstReplica(), Replicas: staying})
		} else if reports[i] != nil {
			d.Departed = append(d.Departed, member.GetWorker().GetId())
		}
	}
	for _, group := range census.groupsToJudge() {
		v := census.verdict(group)
		if v == nil {
			continue
		}
		if v.GetAdmitted() {
			admit(d, v, old, reports)
		}
		d.Verdicts = append(d.Verdicts, v)
	}
	return d
}

// admit adds the reported joiners to the view and to the world group.
func admit(d *pb.Decision, world *pb.Verdict, old *pb.View, reports []*archive) {
	var joiners []*pb.Worker
	known := map[uint64]bool{}
	for _, member := range old.GetMembers() {
		known[member.GetWorker().GetId()] = true
	}
	for _, report := range reports {
		if report == nil {
			continue
		}
		for _, w := range report.latest.GetJoiners() {
			if !known[w.GetId()] {
				known[w.GetId()] = true
				joiners = append(joiners, w)
				d.Admitted = append(d.Admitted, w.GetId())
			}
		}
	}
	world.Joined = addWorkers(d.GetView(), joiners)
	world.Members = append(world.Members, world.GetJoined()...)
}

// addWorkers appends workers to a view, and returns the IDs it gave their replicas.
func addWorkers(view *pb.View, workers []*pb.Worker) []uint32 {
	var ids []uint32
	for _, w := range workers {
		member := &pb.Member{Worker: w, FirstReplica: view.GetNextReplica()}
		for range w.GetReplicas() {
			member.Replicas = append(member.Replicas, view.GetNextReplica())
			view.NextReplica++
		}
		view.Members = append(view.Members, member)
		ids = append(ids, member.GetReplicas()...)
	}
	return ids
}

func filter(ids []uint32, keep func(uint32) bool) []uint32 {
	return slices.DeleteFunc(slices.Clone(ids), func(id uint32) bool { return !keep(id) })
}
