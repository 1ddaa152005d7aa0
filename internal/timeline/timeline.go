// Package timeline writes a job's records of calls in Chrome's trace event format, which Perfetto opens.
package timeline

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	pb "github.com/rondo-go/rondo/messages"
)

// The whole job is one process of the trace, so that a viewer shows its replicas one above the other. Viewers take the
// thread 0 for the kernel's idle task, so replicas are numbered from firstThread.
const (
	process     = 1
	firstThread = 1000
)

// An event is one element of traceEvents. Its times are in microseconds.
type event struct {
	Name     string   `json:"name"`
	Category string   `json:"cat,omitempty"`
	Phase    string   `json:"ph"`
	Time     float64  `json:"ts"`
	Duration *float64 `json:"dur,omitempty"`
	Process  int      `json:"pid"`
	Thread   uint32   `json:"tid"`
	// ID pairs the two events of a call that overlaps another.
	ID    string `json:"id,omitempty"`
	Scope string `json:"s,omitempty"`
	Args  args   `json:"args,omitzero"`
}

// args is what a viewer shows for the selected event.
type args struct {
	Name      string `json:"name,omitempty"`
	SortIndex uint32 `json:"sort_index,omitempty"`
	*callArgs
	Epoch  uint64 `json:"epoch,omitempty"`
	Causes string `json:"causes,omitempty"`
}

// header is the trace's otherData.
type header struct {
	Job string `json:"job"`
	// Began is what the time 0 stands for, by the asked worker's clock.
	Began      time.Time `json:"began"`
	ClockError float64   `json:"clock_error_us"`
	Missing    []string  `json:"missing"`
}

// Write writes the trace of a job, with all times by the clock of its first worker. It needs memory for one replica's events.
func Write(out io.Writer, job string, status *pb.JobStatus) error {
	origin := earliest(status)
	h := header{Job: job, Began: time.Unix(0, origin), Missing: Missing(status)}
	w := &writer{out: bufio.NewWriter(out)}
	w.text(`{"traceEvents":[` + "\n")
	w.encoded(json.Marshal(event{Name: "process_name", Phase: "M", Process: process, Thread: firstThread, Args: args{Name: "job " + job}}))
	for _, worker := range status.GetWorkers() {
		h.ClockError = max(h.ClockError, microseconds(worker.GetClockError()))
		zero := origin + worker.GetClockAhead()
		for _, record := range worker.GetWork().GetRecords() {
			w.events(track(record, worker.GetWorker().GetAddress(), zero))
		}
		w.events(changes(worker.GetWork().GetChanges(), zero))
	}
	w.text("\n" + `],"displayTimeUnit":"ns","otherData":`)
	w.encoded(json.Marshal(h))
	w.text("}\n")
	return cmp.Or(w.err, w.out.Flush())
}

// Missing returns the addresses of the members that gave no record.
func Missing(status *pb.JobStatus) []string {
	missing := []string{}
	if len(status.GetWorkers()) == 0 {
		return missing
	}
	answered := map[uint64]bool{}
	for _, worker := range status.GetWorkers() {
		answered[worker.GetWorker().GetId()] = worker.GetWork() != nil
	}
	for _, member := range status.GetWorkers()[0].GetMembership().GetView().GetMembers() {
		if !answered[member.GetWorker().GetId()] {
			missing = append(missing, member.GetWorker().GetAddress())
		}
	}
	return missing
}

// earliest returns the time of the first call or view change.
func earliest(status *pb.JobStatus) int64 {
	var times []int64
	for _, worker := range status.GetWorkers() {
		first := worker.GetTime()
		for _, change := range worker.GetWork().GetChanges() {
			first = min(first, change.GetTime())
		}
		for _, record := range worker.GetWork().GetRecords() {
			for _, call := range record.GetCalls() {
				first = min(first, call.GetBegan())
			}
		}
		times = append(times, first-worker.GetClockAhead())
	}
	if len(times) == 0 {
		return 0
	}
	return slices.Min(times)
}

// changes marks each view change across all tracks.
func changes(list []*pb.ViewChange, zero int64) (events []event) {
	for _, change := range list {
		events = append(events, event{
			Name: fmt.Sprint("epoch ", change.GetEpoch()), Category: "view", Phase: "i", Scope: "g",
			Time: microseconds(change.GetTime() - zero), Process: process, Thread: firstThread,
			Args: args{Epoch: change.GetEpoch(), Causes: strings.Join(change.GetCauses(), "; ")},
		})
	}
	return events
}

func microseconds(nanoseconds int64) float64 { return float64(nanoseconds) / 1000 }

// A writer keeps its first error.
type writer struct {
	out *bufio.Writer
	err error
}

func (w *writer) text(s string) {
	_, _ = w.out.WriteString(s) // Flush returns the error again.
}

// encoded writes what json.Marshal has returned.
func (w *writer) encoded(encoded []byte, err error) {
	w.err = cmp.Or(w.err, err)
	w.text(string(encoded))
}

func (w *writer) events(events []event) {
	for _, e := range events {
		w.text(",\n")
		w.encoded(json.Marshal(e))
	}
}
