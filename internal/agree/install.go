package agree

import (
	"maps"
	"slices"

	pb "github.com/rondo-go/rondo/messages"
)

// Install applies the next decision, and resumes.
func (l *Ledger) Install(d *pb.Decision) {
	l.epoch = d.GetView().GetEpoch()
	var left []*Log
	for _, v := range d.GetVerdicts() {
		if rank := rankIn(v.GetGroup(), v.GetMembers(), l.self); rank >= 0 {
			l.apply(v, rank)
		} else if g := l.byID[v.GetGroup()]; g != nil {
			left = append(left, g)
		}
	}
	if world := l.byID[World]; world == nil || slices.Contains(left, world) {
		left = slices.Clone(l.Logs())
	}
	for _, g := range left {
		l.drop(g)
	}
	l.applyInterruptions(d.GetVerdicts())
	l.paused = false
	l.upset = (l.leaving || len(l.evictions) > 0) && len(l.byID) > 0
	for _, g := range l.changed {
		if !g.closed {
			g.advance()
			g.review()
		}
	}
}

// apply gives a verdict to a group in which this replica stays.
func (l *Ledger) apply(v *pb.Verdict, rank int) {
	team := &Team{Group: v.GetGroup(), Epoch: l.epoch, Members: v.GetMembers(), Rank: rank}
	g := l.byID[v.GetGroup()]
	if g == nil {
		g = l.add(team, v.GetParent())
		g.returned = v.GetCommit()
		g.held = v.GetCommit()
	}
	if g.team != team || v.GetGroup() != World { // A joiner has no earlier call to have lost anyone since.
		g.died = append(g.died, v.GetLost()...)
	}
	if v.GetGroup() != World && len(team.Members) < len(g.team.Members) {
		// † A member that closed the group has not reported those under it that it never opened.
		for _, child := range g.children() {
			child.touch()
		}
	}
	g.settle(v, team)
}

// review asks for another view change if the group needs one.
func (g *Log) review() {
	l := g.ledger
	// A verdict has left out whoever is not in the view. Without one, the group may
	// have been opened too late for the leader to know of it.
	upToDate := g.team.Epoch == l.epoch && g.parent == 0
	if !upToDate && g.bound().team.Epoch == l.epoch {
		g.checkMembers()
	}
	g.objected = slices.DeleteFunc(g.objected, func(number uint64) bool { return !g.awaitsVerdict(number) })
	// † A request to interrupt that came after the report has had no verdict either.
	if len(g.objected) > 0 || g.interrupts != nil {
		g.spoil()
	}
	l.upset = l.upset || g.spoiled || g.closing || g.overdue
}

// settle gives every call that is under way its verdict, and moves the group to a new team.
func (g *Log) settle(v *pb.Verdict, team *Team) {
	for _, c := range slices.Backward(g.affectedBy(v)) {
		switch {
		case g.hasFailed(c.number):
		case c.number >= v.GetCommit():
			c.abandon()
		case c.Admits:
			c.team = team
			c.final = true
		default:
			g.uphold(c, v)
		}
	}
	g.team = team
	g.sorted = nil
	g.spoiled = false
	g.broken = false
	g.held = max(v.GetCommit(), g.returned)
	g.common = v.GetCommit()
	for i := range g.kept {
		g.kept[i].valid = false
	}
	maps.DeleteFunc(g.failed, func(number uint64, _ failedCall) bool { return number < min(g.returned, g.common) })
	for _, f := range v.GetFailed() {
		g.fail(f)
	}
	g.touch()
}

// affectedBy returns the calls that may have started, or that a verdict lets stand.
// The rest only wait for their turn.
func (g *Log) affectedBy(v *pb.Verdict) []*Entry {
	end := min(max(g.returned+Window, v.GetCommit()), g.Begun())
	return g.open[:end-g.returned]
}

// uphold makes a call stand, with another member's result if need be.
func (g *Log) uphold(c *Entry, v *pb.Verdict) {
	c.Work.Stop()
	i := slices.IndexFunc(v.GetResults(), func(r *pb.KeptResult) bool { return r.GetCall() == c.number })
	if i >= 0 && c.number >= g.held {
		c.Work.Adopt(v.GetResults()[i].GetResult())
	}
	c.team = g.team
	c.computed = true
	c.final = true
}

func (g *Log) fail(f *pb.FailedCall) {
	if g.failed == nil {
		g.failed = map[uint64]failedCall{}
	}
	g.failed[f.GetCall()] = failedCall{f.GetFailure(), g.team}
	if c := g.call(f.GetCall()); c != nil {
		g.releaseCancelled(c)
	}
}

func (g *Log) releaseCancelled(c *Entry) {
	if f := g.outOfTurn(c, g.failed[c.number].failure); f != nil {
		c.finish(Outcome{Failure: f})
	}
}

// outOfTurn returns the failure that a failed call gets at once, with no news of the group. It returns nil if
// the call must wait for those before it.
func (g *Log) outOfTurn(c *Entry, failure *pb.Failure) *pb.Failure {
	switch {
	case c.Resumes && g.interrupts != nil:
		// † It was begun before the interruption that it is to follow, so the failure is that of another call.
		return g.interrupts
	case cancels(failure):
		return failure
	}
	return nil
}
