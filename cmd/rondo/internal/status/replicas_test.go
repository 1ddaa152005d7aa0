package status

import (
	"testing"
	"time"

	pb "github.com/rondo-go/rondo/messages"
)

// jobOf describes four workers that have made 12 calls. The clock of worker 1 is an hour ahead, give or take 2 ms.
func jobOf(late func(replica, call int) time.Duration) *pb.JobStatus {
	status := &pb.JobStatus{}
	for replica := range 4 {
		record := &pb.ReplicaRecord{Replica: uint32(replica), Labels: []*pb.CallLabel{{Group: 1, Members: 4}}}
		worker := &pb.WorkerStatus{Work: &pb.WorkStatus{Records: []*pb.ReplicaRecord{record}}}
		if replica == 1 {
			worker.ClockAhead = int64(time.Hour)
			worker.ClockError = int64(2 * time.Millisecond)
		}
		for call := range 12 {
			began := time.Duration(call)*time.Second + late(replica, call)
			record.Calls = append(record.Calls, &pb.CallRecord{Number: uint64(call), Began: int64(began) + worker.ClockAhead})
		}
		status.Workers = append(status.Workers, worker)
	}
	return status
}

func lateIf(late bool, by time.Duration) time.Duration {
	if late {
		return by
	}
	return 0
}

func TestAStragglerIsNamedOnlyOnEvidence(t *testing.T) {
	for name, late := range map[string]func(replica, call int) time.Duration{
		"all take turns":            func(replica, call int) time.Duration { return lateIf(call%4 == replica, 10*time.Millisecond) },
		"one was late once":         func(replica, call int) time.Duration { return lateIf(replica == 2 && call == 0, time.Second) },
		"a clock might be to blame": func(replica, _ int) time.Duration { return lateIf(replica == 1, time.Millisecond) },
	} {
		if got := New("", jobOf(late)).Straggler; got != nil {
			t.Errorf("%s, and replica %d is blamed", name, *got)
		}
	}
	report := New("", jobOf(func(replica, call int) time.Duration {
		return lateIf(replica == 2 && call%4 == 0, time.Second/2) + lateIf(replica == 3, time.Microsecond)
	}))
	if got := report.Replicas[2]; report.Straggler == nil || *report.Straggler != 2 || got.ArrivedLast != 3 || got.Compared != 12 || got.LateSeconds != 0.5 {
		t.Errorf("the replicas are %+v", report.Replicas)
	}
}
