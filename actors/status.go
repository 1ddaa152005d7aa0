package actors

import (
	"context"
	"strings"
	"time"

	pb "github.com/rondo-go/rondo/messages"
)

// keptChanges is how many view changes a worker can tell of.
const keptChanges = 16

// recordChange runs in the loop.
func (w *Worker) recordChange(epoch uint64, reasons []reason) {
	change := &pb.ViewChange{Epoch: epoch, Time: time.Now().UnixNano()}
	for _, r := range reasons {
		change.Causes = append(change.Causes, r.text)
	}
	w.Logger.Debug("rondo: the view changed", "epoch", epoch, "causes", change.GetCauses())
	w.changes = append(w.changes[max(0, len(w.changes)-keptChanges+1):], change)
	if w.Meter != nil {
		w.Meter.ViewChanged(reasons[0].cause, w.roster.view)
	}
}

// Describe implements [mesh.Describer].
func (l *listener) Describe(ctx context.Context) *pb.WorkerStatus {
	w, status := (*Worker)(l), &pb.WorkerStatus{Worker: l.Self}
	membership, work := w.membership.status(), make(chan *pb.WorkStatus, 1)
	w.root.Send(w.pid, request(func() { work <- w.describeWork() }))
	for range 2 {
		select {
		case status.Membership = <-membership:
		case status.Work = <-work:
		case <-ctx.Done():
		}
	}
	return status
}

// describeWork runs in the loop.
func (w *Worker) describeWork() *pb.WorkStatus {
	status := &pb.WorkStatus{Changes: w.changes, Transports: map[uint64]string{}}
	for _, member := range w.roster.members() {
		id := member.GetWorker().GetId()
		status.Transports[id] = w.board.Carrier(id)
	}
	for _, r := range w.replicas {
		if r.active() {
			status.Groups = append(status.Groups, r.describeGroups()...)
		}
	}
	return status
}

func (r *Replica) describeGroups() (groups []*pb.GroupStatus) {
	for _, g := range r.ledger.Logs() {
		status := &pb.GroupStatus{Replica: r.id, Group: g.Team().Group, Begun: g.Begun()}
		if oldest := g.Oldest(); oldest != nil {
			status.Members = g.Team().Members
			status.Oldest = &pb.OpenCall{Call: oldest.Number(), Description: strings.ToValidUTF8(oldest.Work.Describe(), "?")}
			if w := oldestWork(g); w != nil {
				status.Waited = int64(w.stall.age)
			}
		}
		groups = append(groups, status)
	}
	return groups
}
