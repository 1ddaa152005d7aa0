package agree

import (
	"slices"

	pb "github.com/rondo-go/rondo/messages"
)

// decide works out how the view changes, and the fate of every open call. The
// decision is void if the census turns out to lack the members of a group.
func (c *census) decide() *pb.Decision {
	d := &pb.Decision{View: &pb.View{Epoch: c.view.GetEpoch() + 1}, Delta: c.delta}
	groups := c.groupsToJudge()
	d.Evictions = c.evictions(groups)
	for _, group := range groups {
		v := c.verdict(group)
		if v == nil {
			continue
		}
		if v.GetAdmitted() {
			c.admit(d)
		}
		group.shorten(v)
		d.Verdicts = append(d.Verdicts, v)
	}
	return d
}

// whoGoes returns the replicas and workers of the old view that are not in the next.
func (c *census) whoGoes() *pb.ViewDelta {
	var lost, left, departed runs
	for place, member := range c.view.GetMembers() {
		for _, id := range member.GetReplicas() {
			if c.replicas[id] == nil {
				lost.add(id)
			} else if !c.stays(id) {
				left.add(id)
			}
		}
		if c.reports[place] != nil && !slices.ContainsFunc(member.GetReplicas(), c.stays) {
			departed.add(uint32(place))
		}
	}
	return &pb.ViewDelta{Lost: lost, Left: left, Departed: departed}
}

// admit adds the reported joiners to a decision.
func (c *census) admit(d *pb.Decision) {
	known := map[uint64]bool{}
	for _, member := range c.view.GetMembers() {
		known[member.GetWorker().GetId()] = true
	}
	for _, report := range c.reports {
		if report == nil {
			continue
		}
		for _, w := range report.latest.GetJoiners() {
			if !known[w.GetId()] {
				known[w.GetId()] = true
				d.Delta.Joiners = append(d.Delta.Joiners, w)
				d.Admitted = append(d.Admitted, w.GetId())
			}
		}
	}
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
