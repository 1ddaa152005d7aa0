package agree

import (
	"fmt"
	"maps"
	"slices"

	pb "github.com/rondo-go/rondo/messages"
)

// A decision does not take an evicted replica out of the view. It tells the replica to end,
// and the view after that loses it like any other. If the first decision took it out, a worker
// that never heard would still hold a lease, and could carry on alone once the rest had ended.

// evictionList gathers the evictions of one decision.
type evictionList struct {
	*census
	orders []*pb.Eviction
	doomed map[uint32]bool
}

// evictions returns those that replicas have asked for, and then those of the groups' stragglers.
func (c *census) evictions(groups []*groupCensus) []*pb.Eviction {
	list := &evictionList{census: c, doomed: map[uint32]bool{}}
	for _, asker := range c.reporters {
		// † Otherwise members that accuse each other would all go.
		if list.doomed[asker.GetReplica()] {
			continue
		}
		for _, e := range asker.GetEvictions() {
			list.add(e)
		}
	}
	for _, g := range groups {
		if g.anyRecord(hasOverdue) {
			list.addStragglers(g)
		}
	}
	return list.orders
}

func (l *evictionList) add(e *pb.Eviction) {
	if id := e.GetReplica(); l.stays(id) && !l.doomed[id] {
		l.doomed[id] = true
		l.orders = append(l.orders, e)
	}
}

func (l *evictionList) addStragglers(g *groupCensus) {
	members := filter(l.survivors(g), func(id uint32) bool { return !l.doomed[id] })
	overdue := map[uint64][]*pb.OpenCall{}
	for _, id := range members {
		for _, call := range g.records[id].GetOpen() {
			if call.GetOverdue() {
				overdue[call.GetCall()] = append(overdue[call.GetCall()], call)
			}
		}
	}
	for _, number := range slices.Sorted(maps.Keys(overdue)) {
		waiting := overdue[number]
		// † One member that runs ahead must not cost the job the rest.
		if 2*len(waiting) <= len(members) {
			continue
		}
		reason := fmt.Sprintf("it had not begun %s when %d of the group's %d members had waited in it for RONDO_STRAGGLER_TIMEOUT",
			waiting[0].GetDescription(), len(waiting), len(members))
		long := 0
		for _, call := range waiting {
			if call.GetLongOverdue() {
				long++
			}
		}
		for _, id := range g.absentFrom(number, members) {
			// † One that waits for the true straggler, or for a silent worker, gets time to catch up once that has gone.
			if !l.replicas[id].GetHeldUp() || 2*long > len(members) {
				l.add(&pb.Eviction{Replica: id, Reason: reason})
			}
		}
	}
}

func hasOverdue(r *pb.GroupReport) bool {
	return slices.ContainsFunc(r.GetOpen(), (*pb.OpenCall).GetOverdue)
}
