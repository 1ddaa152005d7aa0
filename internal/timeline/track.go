package timeline

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	pb "github.com/rondo-go/rondo/messages"
)

// callArgs are the particulars of a call.
type callArgs struct {
	Replica   uint32 `json:"replica"`
	What      string `json:"what"`
	Group     string `json:"group"`
	Call      uint64 `json:"call"`
	Bytes     uint64 `json:"bytes"`
	Algorithm string `json:"algorithm"`
	Redos     uint32 `json:"redos"`
	Outcome   string `json:"outcome"`
}

var outcomes = map[pb.CallRecord_State]string{
	pb.CallRecord_STATE_OK:     "ok",
	pb.CallRecord_STATE_FAILED: "failed",
	pb.CallRecord_STATE_OPEN:   "open",
}

// LabelOf returns the label of a record's call, or nil if it names none.
func LabelOf(record *pb.ReplicaRecord, call *pb.CallRecord) *pb.CallLabel {
	if labels := record.GetLabels(); call.GetLabel() < uint32(len(labels)) {
		return labels[call.GetLabel()]
	}
	return nil
}

// track returns the events of one replica. zero is the trace's time 0 by that replica's clock.
func track(record *pb.ReplicaRecord, address string, zero int64) []event {
	id := record.GetReplica()
	thread := firstThread + id
	events := []event{
		{Name: "thread_name", Phase: "M", Process: process, Thread: thread, Args: args{Name: fmt.Sprintf("replica %d at %s", id, address)}},
		{Name: "thread_sort_index", Phase: "M", Process: process, Thread: thread, Args: args{SortIndex: thread}},
	}
	calls := slices.SortedStableFunc(slices.Values(record.GetCalls()), func(a, b *pb.CallRecord) int {
		return cmp.Compare(a.GetBegan(), b.GetBegan())
	})
	free := int64(math.MinInt64) // When the last slice on the track ends.
	for i, call := range calls {
		e := slice(id, LabelOf(record, call), call, zero)
		if call.GetBegan() < free {
			events = append(events, aside(e, fmt.Sprint(id, ".", i))...)
			continue
		}
		free = call.GetBegan() + call.GetTook()
		events = append(events, e)
	}
	return events
}

func slice(replica uint32, label *pb.CallLabel, call *pb.CallRecord, zero int64) event {
	name := label.GetKind()
	if label.GetName() != "" {
		name += " " + label.GetName()
	}
	outcome := outcomes[call.GetState()]
	if call.GetState() != pb.CallRecord_STATE_OK {
		name += " (" + outcome + ")"
	}
	return event{
		Name: name, Category: "call", Phase: "X", Process: process, Thread: firstThread + replica,
		Time: microseconds(call.GetBegan() - zero), Duration: new(microseconds(call.GetTook())),
		Args: args{Name: label.GetName(), callArgs: &callArgs{
			Replica: replica, What: label.GetDescription(), Group: label.GetGroupName(), Call: call.GetNumber(),
			Bytes: call.GetBytes(), Algorithm: call.GetAlgorithm(), Redos: call.GetRedos(), Outcome: outcome,
		}},
	}
}

// aside turns a slice into a pair of asynchronous events. The slices of one track must nest, and calls in the background
// need not. Viewers group such events by name, so that has to tell the replica.
func aside(e event, id string) []event {
	begin := e
	begin.Name = fmt.Sprintf("replica %d: %s", e.Args.Replica, e.Name)
	begin.Phase = "b"
	begin.ID = id
	begin.Duration = nil
	end := begin
	end.Phase = "e"
	end.Time += *e.Duration
	end.Args = args{}
	return []event{begin, end}
}
