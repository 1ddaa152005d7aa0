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

// explain says why a decision was made. buried were proven dead.
func explain(old, next *roster, d *pb.Decision, buried []uint64) (reasons []reason) {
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
			summary, _, _ := strings.Cut(failed.GetFailure().GetText(), "\n") // A stack may follow.
			add(CallFailed, fmt.Sprintf("call %d failed: %s", failed.GetCall(), summary))
		}
	}
	if len(reasons) == 0 {
		add(GroupChange, "a group was closed, or calls were redone after a broken link or a crashed reducer")
	}
	return reasons
}

func among(sorted []uint64, worker uint64) bool {
	_, found := slices.BinarySearch(sorted, worker)
	return found
}
