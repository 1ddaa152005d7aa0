package actors

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rondo-go/rondo/internal/agree"
	pb "github.com/rondo-go/rondo/messages"
)

// Cause is a kind of reason for a view change. It is fit for a metric's label.
type Cause string

// The causes.
const (
	Formed      Cause = "formed"
	Died        Cause = "died"
	Evicted     Cause = "evicted"
	Failed      Cause = "failed"
	Left        Cause = "left"
	Joined      Cause = "joined"
	CallFailed  Cause = "call_failed"
	GroupChange Cause = "other"
)

// Difference is who came and went between two views.
type Difference struct{ Members, Lost, Left, Joined []uint32 }

// Compare returns the difference between a view and any later one. With no
// earlier view, nobody has come or gone.
func Compare(old, next *pb.View) Difference {
	d := Difference{Members: agree.Replicas(next)}
	if old == nil {
		return d
	}
	for id := old.GetNextReplica(); id < next.GetNextReplica(); id++ {
		d.Joined = append(d.Joined, id)
	}
	for _, id := range slices.Concat(agree.Replicas(old), d.Joined) {
		switch _, present := slices.BinarySearch(d.Members, id); {
		case present:
		case agree.IsLost(next.GetLost(), id):
			d.Lost = append(d.Lost, id)
		default:
			d.Left = append(d.Left, id)
		}
	}
	return d
}

// reason is one cause of a view change, with its particulars.
type reason struct {
	cause Cause
	text  string
}

// explain says why a decision was made. buried were proven dead, and the decision before told the evicted to end.
func explain(old, next *roster, d *pb.Decision, buried []uint64, evicted map[uint32]string) (reasons []reason) {
	seen := map[reason]bool{}
	add := func(cause Cause, text string) {
		if r := (reason{cause, strings.ToValidUTF8(text, "?")}); !seen[r] {
			seen[r] = true
			reasons = append(reasons, r)
		}
	}
	if old == nil {
		if len(d.GetAdmitted()) > 0 {
			return []reason{{Joined, "this worker joined"}}
		}
		return []reason{{Formed, "the job formed"}}
	}
	departed := slices.Sorted(slices.Values(d.GetDeparted()))
	buried = slices.Sorted(slices.Values(buried))
	difference := Compare(old.view, next.view)
	for _, id := range difference.Lost {
		switch worker := old.place(id).worker; {
		case evicted[id] != "":
			add(Evicted, fmt.Sprintf("replica %d was evicted: %s", id, evicted[id]))
		case next.address(worker) != "" || among(departed, worker):
			add(Failed, fmt.Sprintf("replica %d failed or was killed", id))
		case among(buried, worker):
			add(Died, fmt.Sprintf("replica %d died with the worker at %s", id, old.address(worker)))
		default:
			add(Evicted, fmt.Sprintf("replica %d was evicted: the worker at %s could not be reached", id, old.address(worker)))
		}
	}
	for _, id := range difference.Left {
		add(Left, fmt.Sprintf("replica %d left", id))
	}
	for _, id := range difference.Joined {
		add(Joined, fmt.Sprintf("replica %d joined at %s", id, next.address(next.place(id).worker)))
	}
	for _, verdict := range d.GetVerdicts() {
		for _, failed := range verdict.GetFailed() {
			add(CallFailed, fmt.Sprintf("call %d failed: %s", failed.GetCall(), firstLine(failed.GetFailure().GetText())))
		}
		if failure := verdict.GetInterruption(); failure != nil {
			add(CallFailed, firstLine(failure.GetText()))
		}
	}
	for _, e := range d.GetEvictions() {
		add(GroupChange, fmt.Sprintf("replica %d was told to go: %s", e.GetReplica(), e.GetReason()))
	}
	if len(reasons) == 0 {
		add(GroupChange, lesserCause(d.GetVerdicts()))
	}
	return reasons
}

// lesserCause explains a decision by which nobody comes or goes, and no call fails.
func lesserCause(verdicts []*pb.Verdict) string {
	shrinks := func(v *pb.Verdict) bool { return len(v.GetDelta().GetRemoved()) > 0 }
	switch {
	case slices.ContainsFunc(verdicts, (*pb.Verdict).GetBroken):
		return "calls were redone after a broken link or a crashed reducer"
	case slices.ContainsFunc(verdicts, (*pb.Verdict).GetAdmitted):
		return "Sync found no more joiners to admit"
	case slices.ContainsFunc(verdicts, (*pb.Verdict).GetAdmitting):
		return "Sync is about to admit joiners, and waits for every member to ask"
	case slices.ContainsFunc(verdicts, shrinks):
		return "a group was closed, or dropped members that had gone"
	case len(verdicts) > 0:
		return "a group's calls were settled, as they are before a member leaves it"
	}
	return "the members compared their calls, and changed nothing"
}

// firstLine leaves out the stack that may follow an error.
func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

func among(sorted []uint64, worker uint64) bool {
	_, found := slices.BinarySearch(sorted, worker)
	return found
}
