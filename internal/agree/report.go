package agree

import (
	"maps"
	"slices"
	"strings"

	pb "github.com/rondo-go/rondo/messages"
)

// maxText is how many bytes of a description or an error a report carries.
const maxText = 16 << 10

// Pause reports what the replica holds. Until [Ledger.Install] it starts,
// holds, confirms and returns nothing new. The kept results in the report are
// the ledger's own memory, lent until then.
func (l *Ledger) Pause() *pb.ReplicaReport {
	l.paused = true
	busy := map[uint64]bool{}
	for _, g := range l.groups {
		if len(g.open) > 0 {
			busy[g.team.Group], busy[g.parent] = true, true
		}
	}
	report := &pb.ReplicaReport{Replica: l.self, Leaving: l.leaving && len(busy) == 0}
	for _, g := range l.groups {
		record := g.report()
		record.Closing = g.closing && !busy[g.team.Group]
		report.Groups = append(report.Groups, record)
	}
	return report
}

func (g *Log) report() *pb.GroupReport {
	r := &pb.GroupReport{
		Group: g.team.Group, Parent: g.parent, Members: g.team.Members, Held: g.held, Returned: g.returned, Spoiled: g.spoiled,
	}
	for i, c := range g.open {
		if !c.Judged() && (i < Window || c.Objection != nil) {
			r.Open = append(r.Open, &pb.OpenCall{
				Call: c.number, Signature: c.Signature, Description: sendable(c.Work.Describe()),
				Objection: sendableFailure(c.Objection), Admits: c.Admits, MinSurvivors: uint32(c.MinSurvivors),
			})
		}
	}
	wanted := func(number uint64) bool { return number >= g.common && number < g.held }
	for _, k := range g.kept {
		if k.valid && wanted(k.call) {
			r.Kept = append(r.Kept, &pb.KeptResult{Call: k.call, Result: k.result})
		}
	}
	for _, number := range slices.Sorted(maps.Keys(g.failed)) {
		if wanted(number) {
			// A failed call is known to all, so it does not end a run of kept results.
			r.Kept = append(r.Kept, &pb.KeptResult{Call: number})
		} else if number >= g.held {
			// A joiner may yet be admitted before this call, and must fail it too.
			r.Open = append(r.Open, &pb.OpenCall{Call: number, Objection: g.failed[number].failure})
		}
	}
	return r
}

// sendable makes a caller's text fit for a report. Protobuf refuses a string
// that is not UTF-8, and a report that cannot be sent would stop the job.
func sendable(text string) string {
	if len(text) > maxText {
		text = text[:maxText] + "…"
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

func sendableFailure(f *pb.Failure) *pb.Failure {
	if f == nil {
		return nil
	}
	return &pb.Failure{Cause: f.GetCause(), Replica: f.GetReplica(), Subjects: f.GetSubjects(), Text: sendable(f.GetText())}
}

// Install applies the next decision, and resumes.
func (l *Ledger) Install(d *pb.Decision) {
	l.epoch = d.GetView().GetEpoch()
	for _, v := range d.GetVerdicts() {
		l.apply(v)
	}
	l.dropClosed()
	l.paused, l.upset = false, l.leaving && len(l.groups) > 0
	for _, g := range l.groups {
		g.advance()
		l.review(g)
	}
}

func (l *Ledger) apply(v *pb.Verdict) {
	g, team := l.byID[v.GetGroup()], l.team(v.GetGroup(), l.epoch, v.GetMembers())
	if team.Rank < 0 {
		if g != nil {
			g.closed = true
		}
		return
	}
	if g == nil {
		g = l.add(team, v.GetParent())
		g.returned, g.held = v.GetCommit(), v.GetCommit()
	}
	if g.team != team || v.GetGroup() != World { // A joiner has no earlier call to have lost anyone since.
		g.died = append(g.died, v.GetLost()...)
	}
	g.settle(v, team)
}

// dropClosed forgets the groups that this replica has left, with all under them.
func (l *Ledger) dropClosed() {
	left := l.byID[World] == nil || l.byID[World].closed
	for _, g := range l.groups {
		if parent := l.byID[g.parent]; left || parent != nil && parent.closed {
			g.closed = true
		}
	}
	l.groups = slices.DeleteFunc(l.groups, func(g *Log) bool {
		if g.closed {
			delete(l.byID, g.team.Group)
			l.gone = append(l.gone[max(0, len(l.gone)-tombstones+1):], g.team.Group)
		}
		return g.closed
	})
}

// settle gives every open call its verdict, and moves the group to a new team.
func (g *Log) settle(v *pb.Verdict, team *Team) {
	for _, c := range slices.Backward(g.open) {
		switch {
		case g.hasFailed(c.number):
		case c.number >= v.GetCommit():
			c.abandon()
		case c.Admits:
			c.team, c.final = team, true
		default:
			g.uphold(c, v)
		}
	}
	g.team, g.spoiled = team, false
	g.held, g.common = max(v.GetCommit(), g.returned), v.GetCommit()
	for i := range g.kept {
		g.kept[i].valid = false
	}
	maps.DeleteFunc(g.failed, func(number uint64, _ failedCall) bool { return number < min(g.returned, g.common) })
	for _, f := range v.GetFailed() {
		g.fail(f)
	}
}

// uphold makes a call stand, with another member's result if need be.
func (g *Log) uphold(c *Entry, v *pb.Verdict) {
	c.Work.Stop()
	i := slices.IndexFunc(v.GetResults(), func(r *pb.KeptResult) bool { return r.GetCall() == c.number })
	if i >= 0 && c.number >= g.held {
		c.Work.Adopt(v.GetResults()[i].GetResult())
	}
	c.team, c.computed, c.final = g.team, true, true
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
	if f := g.failed[c.number].failure; cancels(f) {
		c.finish(Outcome{Failure: f})
	}
}
