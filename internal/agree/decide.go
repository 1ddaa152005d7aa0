package agree

import (
	"slices"

	pb "github.com/rondo-go/rondo/messages"
)

// decide works out the next view, and the fate of every open call, from the
// reports of the view's workers. A nil report leaves its worker out.
func decide(old *pb.View, reports []*pb.Report) *pb.Decision {
	census := takeCensus(reports)
	d := &pb.Decision{View: &pb.View{Epoch: old.GetEpoch() + 1, NextReplica: old.GetNextReplica()}}
	census.lost = census.markLost(old)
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
	for _, group := range census.groups {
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
func admit(d *pb.Decision, world *pb.Verdict, old *pb.View, reports []*pb.Report) {
	var joiners []*pb.Worker
	for _, report := range reports {
		for _, w := range report.GetJoiners() {
			if !hasWorker(old, w.GetId()) && !slices.Contains(d.GetAdmitted(), w.GetId()) {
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

// census is the reports of one view change, sorted by replica and by group.
type census struct {
	replicas map[uint32]*pb.ReplicaReport
	groups   []*groupCensus // in the order first reported
	byGroup  map[uint64]*groupCensus
	lost     []byte // as in the next view
}

// groupCensus holds the records of one group. A member that has none has not
// yet returned from the call that makes the group.
type groupCensus struct {
	first   *pb.GroupReport // all records agree on the group, its parent and its members
	records map[uint32]*pb.GroupReport
}

func takeCensus(reports []*pb.Report) *census {
	c := &census{replicas: map[uint32]*pb.ReplicaReport{}, byGroup: map[uint64]*groupCensus{}}
	for _, report := range reports {
		for _, replica := range report.GetReplicas() {
			c.replicas[replica.GetReplica()] = replica
			for _, record := range replica.GetGroups() {
				c.group(record).records[replica.GetReplica()] = record
			}
		}
	}
	return c
}

func (c *census) group(record *pb.GroupReport) *groupCensus {
	g := c.byGroup[record.GetGroup()]
	if g == nil {
		g = &groupCensus{first: record, records: map[uint32]*pb.GroupReport{}}
		c.groups, c.byGroup[record.GetGroup()] = append(c.groups, g), g
	}
	return g
}

// markLost adds the replicas that did not report to those that a view has lost.
func (c *census) markLost(old *pb.View) []byte {
	lost := make([]byte, (old.GetNextReplica()+7)/8)
	copy(lost, old.GetLost())
	for _, member := range old.GetMembers() {
		for _, id := range member.GetReplicas() {
			if c.replicas[id] == nil && id < old.GetNextReplica() {
				lost[id/8] |= 1 << (id % 8)
			}
		}
	}
	return lost
}

// IsLost reports whether a view's bitmap of lost replicas says that one died.
func IsLost(bitmap []byte, replica uint32) bool {
	return int(replica/8) < len(bitmap) && bitmap[replica/8]&(1<<(replica%8)) != 0
}

func (c *census) died(replica uint32) bool { return IsLost(c.lost, replica) }

func (c *census) stays(replica uint32) bool {
	return c.replicas[replica] != nil && !c.replicas[replica].GetLeaving()
}

// survives reports whether a member stays in a group, and in the group's parent.
func (c *census) survives(g *groupCensus, replica uint32) bool {
	if parent := c.byGroup[g.first.GetParent()]; parent != nil &&
		(parent.records[replica].GetClosing() || !slices.Contains(parent.first.GetMembers(), replica)) {
		return false
	}
	return c.stays(replica) && !g.records[replica].GetClosing()
}
