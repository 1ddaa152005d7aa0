package status

import (
	"cmp"
	"slices"
	"time"

	"github.com/rondo-go/rondo/internal/timeline"
	pb "github.com/rondo-go/rondo/messages"
)

// A replica is named as the straggler only on the evidence of so many late arrivals.
const fewestLateArrivals = 3

// Replica is how one member has been getting on.
type Replica struct {
	ID uint32 `json:"id"`
	// Last is nil if none of its latest calls has succeeded.
	Last *Completed `json:"last"`
	// Compared counts its latest calls for which every member's arrival is known, and ArrivedLast those that it was the last
	// to make. LateSeconds is the mean time by which it then followed the middle one of the others.
	Compared    int     `json:"compared"`
	ArrivedLast int     `json:"arrived_last"`
	LateSeconds float64 `json:"late_seconds"`
}

// Completed is a call that has succeeded.
type Completed struct {
	Group      string  `json:"group"`
	Call       uint64  `json:"call"`
	What       string  `json:"what"`
	SecondsAgo float64 `json:"seconds_ago"`
}

// An arrival is when a replica made a call, by the asked worker's clock.
type arrival struct {
	replica *Replica
	time    int64
	// doubt is by how much that time may be wrong.
	doubt int64
}

// A meeting is one call of a group of so many members.
type meeting struct {
	group, call uint64
	members     int
}

func replicas(status *pb.JobStatus) []Replica {
	var all []*Replica
	meetings := map[meeting][]arrival{}
	for _, worker := range status.GetWorkers() {
		var doubt int64
		if worker.GetClockAhead() != 0 {
			doubt = worker.GetClockError()
		}
		for _, record := range worker.GetWork().GetRecords() {
			r := &Replica{ID: record.GetReplica(), Last: lastCompleted(record, worker.GetTime())}
			all = append(all, r)
			for _, call := range record.GetCalls() {
				if label := timeline.LabelOf(record, call); !label.GetTransfer() && call.GetState() == pb.CallRecord_STATE_OK {
					key := meeting{label.GetGroup(), call.GetNumber(), int(label.GetMembers())}
					meetings[key] = append(meetings[key], arrival{r, call.GetBegan() - worker.GetClockAhead(), doubt})
				}
			}
		}
	}
	for key, arrivals := range meetings {
		if len(arrivals) == key.members && key.members > 1 {
			compareArrivals(arrivals)
		}
	}
	list := []Replica{}
	for _, r := range all {
		r.LateSeconds /= float64(max(r.ArrivedLast, 1))
		list = append(list, *r)
	}
	slices.SortFunc(list, func(a, b Replica) int { return cmp.Compare(a.ID, b.ID) })
	return list
}

func lastCompleted(record *pb.ReplicaRecord, now int64) *Completed {
	for _, call := range slices.Backward(record.GetCalls()) {
		if call.GetState() == pb.CallRecord_STATE_OK {
			label := timeline.LabelOf(record, call)
			ago := time.Duration(max(now-call.GetBegan()-call.GetTook(), 0))
			return &Completed{label.GetGroupName(), call.GetNumber(), label.GetDescription(), ago.Seconds()}
		}
	}
	return nil
}

// compareArrivals adds one call to its members' counts, and to the total in the last one's LateSeconds. It measures from the
// middle one of the others, so that two slow members do not hide each other, and blames nobody for what clocks could explain.
func compareArrivals(arrivals []arrival) {
	slices.SortFunc(arrivals, func(a, b arrival) int { return cmp.Compare(a.time, b.time) })
	for _, a := range arrivals {
		a.replica.Compared++
	}
	last := arrivals[len(arrivals)-1]
	middle := arrivals[(len(arrivals)-2)/2]
	if late := last.time - middle.time; late > last.doubt+middle.doubt {
		last.replica.ArrivedLast++
		last.replica.LateSeconds += time.Duration(late).Seconds()
	}
}

// straggler goes by time and not by count, since a member that is slow once in each step is last in only one of its calls.
// Somebody is last in every call, so it must have caused well over an even share even in a group of two.
func straggler(replicas []Replica) *uint32 {
	delay := func(r Replica) float64 { return r.LateSeconds * float64(r.ArrivedLast) }
	var total float64
	for _, r := range replicas {
		total += delay(r)
	}
	for _, r := range replicas {
		if r.ArrivedLast >= fewestLateArrivals && delay(r) > total*2/3 {
			return &r.ID
		}
	}
	return nil
}
