package agree

import (
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	pb "github.com/rondo-go/rondo/messages"
)

// maxListed is the size of the largest group whose members a report lists. If each
// member of a large one did, the leader would get the square of its size.
const maxListed = 8

// reporter makes this worker's report of one epoch for whichever leader asks. The
// report is fixed, since the ledgers stay paused. Questions are repeated at every
// tick, so each answer is made once and remembered.
type reporter struct {
	own *archive // its kept results are in the ledgers' memory

	changes *pb.Report
	whole   *pb.Report
	wanted  *pb.Results
	answer  *pb.Results
}

// report returns the records that a leader lacks.
func (r *reporter) report(hasPrevious bool) *pb.Report {
	if hasPrevious {
		if r.changes == nil {
			r.changes = r.assemble((*pb.ReplicaReport).GetGroups)
			r.changes.ChangesOnly = true
		}
		return r.changes
	}
	if r.whole == nil {
		r.whole = r.assemble(r.allGroups)
	}
	return r.whole
}

func (r *reporter) allGroups(replica *pb.ReplicaReport) []*pb.GroupReport {
	known := r.own.replicas[replica.GetReplica()]
	groups := make([]*pb.GroupReport, 0, len(known))
	for _, id := range slices.Sorted(maps.Keys(known)) {
		groups = append(groups, known[id].GroupReport)
	}
	return groups
}

// assemble makes a report of some of each replica's records. It lists a small group's
// members once, where the ledgers would list them once for each replica.
func (r *reporter) assemble(groupsOf func(*pb.ReplicaReport) []*pb.GroupReport) *pb.Report {
	report := &pb.Report{Joiners: r.own.latest.GetJoiners()}
	listed := map[uint64]bool{World: true}
	for _, replica := range r.own.latest.GetReplicas() {
		sent := &pb.ReplicaReport{
			Replica: replica.GetReplica(), Leaving: replica.GetLeaving(), Dropped: replica.GetDropped(), Evictions: replica.GetEvictions(),
			HeldUp: replica.GetHeldUp(),
		}
		for _, g := range groupsOf(replica) {
			brief := abridge(g)
			if !listed[g.GetGroup()] && len(g.GetMembers()) <= maxListed {
				listed[g.GetGroup()] = true
				brief.Members = g.GetMembers()
			}
			sent.Groups = append(sent.Groups, brief)
		}
		report.Replicas = append(report.Replicas, sent)
	}
	return report
}

// abridge copies a record without its members, and with only the numbers of its
// kept results.
func abridge(g *pb.GroupReport) *pb.GroupReport {
	brief := &pb.GroupReport{
		Group: g.GetGroup(), Parent: g.GetParent(), Held: g.GetHeld(), Returned: g.GetReturned(),
		Open: g.GetOpen(), Spoiled: g.GetSpoiled(), Closing: g.GetClosing(), Interruption: g.GetInterruption(),
		Queued: g.GetQueued(), Broken: g.GetBroken(),
	}
	for _, k := range g.GetKept() {
		if len(k.GetResult()) == 0 {
			brief.Kept = append(brief.Kept, &pb.KeptResult{Call: k.GetCall()})
		} else {
			brief.Withheld = append(brief.Withheld, k.GetCall())
		}
	}
	return brief
}

// supply answers a request for withheld results and members.
func (r *reporter) supply(wanted *pb.Results) *pb.Results {
	if proto.Equal(wanted, r.wanted) {
		return r.answer
	}
	r.wanted = wanted
	r.answer = &pb.Results{}
	for _, list := range wanted.GetLists() {
		r.answer.Lists = append(r.answer.Lists, &pb.GroupMembers{Group: list.GetGroup(), Members: r.own.membersOf(list.GetGroup())})
	}
	for _, group := range wanted.GetGroups() {
		kept := map[uint64][]byte{}
		for _, own := range r.own.recordsOf(group.GetGroup()) {
			for _, k := range own.GetKept() {
				if len(k.GetResult()) > 0 {
					kept[k.GetCall()] = k.GetResult()
				}
			}
		}
		filled := &pb.GroupResults{Group: group.GetGroup()}
		for _, k := range group.GetKept() {
			// The ledger reuses its memory once it resumes, while messages may still be encoded.
			filled.Kept = append(filled.Kept, &pb.KeptResult{Call: k.GetCall(), Result: slices.Clone(kept[k.GetCall()])})
		}
		r.answer.Groups = append(r.answer.Groups, filled)
	}
	return r.answer
}
