package timeline

import (
	"bytes"
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	pb "github.com/rondo-go/rondo/messages"
)

func TestATraceAlignsClocksAndSetsOverlappingCallsAside(t *testing.T) {
	const (
		start = int64(1.8e18)
		ahead = int64(time.Hour)
		name  = "a\"},\n</script>\x1b"
	)
	labels := []*pb.CallLabel{{Kind: "Barrier", Name: name}}
	view := &pb.View{Members: []*pb.Member{{Worker: &pb.Worker{Id: 1}}, {Worker: &pb.Worker{Id: 2}}, {Worker: &pb.Worker{Id: 3, Address: "silent:1"}}}}
	status := &pb.JobStatus{Workers: []*pb.WorkerStatus{
		{Worker: &pb.Worker{Id: 1}, Time: start + 1e6, Membership: &pb.MembershipStatus{View: view}, Work: &pb.WorkStatus{
			Changes: []*pb.ViewChange{{Epoch: 1, Time: start}},
			Records: []*pb.ReplicaRecord{{Labels: labels, Calls: []*pb.CallRecord{{Began: start + 2000, Took: 4000}, {Began: start + 3000, Took: 5000}}}},
		}},
		{Worker: &pb.Worker{Id: 2}, Time: start + ahead + 1e6, ClockAhead: ahead, Work: &pb.WorkStatus{
			Records: []*pb.ReplicaRecord{{Replica: 1, Labels: labels, Calls: []*pb.CallRecord{{Began: start + ahead + 2500, State: pb.CallRecord_STATE_OPEN}}}},
		}},
	}}
	var out bytes.Buffer
	if err := Write(&out, name, status); err != nil {
		t.Fatal(err)
	}
	var trace struct {
		TraceEvents []struct {
			Name, Ph string
			Ts       float64
			Tid      int
		}
		OtherData header
	}
	if err := json.Unmarshal(out.Bytes(), &trace); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, e := range trace.TraceEvents {
		if e.Ph != "M" {
			got = append(got, fmt.Sprint(e.Ph, " ", e.Ts, " ", e.Tid-firstThread, " ", e.Name))
		}
	}
	want := []string{
		"X 2 0 Barrier " + name, "b 3 0 replica 0: Barrier " + name, "e 8 0 replica 0: Barrier " + name, "i 0 0 epoch 1",
		"X 2.5 1 Barrier " + name + " (open)",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if h := trace.OtherData; h.Job != name || h.Began.UnixNano() != start || fmt.Sprint(h.Missing) != "[silent:1]" {
		t.Errorf("the header is %+v", h)
	}
}
