package actors

import (
	"github.com/rondo-go/rondo/internal/agree"
	"github.com/rondo-go/rondo/internal/stamp"
	pb "github.com/rondo-go/rondo/messages"
	"github.com/rondo-go/rondo/topology"
)

const (
	// RecordedCalls is how many of its latest calls a replica can tell of.
	RecordedCalls = 1024
	// knownLabels is how many labels a replica remembers, so that a loop of calls seldom makes one.
	knownLabels = 64
)

// A Summary says what a call was. It is immutable, and holds none of the caller's memory.
type Summary interface {
	Describe() string
	// Titles returns the kind of call, and the name that the program gave it.
	Titles() (kind, name string)
	// Ends returns the receiver and the tag of a transfer.
	Ends() (to uint32, tag int)
}

// A label is what the calls of one signature and group have in common. It is immutable. Nothing is put into words until
// somebody asks.
type label struct {
	labelKey
	Summary
	// team is the group that the program gave, and is nil if that has been closed.
	team     *agree.Team
	transfer bool
}

type labelKey struct {
	signature uint64
	own       *agree.Team // The task's team, unless it is a transfer.
	group     uint64      // For a receive with no sender yet, its channel.
	anySender bool
}

// An entry is one call in the record.
type entry struct {
	label        *label
	number       uint64
	began, ended stamp.Stamp
	bytes        int
	redos        uint16
	algorithm    topology.Algorithm // Auto if the call never started.
	state        pb.CallRecord_State
}

// A record keeps a replica's latest calls. It is always on, so adding a call takes no lock and, once the record is full and
// the label known, allocates nothing. It belongs to the replica's actor.
type record struct {
	entries []entry // A ring, which grows to RecordedCalls.
	added   uint64
	labels  [knownLabels]*label
}

// next returns the place for another entry.
func (r *record) next() *entry {
	if len(r.entries) < RecordedCalls {
		r.entries = append(r.entries, entry{})
	}
	e := &r.entries[r.added%RecordedCalls]
	r.added++
	return e
}

// latest returns a copy of up to n entries, oldest first.
func (r *record) latest(n int) []entry {
	entries := make([]entry, min(n, len(r.entries)))
	for i := range entries {
		entries[i] = r.entries[(r.added-uint64(len(entries)-i))%RecordedCalls]
	}
	return entries
}

// recordEnd notes a task that is about to go back to its caller.
func (r *replicaActor) recordEnd(t *Task, failed bool) {
	if t.entry.label == nil {
		t.entry.label = r.labelOf(t)
	}
	e := r.record.next()
	*e = t.entry
	e.number = t.Number()
	e.ended = r.w.stamps.Now()
	if failed {
		e.state = pb.CallRecord_STATE_FAILED
	}
}

func (r *replicaActor) labelOf(t *Task) *label {
	key := labelKey{signature: t.Signature, group: t.Channel, anySender: t.AnySender}
	if t.Team != nil {
		key.group = t.Team.Group
	}
	if t.Parent == 0 {
		key.own = t.Team
	}
	known := &r.record.labels[(key.signature>>1^key.group)%knownLabels]
	// All calls that were refused have the signature 0, whatever they are.
	if *known == nil || (*known).labelKey != key || key.signature == 0 {
		*known = &label{labelKey: key, Summary: t.Planner.Summarize(), team: r.callersTeam(t), transfer: t.Parent != 0}
	}
	return *known
}

// callersTeam returns the group that the program gave, since that of a transfer's two ends is none that it knows.
func (r *replicaActor) callersTeam(t *Task) *agree.Team {
	if t.Parent == 0 {
		return t.Team
	}
	if parent := r.groups[t.Parent]; parent != nil {
		return parent.log.Team()
	}
	return nil
}
