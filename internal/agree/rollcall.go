package agree

import (
	"fmt"
	"slices"

	pb "github.com/rondo-go/rondo/messages"
)

// absentFrom returns those of some members that had not begun a call which has no verdict.
func (g *groupCensus) absentFrom(call uint64, members []uint32) []uint32 {
	return filter(members, func(id uint32) bool {
		r := g.records[id]
		listed := slices.ContainsFunc(r.GetOpen(), func(open *pb.OpenCall) bool { return open.GetCall() == call })
		queued := r.GetQueued() > 0 && call < r.GetReturned()+Window+r.GetQueued()
		return call >= r.GetReturned() && !listed && !queued
	})
}

// withRollCall adds to the failure of a call whose deadline passed who had not made it.
func (g *groupCensus) withRollCall(f *pb.Failure, call uint64, survivors []uint32) *pb.Failure {
	// † A later verdict repeats the failure for those who have yet to reach it, and must not change it.
	if f.GetCause() != pb.Failure_CAUSE_DEADLINE || f.GetRollCall() != nil {
		return f
	}
	missing := g.absentFrom(call, survivors)
	called := &pb.Failure{Cause: f.GetCause(), Replica: f.GetReplica(), Text: f.GetText(), Subjects: missing, RollCall: &pb.RollCall{Missing: missing}}
	if len(missing) > 0 {
		called.Text = fmt.Sprintf("%s had not made the call when %s", nameReplicas(missing), f.GetText())
	}
	return called
}

func nameReplicas(ids []uint32) string {
	const most = 16 // keeps the message readable in a large group
	switch {
	case len(ids) == 1:
		return fmt.Sprint("replica ", ids[0])
	case len(ids) > most:
		return fmt.Sprintf("replicas %v and %d more", ids[:most], len(ids)-most)
	}
	return fmt.Sprint("replicas ", ids)
}
