package actors

import (
	"context"
	"strings"
	"time"

	pb "github.com/rondo-go/rondo/messages"
)

// keptChanges is how many view changes a worker can tell of.
const keptChanges = 16

// Each request for a status has a channel with room for the answer.
type (
	describeWork   struct{ reply chan<- *pb.WorkStatus }
	describeGroups struct{ reply chan<- []*pb.GroupStatus }
)

func (a *workerActor) recordChange(epoch uint64, reasons []reason) {
	change := &pb.ViewChange{Epoch: epoch, Time: time.Now().UnixNano()}
	for _, r := range reasons {
		change.Causes = append(change.Causes, r.text)
	}
	a.Logger.Debug("rondo: the view changed", "epoch", epoch, "causes", change.GetCauses())
	a.changes = append(a.changes[max(0, len(a.changes)-keptChanges+1):], change)
	if a.Meter != nil {
		a.Meter.ViewChanged(reasons[0].cause, a.roster.view)
	}
}

// Describe implements [mesh.Describer]. It leaves out a part whose actors do not answer before ctx ends.
func (l *listener) Describe(ctx context.Context) *pb.WorkerStatus {
	status := &pb.WorkerStatus{Worker: l.Self}
	membership := l.membership.status()
	status.Work = l.askWork(ctx)
	select {
	case status.Membership = <-membership:
	case <-ctx.Done():
		if len(membership) > 0 {
			status.Membership = <-membership
		}
	}
	return status
}

func (l *listener) askWork(ctx context.Context) (work *pb.WorkStatus) {
	reply := make(chan *pb.WorkStatus, 1)
	l.root.Send(l.pid, describeWork{reply})
	select {
	case work = <-reply:
	case <-ctx.Done():
		return nil
	}
	for _, r := range l.replicas {
		groups := make(chan []*pb.GroupStatus, 1)
		r.address.Send(describeGroups{groups})
		select {
		case described := <-groups:
			work.Groups = append(work.Groups, described...)
		case <-r.ctx.Done():
		case <-ctx.Done():
			return nil
		}
	}
	return work
}

func (a *workerActor) describeWork() *pb.WorkStatus {
	status := &pb.WorkStatus{Changes: a.changes, Transports: map[uint64]string{}}
	for _, member := range a.roster.members() {
		id := member.GetWorker().GetId()
		status.Transports[id] = a.hub.Carrier(id)
	}
	return status
}

func (r *replicaActor) describeGroups() (groups []*pb.GroupStatus) {
	if r.ledger == nil {
		return nil
	}
	for _, log := range r.ledger.Logs() {
		status := &pb.GroupStatus{Replica: r.id, Group: log.Team().Group, Begun: log.Begun()}
		if t := oldestTask(log); t != nil {
			status.Members = log.Team().Members
			status.Oldest = &pb.OpenCall{Call: t.Number(), Description: strings.ToValidUTF8(t.Planner.Describe(), "?")}
			status.Waited = int64(t.stall.age)
		}
		groups = append(groups, status)
	}
	return groups
}
