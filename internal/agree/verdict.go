package agree

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	pb "github.com/rondo-go/rondo/messages"
)

// verdict settles the calls of one group. It returns nil if the view change
// leaves the group untouched, so that its calls only pause.
func (c *census) verdict(g *groupCensus) *pb.Verdict {
	old := g.first.members
	v := &pb.Verdict{
		Group:   g.first.GetGroup(),
		Parent:  g.first.GetParent(),
		Members: c.survivors(g),
		Lost:    filter(old, c.died),
		Broken:  g.anyRecord((*pb.GroupReport).GetBroken),
	}
	v.Interruption = c.interruptions[cmp.Or(v.GetParent(), v.GetGroup())]
	if len(v.GetMembers()) == len(old) && !g.anyRecord((*pb.GroupReport).GetSpoiled) && v.GetInterruption() == nil {
		return nil
	}
	if v.GetGroup() != World && !slices.ContainsFunc(old, c.stays) {
		return nil // Whoever leaves the job drops all its groups.
	}
	if len(v.GetMembers()) == 0 {
		return v
	}
	open := g.openCalls(v.GetMembers())
	numbers := slices.Sorted(maps.Keys(open))
	g.commit(v)
	returned := g.returned()
	inDoubt := func(k uint64) bool {
		// † Members that disagree can each hold a call, as two roots of one broadcast
		// do. † And all who survive can hold one that a member it needs never made.
		return open[k].disagree() || k >= returned && open[k].unproven(len(v.GetMembers()))
	}
	if i := slices.IndexFunc(numbers, inDoubt); i >= 0 {
		v.Commit = min(v.GetCommit(), numbers[i])
	}
	if v.GetInterruption() != nil {
		return v
	}
	for _, k := range numbers {
		if failure := open[k].failure(k); failure != nil && k >= v.GetCommit() {
			v.Failed = append(v.Failed, &pb.FailedCall{Call: k, Failure: g.withRollCall(failure, k, v.GetMembers())})
		}
	}
	next := open[v.GetCommit()]
	v.Admitting = slices.ContainsFunc(next, version.GetAdmits)
	if len(next) == len(v.GetMembers()) && next[0].GetAdmits() && next.failure(v.GetCommit()) == nil {
		v.Commit++
		v.Admitted = true
	}
	return v
}

// commit lets calls stand while every survivor holds them, or anyone who
// reported has kept their result. It leaves withheld results for the leader to fill in.
func (g *groupCensus) commit(v *pb.Verdict) {
	v.Commit = math.MaxUint64
	for _, id := range v.GetMembers() {
		v.Commit = min(v.GetCommit(), g.records[id].GetHeld())
	}
	kept := map[uint64]*pb.KeptResult{}
	// † A member that is leaving may have returned a call that no survivor holds.
	for _, id := range g.first.members {
		for _, result := range g.records[id].GetKept() {
			kept[result.GetCall()] = result
		}
		for _, call := range g.records[id].GetWithheld() {
			kept[call] = &pb.KeptResult{Call: call}
		}
	}
	for ; kept[v.GetCommit()] != nil; v.Commit++ {
		v.Results = append(v.Results, kept[v.GetCommit()])
	}
}

// returned counts the calls that any reporter has returned, which must stand.
// † A member that is leaving may be the only one that has.
func (g *groupCensus) returned() (number uint64) {
	for _, record := range g.records {
		number = max(number, record.GetReturned())
	}
	return number
}

// version is one member's account of a call.
type version struct {
	*pb.OpenCall
	replica uint32
	rank    int  // in the group as it was
	paired  bool // The group is the two ends of a transfer, whose ranks mean nothing to the user.
}

// versions are the accounts of one call, in rank order.
type versions []version

func (g *groupCensus) openCalls(survivors []uint32) map[uint64]versions {
	open := map[uint64]versions{}
	survives := setOf(survivors)
	for rank, id := range g.first.members {
		if calls := g.records[id].GetOpen(); len(calls) > 0 && survives[id] {
			for _, call := range calls {
				open[call.GetCall()] = append(open[call.GetCall()], version{call, id, rank, g.first.GetParent() != 0})
			}
		}
	}
	return open
}

// camps sorts the members by the call they made. A call with bad arguments has
// no signature, and is in no camp.
func (vs versions) camps() []versions {
	var camps []versions
	bySignature := map[uint64]int{}
	for _, v := range vs {
		if i, ok := bySignature[v.GetSignature()]; ok {
			camps[i] = append(camps[i], v)
		} else if v.GetSignature() != 0 {
			bySignature[v.GetSignature()] = len(camps)
			camps = append(camps, versions{v})
		}
	}
	return camps
}

func (vs versions) disagree() bool { return len(vs.camps()) > 1 }

// unproven reports whether no survivor's result shows that the members whom the
// call needs have made it.
func (vs versions) unproven(survivors int) bool {
	return !slices.ContainsFunc(vs, func(v version) bool { return int(v.GetMinSurvivors()) <= survivors })
}

// failure returns why the call cannot be redone, or nil.
func (vs versions) failure(call uint64) *pb.Failure {
	if camps := vs.camps(); len(camps) > 1 {
		return mismatch(call, camps)
	}
	for _, v := range vs {
		if v.GetObjection() != nil {
			return v.GetObjection()
		}
	}
	return nil
}

func mismatch(call uint64, camps []versions) *pb.Failure {
	const most = 8 // keeps the message readable in a large group
	var parts []string
	for _, camp := range camps[:min(len(camps), most)] {
		parts = append(parts, fmt.Sprintf("%s called %s", camp.ranks(most), camp[0].GetDescription()))
	}
	text := strings.Join(parts, " but ")
	if camps[0][0].paired {
		text += "; both ends must give the same length, type and options"
	} else {
		text = fmt.Sprintf("at call %d, %s; every member must make the same calls in the same order", call, text)
	}
	return &pb.Failure{Cause: pb.Failure_CAUSE_MISMATCH, Subjects: dissenters(camps), Text: text}
}

// dissenters lists the replicas outside the largest camp. If two camps are equally
// large, nobody can be told to be right, and it lists all.
func dissenters(camps []versions) (replicas []uint32) {
	largest := slices.MaxFunc(camps, func(a, b versions) int { return len(a) - len(b) })
	tied := slices.ContainsFunc(camps, func(camp versions) bool {
		return len(camp) == len(largest) && camp[0].GetSignature() != largest[0].GetSignature()
	})
	for _, v := range slices.Concat(camps...) {
		if tied || v.GetSignature() != largest[0].GetSignature() {
			replicas = append(replicas, v.replica)
		}
	}
	return replicas
}

func (vs versions) ranks(most int) string {
	if vs[0].paired {
		return fmt.Sprintf("replica %d", vs[0].replica)
	}
	if len(vs) == 1 {
		return fmt.Sprintf("rank %d", vs[0].rank)
	}
	var ranks []string
	for _, v := range vs[:min(len(vs), most)] {
		ranks = append(ranks, fmt.Sprint(v.rank))
	}
	if len(vs) > most {
		ranks = append(ranks, fmt.Sprintf("and %d more", len(vs)-most))
	}
	return "ranks " + strings.Join(ranks, ", ")
}
