package actors

import (
	"slices"
	"sync/atomic"
	"time"

	pb "github.com/rondo-go/rondo/messages"
)

// A worker keeps the view changes that lost a replica apart from the rest, so that closing groups does not hide a death.
const (
	keptLosses  = 64
	keptRoutine = 16
)

// history publishes a worker's latest view changes. Only the worker actor adds to it.
type history struct {
	latest atomic.Pointer[[]*pb.ViewChange]
}

// changes returns them oldest first. The caller must not change the result.
func (h *history) changes() []*pb.ViewChange {
	if latest := h.latest.Load(); latest != nil {
		return *latest
	}
	return nil
}

// add makes room, if it has to, by dropping the oldest change of the same sort.
func (h *history) add(change *pb.ViewChange) {
	room := keptRoutine
	if change.GetLoss() {
		room = keptLosses
	}
	var kept []*pb.ViewChange
	for _, c := range slices.Backward(append(slices.Clip(h.changes()), change)) {
		if c.GetLoss() == change.GetLoss() {
			if room--; room < 0 {
				continue
			}
		}
		kept = append(kept, c)
	}
	slices.Reverse(kept)
	h.latest.Store(&kept)
}

func (a *workerActor) recordChange(epoch uint64, reasons []reason) {
	change := &pb.ViewChange{Epoch: epoch, Time: time.Now().UnixNano()}
	for _, r := range reasons {
		change.Causes = append(change.Causes, r.text)
		change.Loss = change.Loss || r.cause == Died || r.cause == Evicted || r.cause == Failed
	}
	a.Logger.Debug("rondo: the view changed", "epoch", epoch, "causes", change.GetCauses())
	a.history.add(change)
	if a.Meter != nil {
		a.Meter.ViewChanged(reasons[0].cause, a.roster.view)
	}
}
