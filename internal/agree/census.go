package agree

import (
	"maps"
	"slices"

	pb "github.com/rondo-go/rondo/messages"
)

// census is the leader's index to the reports of one view change.
type census struct {
	view      *pb.View   // the old one
	reports   []*archive // by the place of their workers in it; nil leaves a worker out
	world     []uint32   // its replicas
	reporters []*pb.ReplicaReport
	replicas  map[uint32]*pb.ReplicaReport
	records   map[uint32]records
	parents   map[uint64]map[uint32]bool // the members of those that parentMembers has looked up
	delta     *pb.ViewDelta
	lost      []byte // as in the next view

	interruptions map[uint64]*pb.Failure // by group

	lists    map[uint64][]uint32 // the members of large groups, as far as they have been fetched
	unlisted map[uint64]uint32   // the other groups whose members are needed, and a replica that knows them
}

// groupCensus holds the records of one group, by member. A member that has none
// has not yet returned from the call that makes the group.
type groupCensus struct {
	first   record // all records agree on the group, its parent and its members
	records map[uint32]*pb.GroupReport
}

func (g *groupCensus) anyRecord(pick func(*pb.GroupReport) bool) bool {
	return slices.ContainsFunc(g.first.members, func(id uint32) bool { return pick(g.records[id]) })
}

func takeCensus(old *pb.View, reports []*archive, lists map[uint64][]uint32) *census {
	c := &census{
		view: old, reports: reports, world: Replicas(old), lists: lists, unlisted: map[uint64]uint32{},
		replicas: map[uint32]*pb.ReplicaReport{}, records: map[uint32]records{}, parents: map[uint64]map[uint32]bool{},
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
	c.interruptions = interruptionsIn(c.reporters)
	c.delta = c.whoGoes()
	c.lost = markLost(old, c.delta.GetLost())
	return c
}

// groupsToJudge returns, by rising ID, the groups that may need a verdict. While all
// replicas stay, that takes a record which has changed, and which asks for a verdict
// or has a parent that may. † That does not hold once a replica dies or leaves,
// † nor for the pairs under a group that is interrupted.
func (c *census) groupsToJudge() []*groupCensus {
	allStay := !slices.ContainsFunc(c.world, func(id uint32) bool { return !c.stays(id) })
	holders := map[uint64]uint32{}
	for _, replica := range slices.Backward(c.reporters) {
		id := replica.GetReplica()
		if !allStay || len(c.interruptions) > 0 {
			for group := range c.records[id] {
				holders[group] = id
			}
			continue
		}
		for _, r := range replica.GetGroups() {
			if r.GetSpoiled() || r.GetClosing() || r.GetParent() != 0 || hasOverdue(r) {
				holders[r.GetGroup()] = id
			}
		}
	}
	groups := make([]*groupCensus, 0, len(holders))
	for _, id := range slices.Sorted(maps.Keys(holders)) {
		groups = append(groups, c.group(id, holders[id]))
	}
	return groups
}

// group gathers the records of a group, given one replica that has a record.
func (c *census) group(group uint64, holder uint32) *groupCensus {
	first := record{c.records[holder][group].GroupReport, c.membersOf(group, holder)}
	g := &groupCensus{first: first, records: make(map[uint32]*pb.GroupReport, len(first.members))}
	for _, id := range first.members {
		g.records[id] = c.records[id][group].GroupReport
	}
	return g
}

// membersOf returns the members in a replica's record of a group. If those have yet to
// be fetched, it notes that and returns none.
func (c *census) membersOf(group uint64, holder uint32) []uint32 {
	if group == World {
		return c.world
	}
	if listed := c.records[holder][group].members; listed != nil {
		return listed
	}
	if _, noted := c.unlisted[group]; !noted && c.lists[group] == nil {
		c.unlisted[group] = holder
	}
	return c.lists[group]
}

// listsWanted returns the requests for the unlisted groups, by the replica that knows them.
func (c *census) listsWanted() map[uint32][]*pb.GroupMembers {
	wanted := map[uint32][]*pb.GroupMembers{}
	for _, group := range slices.Sorted(maps.Keys(c.unlisted)) {
		holder := c.unlisted[group]
		wanted[holder] = append(wanted[holder], &pb.GroupMembers{Group: group})
	}
	return wanted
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
		if _, ok := c.records[id][parent]; ok {
			c.parents[parent] = setOf(c.membersOf(parent, id))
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
