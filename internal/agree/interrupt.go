package agree

import (
	"cmp"

	pb "github.com/rondo-go/rondo/messages"
)

// An interruption fails every call of a group, and of the pairs under it, that its verdict
// does not let stand. Members have by then begun different numbers of calls. So those
// calls give up their numbers, as do all that a member begins before the one that resumes,
// and every member goes on from the verdict's commit.

// missedCalls are those that a replica had yet to begin when their group was interrupted.
// Some may have failed before that, and have returned their error on other members.
type missedCalls struct {
	next   uint64 // the number that the replica's next call would have had
	commit uint64 // of the verdict that interrupted the group
	failed map[uint64]failedCall
}

// Interrupt asks that a group be interrupted. It does nothing if the group already is,
// so members that ask for the same reason cause one interruption between them.
func (l *Ledger) Interrupt(g *Log, failure *pb.Failure) {
	if g.interruption == nil && g.interrupts == nil {
		g.interrupts = failure
		g.spoil()
	}
}

// Interruption returns the failure that the group's calls get until this replica resumes, or nil.
func (g *Log) Interruption() *pb.Failure { return g.top().interruption }

// turnAway ends a call that is begun while the group is interrupted.
func (g *Log) turnAway(c *Entry, interruption *pb.Failure) {
	if m := g.missed; m != nil {
		c.number = m.next
		m.next++
		// † Other members may have returned such a failure. Any other still waited for earlier calls.
		if f := m.failed[c.number]; f.failure != nil && (c.number < m.commit || cancels(f.failure)) {
			g.conclude(c, f)
			return
		}
	}
	c.finish(Outcome{Failure: interruption})
}

// resume ends the group's interruption at this replica, if there is one.
func (g *Log) resume() {
	g.interruption = nil
	g.missed = nil
	for _, pair := range g.children() {
		pair.missed = nil
	}
}

// top returns the parent of a pair, and any other group itself.
func (g *Log) top() *Log {
	if g.parent != 0 && g.ledger.byID[g.parent] != nil {
		return g.ledger.byID[g.parent]
	}
	return g
}

// applyInterruptions follows the settling of a decision's verdicts.
func (l *Ledger) applyInterruptions(verdicts []*pb.Verdict) {
	for _, v := range verdicts {
		if g := l.byID[v.GetGroup()]; g != nil && v.GetInterruption() != nil {
			g.cut(v.GetCommit(), v.GetInterruption())
		}
	}
	for _, v := range verdicts {
		g := l.byID[v.GetGroup()]
		if g == nil || v.GetInterruption() == nil || v.GetParent() != 0 {
			continue
		}
		g.interrupts = nil
		g.interruption = cmp.Or(g.interruption, v.GetInterruption())
		// † A pair that was first used after the report has no verdict. None of its calls has started.
		for _, pair := range g.children() {
			pair.cut(pair.returned, g.interruption)
		}
	}
}

// cut returns the calls below a number, fails the rest, and makes that number the next.
func (g *Log) cut(next uint64, failure *pb.Failure) {
	if g.Interruption() == nil {
		g.missed = &missedCalls{next: g.Begun(), commit: next, failed: g.failed}
	}
	for len(g.open) > 0 && g.returned < next {
		if c := g.open[0]; c.team == nil && !g.hasFailed(c.number) {
			break // Only verdicts that contradict each other let a call stand that has no outcome.
		}
		g.returnOldest()
	}
	rest := g.open
	g.open = nil
	g.objected = nil
	// † A failure that stayed on record would strike the new call that takes its number.
	g.failed = nil
	g.returned = next
	g.held = next
	g.touch()
	for _, c := range rest {
		c.finish(Outcome{Failure: failure})
	}
}

// interruptionsIn returns the first request to interrupt each group. That of a member
// which is leaving counts too.
func interruptionsIn(reporters []*pb.ReplicaReport) map[uint64]*pb.Failure {
	requests := map[uint64]*pb.Failure{}
	for _, replica := range reporters {
		for _, r := range replica.GetGroups() {
			if r.GetInterruption() != nil && requests[r.GetGroup()] == nil {
				requests[r.GetGroup()] = r.GetInterruption()
			}
		}
	}
	return requests
}
