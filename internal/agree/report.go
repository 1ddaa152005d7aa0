package agree

import (
	"maps"
	"slices"
	"strings"

	pb "github.com/rondo-go/rondo/messages"
)

// maxText is how many bytes of a description or an error a report carries.
const maxText = 16 << 10

// Pause reports what the replica holds, in the groups that have changed since its
// last report. So every report must reach [Machine.Reported], which remembers the rest.
//
// Until [Ledger.Install] the ledger starts, holds, confirms and returns nothing new.
// The kept results in the report are its own memory, to be read only while it is paused.
func (l *Ledger) Pause() *pb.ReplicaReport {
	l.paused = true
	report := &pb.ReplicaReport{Replica: l.self, Leaving: l.mayLeave(), Dropped: l.dropped, Evictions: l.evictions}
	l.dropped = nil
	l.evictions = nil
	for _, g := range l.takeChanged() {
		report.Groups = append(report.Groups, g.report())
		g.overdue = false
		if g.closing {
			g.touch() // If it cannot close yet, it must ask again.
		}
	}
	return report
}

// takeChanged returns the groups that the next report must have.
func (l *Ledger) takeChanged() []*Log {
	for i := 0; i < len(l.changed); i++ {
		if g := l.changed[i]; g.closing && !g.closed {
			// † The groups under it lose this replica too, and must be settled while
			// it can still say what it has returned.
			for _, child := range g.children() {
				child.touch()
			}
		}
	}
	changed := slices.DeleteFunc(l.changed, (*Log).Closed)
	l.changed = nil
	for _, g := range changed {
		g.changed = false
	}
	return changed
}

func anyOpen(groups []*Log) bool {
	return slices.ContainsFunc(groups, func(g *Log) bool { return len(g.open) > 0 })
}

func (g *Log) report() *pb.GroupReport {
	r := &pb.GroupReport{
		Group: g.team.Group, Parent: g.parent, Members: g.team.Members, Held: g.held, Returned: g.returned, Spoiled: g.spoiled,
		Closing: g.closing && len(g.open) == 0 && !anyOpen(g.children()), Interruption: sendableFailure(g.interrupts),
		Queued: uint64(len(g.open) - len(g.window())), Broken: g.broken,
	}
	for _, c := range g.window() {
		if !c.Judged() {
			r.Open = append(r.Open, c.report())
		}
	}
	for _, number := range g.objected {
		if number >= g.returned+Window && g.awaitsVerdict(number) {
			r.Open = append(r.Open, g.call(number).report())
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

func (g *Log) awaitsVerdict(number uint64) bool {
	c := g.call(number)
	return c != nil && !c.Judged()
}

func (c *Entry) report() *pb.OpenCall {
	return &pb.OpenCall{
		Call: c.number, Signature: c.Signature, Description: sendable(c.Work.Describe()),
		Objection: sendableFailure(c.Objection), Admits: c.Admits, MinSurvivors: uint32(c.MinSurvivors),
		Overdue: c.overdue > 0, LongOverdue: c.overdue == longOverdue,
	}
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
	return &pb.Failure{Cause: f.GetCause(), Replica: f.GetReplica(), Subjects: f.GetSubjects(), Text: sendable(f.GetText()), RollCall: f.GetRollCall()}
}
