package agree

import (
	"slices"

	pb "github.com/rondo-go/rondo/messages"
)

// The leader sends its decision to every worker. If that listed the members, the
// leader's bytes would grow as the square of the job's size. So a decision says only
// what changes, and each worker expands it from what it knows already.

// expand returns the whole of the decision that follows a view. own has the reports of
// the worker that asks, and a verdict on a group that those lack is left with no members.
func expand(old *pb.View, d *pb.Decision, own *archive) *pb.Decision {
	delta := d.GetDelta()
	whole := &pb.Decision{View: remainder(old, delta), Admitted: d.GetAdmitted(), Delta: delta, Evictions: d.GetEvictions()}
	joined := addWorkers(whole.GetView(), delta.GetJoiners())
	for place, member := range old.GetMembers() {
		if runs(delta.GetDeparted()).has(uint32(place)) {
			whole.Departed = append(whole.Departed, member.GetWorker().GetId())
		}
	}
	for _, v := range d.GetVerdicts() {
		switch {
		case v.GetDelta() == nil:
		case v.GetGroup() == World:
			v = expandVerdict(v, Replicas(old), joined)
		default:
			v = expandVerdict(v, own.membersOf(v.GetGroup()), nil)
		}
		whole.Verdicts = append(whole.Verdicts, v)
	}
	return whole
}

// remainder returns the next view, before any joiner is added.
func remainder(old *pb.View, delta *pb.ViewDelta) *pb.View {
	view := &pb.View{
		Epoch: old.GetEpoch() + 1, NextReplica: old.GetNextReplica(), Lost: markLost(old, delta.GetLost()),
		Members: make([]*pb.Member, 0, len(old.GetMembers())),
	}
	goes := func(id uint32) bool { return runs(delta.GetLost()).has(id) || runs(delta.GetLeft()).has(id) }
	for _, member := range old.GetMembers() {
		if slices.ContainsFunc(member.GetReplicas(), goes) {
			staying := slices.DeleteFunc(slices.Clone(member.GetReplicas()), goes)
			member = &pb.Member{Worker: member.GetWorker(), FirstReplica: member.GetFirstReplica(), Replicas: staying}
		}
		if len(member.GetReplicas()) > 0 {
			view.Members = append(view.Members, member)
		}
	}
	return view
}

// markLost adds some replicas to those that a view has lost.
func markLost(old *pb.View, died runs) []byte {
	lost := make([]byte, (old.GetNextReplica()+7)/8)
	copy(lost, old.GetLost())
	for i := 0; i+1 < len(died); i += 2 {
		for id := died[i]; id < min(died[i+1], old.GetNextReplica()); id++ {
			lost[id/8] |= 1 << (id % 8)
		}
	}
	return lost
}

// expandVerdict returns a copy of a verdict that lists the group's new members.
func expandVerdict(v *pb.Verdict, old, joined []uint32) *pb.Verdict {
	members := make([]uint32, 0, len(old)+len(joined))
	for rank, id := range old {
		if !runs(v.GetDelta().GetRemoved()).has(uint32(rank)) {
			members = append(members, id)
		}
	}
	return &pb.Verdict{
		Group: v.GetGroup(), Parent: v.GetParent(), Members: append(members, joined...), Lost: v.GetLost(), Commit: v.GetCommit(),
		Results: v.GetResults(), Failed: v.GetFailed(), Admitted: v.GetAdmitted(), Joined: joined, Delta: v.GetDelta(),
		Interruption: v.GetInterruption(), Broken: v.GetBroken(), Admitting: v.GetAdmitting(),
	}
}

// shorten replaces the members in a new verdict by the ranks that go.
func (g *groupCensus) shorten(v *pb.Verdict) {
	survivors := v.GetMembers()
	// † A survivor that has yet to open the group learns its members from the verdict.
	unopened := slices.ContainsFunc(survivors, func(id uint32) bool { return g.records[id] == nil })
	if unopened && v.GetGroup() != World {
		return
	}
	var removed runs
	for rank, id := range g.first.members {
		if len(survivors) > 0 && survivors[0] == id {
			survivors = survivors[1:]
		} else {
			removed.add(uint32(rank))
		}
	}
	v.Members = nil
	v.Delta = &pb.GroupDelta{Removed: removed}
}

// Replicas lists a view's replicas, which ascend.
func Replicas(view *pb.View) []uint32 {
	ids := make([]uint32, 0, len(view.GetMembers()))
	for _, member := range view.GetMembers() {
		ids = append(ids, member.GetReplicas()...)
	}
	return ids
}
