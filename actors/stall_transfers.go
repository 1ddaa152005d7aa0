package actors

import (
	"slices"
	"time"
)

// maxTransferWarnings is how many stalled transfers a replica names in one period. It may have thousands open.
const maxTransferWarnings = 3

// transferWarnings bounds the warnings about transfers. A period begins with one, and lasts for half of StallWarning: it
// must be over by the time that the same transfers are due again.
type transferWarnings struct {
	age time.Duration // Of the period.
	due int           // The warnings that have come due in it, logged or not.
}

func (w *transferWarnings) open() bool { return w.due > 0 }

// warnOfTransfer speaks of the group that the caller gave, since the group of the two ends is none that the user knows.
func (r *replicaActor) warnOfTransfer(t *Task, message string, awaited []uint32) {
	parent := r.groups[t.Parent]
	if parent == nil {
		return
	}
	if r.warnings.due++; r.warnings.due > maxTransferWarnings {
		return
	}
	team := parent.log.Team()
	logger := r.w.Logger.With("replica", r.id, "what", t.Planner.Describe(), "group", GroupName(team.Group, team.Members))
	for _, id := range awaited {
		logger = logger.With("ranks", []int{slices.Index(team.Members, id)}, "replicas", []uint32{id})
	}
	logger.Warn(message, "waited", t.stall.age.Round(time.Millisecond))
}

// countWarnings follows each tick. At the end of a period it logs how many warnings were left out.
func (r *replicaActor) countWarnings() {
	w := &r.warnings
	if !w.open() {
		return
	}
	if w.age += r.w.TickInterval(); w.age < r.w.StallWarning/2 {
		return
	}
	if omitted := w.due - maxTransferWarnings; omitted > 0 {
		r.w.Logger.Warn("rondo: more transfers are waiting than were named", "replica", r.id, "count", omitted)
	}
	*w = transferWarnings{}
}
