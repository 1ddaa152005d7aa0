package agree

import (
	"slices"

	pb "github.com/rondo-go/rondo/messages"
)

// A replica keeps up to a window of results for each group, and cannot tell which
// of them another member lacks. So a report only names them, and the leader, which
// sees all reports, fetches the few that its decision needs.

type resultKey struct{ group, call uint64 }

// results are what the leader has fetched. None of them is empty.
type results struct {
	kept  map[resultKey][]byte
	lists map[uint64][]uint32 // the members of large groups, which reports withhold too
}

func newResults() results {
	return results{kept: map[resultKey][]byte{}, lists: map[uint64][]uint32{}}
}

func (r results) add(from *pb.Results) {
	for _, list := range from.GetLists() {
		if len(list.GetMembers()) > 0 {
			r.lists[list.GetGroup()] = list.GetMembers()
		}
	}
	for _, group := range from.GetGroups() {
		for _, k := range group.GetKept() {
			if len(k.GetResult()) > 0 {
				r.kept[resultKey{group.GetGroup(), k.GetCall()}] = k.GetResult()
			}
		}
	}
}

func (r results) has(wanted *pb.Results) bool {
	for _, group := range wanted.GetGroups() {
		for _, k := range group.GetKept() {
			if r.kept[resultKey{group.GetGroup(), k.GetCall()}] == nil {
				return false
			}
		}
	}
	return !slices.ContainsFunc(wanted.GetLists(), func(list *pb.GroupMembers) bool { return r.lists[list.GetGroup()] == nil })
}

// fill puts results into a new decision, and returns those that are still empty.
func (r results) fill(d *pb.Decision) lacking {
	var empty []*pb.GroupResults
	for _, v := range d.GetVerdicts() {
		var calls []*pb.KeptResult
		for _, k := range v.GetResults() {
			key := resultKey{v.GetGroup(), k.GetCall()}
			if result := r.kept[key]; result != nil {
				k.Result = result
			} else {
				calls = append(calls, &pb.KeptResult{Call: k.GetCall()})
			}
		}
		if calls != nil {
			empty = append(empty, &pb.GroupResults{Group: v.GetGroup(), Kept: calls})
		}
	}
	return empty
}

// lacking are the results of a decision that are empty, some of them rightly so.
type lacking []*pb.GroupResults

// takeFrom strikes out the results that a worker withholds, and returns the
// request for them, or nil if there are none.
func (l lacking) takeFrom(worker *archive) *pb.Results {
	var groups []*pb.GroupResults
	for _, group := range l {
		if len(group.GetKept()) == 0 {
			continue
		}
		holders := worker.recordsOf(group.GetGroup())
		var wanted, rest []*pb.KeptResult
		for _, k := range group.GetKept() {
			if slices.ContainsFunc(holders, func(r record) bool { return slices.Contains(r.GetWithheld(), k.GetCall()) }) {
				wanted = append(wanted, k)
			} else {
				rest = append(rest, k)
			}
		}
		group.Kept = rest
		if wanted != nil {
			groups = append(groups, &pb.GroupResults{Group: group.GetGroup(), Kept: wanted})
		}
	}
	if groups == nil {
		return nil
	}
	return &pb.Results{Groups: groups}
}
