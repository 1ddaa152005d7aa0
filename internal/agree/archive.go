package agree

import pb "github.com/rondo-go/rondo/messages"

// archive adds up one worker's reports, each of which has only the records that
// changed. The worker keeps one, and so does the leader that it last reported to.
type archive struct {
	latest   *pb.Report
	replicas map[uint32]records // of those that the latest report lists
}

// records are one replica's, by group.
type records map[uint64]record

// record is a replica's latest report of a group.
type record struct {
	*pb.GroupReport
	members []uint32 // nil if the report withheld them
}

// add brings the archive up to date with the next report.
func (a *archive) add(report *pb.Report) {
	previous := a.replicas
	a.latest = report
	a.replicas = make(map[uint32]records, len(report.GetReplicas()))
	members := map[uint64][]uint32{}
	for _, replica := range report.GetReplicas() {
		known := previous[replica.GetReplica()]
		if known == nil {
			known = records{}
		}
		for _, group := range replica.GetDropped() {
			delete(known, group)
		}
		for _, r := range replica.GetGroups() {
			if len(r.GetMembers()) > 0 {
				members[r.GetGroup()] = r.GetMembers()
			}
			known[r.GetGroup()] = record{r, members[r.GetGroup()]}
		}
		a.replicas[replica.GetReplica()] = known
	}
}

// recordsOf returns the worker's records of a group, in the order of its report.
func (a *archive) recordsOf(group uint64) []record {
	var found []record
	for _, replica := range a.latest.GetReplicas() {
		if r, ok := a.replicas[replica.GetReplica()][group]; ok {
			found = append(found, r)
		}
	}
	return found
}

// membersOf returns a group's members, or nil if the worker has no record of it.
func (a *archive) membersOf(group uint64) []uint32 {
	for _, replica := range a.latest.GetReplicas() {
		if r, ok := a.replicas[replica.GetReplica()][group]; ok {
			return r.members
		}
	}
	return nil
}
