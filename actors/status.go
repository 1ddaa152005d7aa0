package actors

import (
	"context"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/rondo-go/rondo/internal/mesh"
	pb "github.com/rondo-go/rondo/messages"
)

// Each request for a status has a channel with room for the answer.
type (
	describeWork    struct{ reply chan<- *pb.WorkStatus }
	describeReplica struct {
		calls int
		reply chan<- replicaStatus
	}
)

type replicaStatus struct {
	groups  []*pb.GroupStatus
	account *account
}

// Describe implements [mesh.Describer]. It leaves out a part whose actors do not answer before ctx ends.
func (l *listener) Describe(ctx context.Context, request *pb.StatusRequest) *pb.WorkerStatus {
	status := &pb.WorkerStatus{Worker: l.Self, Stacks: l.stacks(request)}
	membership := l.membership.status()
	status.Work = l.askWork(ctx, int(min(request.GetCalls(), RecordedCalls)))
	status.Time = time.Now().UnixNano()
	select {
	case status.Membership = <-membership:
	case <-ctx.Done():
		if len(membership) > 0 {
			status.Membership = <-membership
		}
	}
	return status
}

// stacks needs no actor, so it works when those are what is stuck.
func (l *listener) stacks(request *pb.StatusRequest) []byte {
	named := func(r *Replica) bool {
		return r.isAdmitted() && slices.Contains(request.GetStacksOf(), r.world.Members[r.world.Rank])
	}
	if request.GetStackBytes() == 0 || len(request.GetStacksOf()) > 0 && !slices.ContainsFunc(l.replicas, named) {
		return nil
	}
	text := make([]byte, min(request.GetStackBytes(), mesh.MaxStackBytes))
	if n := runtime.Stack(text, true); n < len(text) {
		return text[:n]
	}
	return append(text, "\n(the rest is cut off)\n"...)
}

func (l *listener) askWork(ctx context.Context, calls int) (work *pb.WorkStatus) {
	reply := make(chan *pb.WorkStatus, 1)
	l.root.Send(l.pid, describeWork{reply})
	select {
	case work = <-reply:
	case <-ctx.Done():
		return nil
	}
	for _, r := range l.replicas {
		answer := make(chan replicaStatus, 1)
		r.address.Send(describeReplica{calls, answer})
		select {
		case described := <-answer:
			work.Groups = append(work.Groups, described.groups...)
			if described.account != nil && calls > 0 {
				scale := l.stamps.Scale()
				record := described.account.message(scale)
				record.Shards = r.describeShards(scale)
				work.Records = append(work.Records, record)
			}
		case <-r.ctx.Done():
		case <-ctx.Done():
			return nil
		}
	}
	return work
}

func (a *workerActor) describeWork() *pb.WorkStatus {
	status := &pb.WorkStatus{Changes: a.history.changes(), Transports: map[uint64]string{}}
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
			r.describeOldest(status, t)
		}
		groups = append(groups, status)
	}
	for _, queue := range r.unmatched.queues {
		status := &pb.GroupStatus{Replica: r.id}
		r.describeOldest(status, queue[0])
		groups = append(groups, status)
	}
	return groups
}

func (r *replicaActor) describeOldest(status *pb.GroupStatus, t *Task) {
	status.Oldest = &pb.OpenCall{Call: t.Number(), Description: strings.ToValidUTF8(t.Planner.Describe(), "?")}
	status.Waited = int64(t.stall.age)
	if t.Parent == 0 {
		return
	}
	to, tag := t.Planner.Summarize().Ends()
	status.Transfer = &pb.TransferStatus{Group: teamName(r.callersTeam(t)), To: to, Tag: uint32(tag)}
	if t.group != nil {
		status.Transfer.From = new(t.Team.Members[0])
	}
}
