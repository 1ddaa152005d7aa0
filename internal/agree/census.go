package agree

import (
	"maps"
	"slices"

	pb "github.com/rondo-go/rondo/messages"
)

// census is the leader's index to the reports of one view change.
type census struct {
	world     []uint32 // the replicas of the old view
	reporters []*pb.ReplicaReport
	replicas  map[uint32]*pb.ReplicaReport
	records   map[uint32]records
	parents   map[uint64]map[uint32]bool // the members of those that parentMembers has looked up
	lost      []byte                     // as in the next view
}

// groupCensus holds the records of one group, by member. A member that has none
// has not yet returned from the call that makes the group.
type groupCensus struct {
	first   record // all records agree on the group, its parent and its members
	records map[uint32]*pb.GroupReport
}

func takeCensus(old *pb.View, reports []*archive) *census {
	c := &census{replicas: map[uint32]*pb.ReplicaReport{}, records: map[uint32]records{}, parents: map[uint64]map[uint32]bool{}}
	for _, member := range old.GetMembers() {
		c.world = append(c.world, member.GetReplicas()...)
	}
	for _, report := range reports {
		if report == nil {
			continue
		}
		for _, replica := range report.latest.GetReplicas() {
			id := replica.GetReplica()
			c.reporters = append(c.reporters, replica)
			c.replicas[id] = replica
			c.records[id] = report.replicas[id]
		}
	}
	c.lost = c.markLost(old)
	return c
}

// groupsToJudge returns, by rising ID, the groups that may need a verdict. A group
// whose records have not changed needed none last time, and so needs none now.
// † That does not hold once a replica dies or leaves.
func (c *census) groupsToJudge() []*groupCensus {
	allStay := !slices.ContainsFunc(c.world, func(id uint32) bool { return !c.stays(id) })
	firsts := records{}
	for _, replica := range slices.Backward(c.reporters) {
		known := c.records[replica.GetReplica()]
		if !allStay {
			maps.Copy(firsts, known)
			continue
		}
		for _, changed := range replica.GetGroups() {
			firsts[changed.GetGroup()] = known[changed.GetGroup()]
		}
	}
	groups := make([]*groupCensus, 0, len(firsts))
	for _, id := range slices.Sorted(maps.Keys(firsts)) {
		groups = append(groups, c.group(firsts[id]))
	}
	return groups
}

func (c *census) group(first record) *groupCensus {
	if first.GetGroup() == World {
		first.members = c.world
	}
	g := &groupCensus{first: first, records: make(map[uint32]*pb.GroupReport, len(first.members))}
	for _, id := range first.members {
		g.records[id] = c.records[id][first.GetGroup()].GroupReport
	}
	return g
}

// markLost adds the replicas that did not report to those that a view has lost.
func (c *census) markLost(old *pb.View) []byte {
	lost := make([]byte, (old.GetNextReplica()+7)/8)
	copy(lost, old.GetLost())
	for _, id := range c.world {
		if c.replicas[id] == nil && id < old.GetNextReplica() {
			lost[id/8] |= 1 << (id % 8)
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

// survivors returns the members that stay in a group, and in the group's parent.
func (c *census) survivors(g *groupCensus) []uint32 {
	inParent := c.parentMembers(g)
	return filter(g.first.members, func(id uint32) bool {
		closes := g.records[id].GetClosing() || c.records[id][g.first.GetParent()].GetClosing()
		return c.stays(id) && !closes && (inParent == nil || inParent[id])
	})
}

// parentMembers returns the set of the members of a group's parent. It is nil if
// the parent is the world, or no member of the group has a record of one.
func (c *census) parentMembers(g *groupCensus) map[uint32]bool {
	parent := g.first.GetParent()
	if parent == 0 || parent == World || c.parents[parent] != nil {
		return c.parents[parent]
	}
	for _, id := range g.first.members {
		if r, ok := c.records[id][parent]; ok {
			c.parents[parent] = setOf(r.members)
			break
		}
	}
	return c.parents[parent]
}

func setOf[ID comparable](ids []ID) map[ID]bool {
	set := make(map[ID]bool, len(ids))
	for _, id := range ids {
		set[id] = true
	}
	return set
}
