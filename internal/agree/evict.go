package agree

import (
	"slices"

	pb "github.com/rondo-go/rondo/messages"
)

// Evict asks that a replica be put out of the job. The next decision has the request
// in its Evictions, unless it is void; see evictions.go.
func (l *Ledger) Evict(replica uint32, reason string) {
	l.evictions = append(l.evictions, &pb.Eviction{Replica: replica, Reason: sendable(reason)})
	l.upset = true
}

// longOverdue is how many straggler timeouts a member is waited for if its report says that it is held up.
const longOverdue = 2

// Overdue reports for how many whole straggler timeouts a call has waited. Each of the first two asks
// for a view change, which evicts the members that have not begun the call if it is overdue
// at a majority. Otherwise the group only pauses, so a call that is merely long is not redone.
func (l *Ledger) Overdue(c *Entry, timeouts int) {
	timeouts = min(timeouts, longOverdue)
	// In a group of two, no majority can wait for anyone.
	if g := c.group; timeouts > c.overdue && !c.Judged() && len(g.team.Members) > 2 {
		c.overdue = timeouts
		g.overdue = true
		g.touch()
		l.upset = true
	}
}

// EvictionOf returns the order that a decision has for a replica, or nil. A replica that
// has one must be abandoned once it has installed the decision, before it reports again.
func EvictionOf(d *pb.Decision, replica uint32) *pb.Eviction {
	if i := slices.IndexFunc(d.GetEvictions(), func(e *pb.Eviction) bool { return e.GetReplica() == replica }); i >= 0 {
		return d.GetEvictions()[i]
	}
	return nil
}
