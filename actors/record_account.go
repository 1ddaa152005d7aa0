package actors

import (
	"strings"
	"time"

	"github.com/rondo-go/rondo/internal/agree"
	"github.com/rondo-go/rondo/internal/stamp"
	pb "github.com/rondo-go/rondo/messages"
	"github.com/rondo-go/rondo/topology"
)

// maxText is the most bytes of a name or a description that a record passes on.
const maxText = 200

// An account is a copy of a replica's record, with the calls that are open. The asker puts it into words, so that the replica
// is held up only for the copy. It is immutable.
type account struct {
	replica     uint32
	ended, open []entry
}

// account lists up to so many calls that have ended, and as many that are open. It is nil before the replica is admitted.
func (r *replicaActor) account(calls int) *account {
	if r.ledger == nil {
		return nil
	}
	a := &account{replica: r.id, ended: r.record.latest(calls)}
	now := r.w.stamps.Now()
	add := func(t *Task) {
		if t.returned || len(a.open) >= calls {
			return
		}
		e := t.entry
		e.label = r.labelOf(t)
		e.number = t.Number()
		e.ended = now
		e.state = pb.CallRecord_STATE_OPEN
		a.open = append(a.open, e)
	}
	for _, log := range r.ledger.Logs() {
		for _, call := range log.Calls() {
			if w, isTask := call.Work.(*work); isTask {
				add((*Task)(w))
			}
		}
	}
	for _, queue := range r.unmatched.queues {
		for _, t := range queue {
			add(t)
		}
	}
	return a
}

func (a *account) message(scale stamp.Scale) *pb.ReplicaRecord {
	m := &pb.ReplicaRecord{Replica: a.replica}
	indexes := map[*label]uint32{}
	for _, entries := range [][]entry{a.ended, a.open} {
		for _, e := range entries {
			if _, listed := indexes[e.label]; !listed {
				indexes[e.label] = uint32(len(m.Labels))
				m.Labels = append(m.Labels, e.label.message())
			}
			call := &pb.CallRecord{
				Label: indexes[e.label], Number: e.number, Bytes: uint64(e.bytes), Redos: uint32(e.redos), State: e.state,
				Began: scale.Time(e.began).UnixNano(), Took: int64(scale.Between(e.began, e.ended)),
			}
			if e.algorithm != topology.Auto {
				call.Algorithm = e.algorithm.String()
			}
			m.Calls = append(m.Calls, call)
		}
	}
	return m
}

func (l *label) message() *pb.CallLabel {
	kind, name := l.Titles()
	m := &pb.CallLabel{
		Kind: kind, Name: shorten(name), Description: shorten(l.Describe()), Group: l.group, GroupName: teamName(l.team), Transfer: l.transfer,
	}
	if l.own != nil {
		m.Members = uint32(len(l.own.Members))
	}
	return m
}

func teamName(team *agree.Team) string {
	if team == nil {
		return "closed"
	}
	return shorten(GroupName(team.Group, team.Members))
}

// shorten makes a program's text fit for a message, whose strings must be UTF-8.
func shorten(text string) string {
	if len(text) > maxText {
		text = text[:maxText] + "…"
	}
	return strings.ToValidUTF8(text, "?")
}

// FinalStatus returns the calls and view changes of a worker that has stopped, as if it were a job of its own.
func (w *Worker) FinalStatus() *pb.JobStatus {
	<-w.done
	work := &pb.WorkStatus{Changes: w.history.changes()}
	for _, r := range w.replicas {
		if r.final != nil {
			work.Records = append(work.Records, r.final.message(w.stamps.Scale()))
		}
	}
	return &pb.JobStatus{Workers: []*pb.WorkerStatus{{Worker: w.Self, Work: work, Time: time.Now().UnixNano()}}}
}
