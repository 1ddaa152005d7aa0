package agree

import (
	"slices"

	"google.golang.org/protobuf/proto"

	pb "github.com/rondo-go/rondo/messages"
)

// A replica keeps up to a window of results for each group, and cannot tell which
// of them another member lacks. So a report only names them, and the leader, which
// sees all reports, fetches the few that its decision needs.

type resultKey struct{ group, call uint64 }

// results are kept results, none of them empty.
type results map[resultKey][]byte

// withhold takes the results out of a worker's reports, and leaves their numbers.
func withhold(replicas []*pb.ReplicaReport) results {
	kept := results{}
	for _, replica := range replicas {
		for _, g := range replica.GetGroups() {
			var empty []*pb.KeptResult
			for _, k := range g.GetKept() {
				if len(k.GetResult()) == 0 {
					empty = append(empty, k)
					continue
				}
				kept[resultKey{g.GetGroup(), k.GetCall()}] = k.GetResult()
				g.Withheld = append(g.Withheld, k.GetCall())
			}
			g.Kept = empty
		}
	}
	return kept
}

func (r results) add(from *pb.Results) {
	for _, group := range from.GetGroups() {
		for _, k := range group.GetKept() {
			if len(k.GetResult()) > 0 {
				r[resultKey{group.GetGroup(), k.GetCall()}] = k.GetResult()
			}
		}
	}
}

func (r results) has(wanted *pb.Results) bool {
	for _, group := range wanted.GetGroups() {
		for _, k := range group.GetKept() {
			if r[resultKey{group.GetGroup(), k.GetCall()}] == nil {
				return false
			}
		}
	}
	return true
}

// fill puts results into a new decision, and returns those that are still empty.
func (r results) fill(d *pb.Decision) lacking {
	empty := lacking{}
	for _, v := range d.GetVerdicts() {
		for _, k := range v.GetResults() {
			key := resultKey{v.GetGroup(), k.GetCall()}
			if result := r[key]; result != nil {
				k.Result = result
			} else {
				empty[key] = true
			}
		}
	}
	return empty
}

// lacking are the results of a decision that are empty, some of them rightly so.
type lacking map[resultKey]bool

// takeFrom strikes out the results that a report withholds, and returns the
// request for them, or nil if there are none.
func (l lacking) takeFrom(report *pb.Report) *pb.Results {
	var groups []*pb.GroupResults
	for _, replica := range report.GetReplicas() {
		for _, g := range replica.GetGroups() {
			var wanted []*pb.KeptResult
			for _, call := range g.GetWithheld() {
				if key := (resultKey{g.GetGroup(), call}); l[key] {
					delete(l, key)
					wanted = append(wanted, &pb.KeptResult{Call: call})
				}
			}
			if wanted != nil {
				groups = append(groups, &pb.GroupResults{Group: g.GetGroup(), Kept: wanted})
			}
		}
	}
	if groups == nil {
		return nil
	}
	return &pb.Results{Groups: groups}
}

// supplier holds the results that a report withheld. It remembers its last answer,
// because a request is repeated at every tick and must not cost a copy each time.
type supplier struct {
	kept   results // in the ledgers' memory
	wanted *pb.Results
	answer *pb.Results
}

// supply answers a request for withheld results.
func (s *supplier) supply(wanted *pb.Results) *pb.Results {
	if proto.Equal(wanted, s.wanted) {
		return s.answer
	}
	answer := &pb.Results{}
	for _, group := range wanted.GetGroups() {
		filled := &pb.GroupResults{Group: group.GetGroup()}
		for _, k := range group.GetKept() {
			// The ledger reuses its memory once it resumes, while messages may still be encoded.
			result := slices.Clone(s.kept[resultKey{group.GetGroup(), k.GetCall()}])
			filled.Kept = append(filled.Kept, &pb.KeptResult{Call: k.GetCall(), Result: result})
		}
		answer.Groups = append(answer.Groups, filled)
	}
	s.wanted = wanted
	s.answer = answer
	return answer
}
