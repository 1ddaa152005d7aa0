package actors

import (
	"fmt"
	"slices"
	"time"

	"github.com/rondo-go/rondo/internal/agree"
	"github.com/rondo-go/rondo/internal/mesh"
	pb "github.com/rondo-go/rondo/messages"
)

// inquiryInterval is how often a stalled call is compared with the next
// rank's, and how long the others have to answer before a warning.
const inquiryInterval = 500 * time.Millisecond

// In a group of more than smallGroup, a member asks everyone and warns only if
// the next rank will not. Otherwise a stall would connect every worker to every
// other.
const smallGroup = 8

// stall tracks the oldest call of a group. Members that disagree about a call
// may send each other nothing, so only asking finds them out.
type stall struct {
	age      time.Duration
	unpaused time.Duration // the part of it outside view changes, if stragglers are timed
	inquired time.Duration // the age at the last inquiry
	warned   time.Duration // and at the last warning
	begun    map[uint32]bool
	followed uint64 // the latest epoch in which the next rank was timing the call too

	epoch  uint64        // that of the call's team, at the last tick
	redone time.Duration // the age at which that last changed
}

// oldestTask returns nil if the group has no open call, or if the oldest only keeps the place of one that failed.
func oldestTask(log *agree.Log) *Task {
	if oldest := log.Oldest(); oldest != nil {
		w, _ := oldest.Work.(*work)
		return (*Task)(w)
	}
	return nil
}

// tick times the calls that are open, and asks for another tick if there are any.
func (r *replicaActor) tick() {
	timing := r.timeUnmatched()
	r.calling = slices.DeleteFunc(r.calling, func(g *group) bool {
		g.calling = !g.log.Closed() && g.log.Oldest() != nil
		return !g.calling
	})
	for _, g := range r.calling {
		r.noteCall(g)
		switch log, t := g.log, oldestTask(g.log); {
		case t == nil:
			timing = true // A failed call keeps the place, until a view change is over.
		case !t.patient():
			r.timeStall(t, log.Team())
			r.timeStragglers(t)
			timing = true
		case t.Number()+1 < log.Begun():
			timing = true // The next call may be the oldest at any moment.
		}
	}
	r.port.Sweep(r.stale)
	r.timeCancelled()
	r.countWarnings()
	if timing || r.warnings.open() || len(r.cancelled) > 0 {
		r.wantsTick.Store(true)
	}
}

// timeCancelled evicts a replica whose cancellation gets no verdict, since the
// call may neither wait on nor pick an outcome of its own.
func (r *replicaActor) timeCancelled() {
	r.cancelled = slices.DeleteFunc(r.cancelled, func(t *Task) bool { return t.returned || t.group == nil || t.Judged() })
	for _, t := range r.cancelled {
		if t.waited += r.w.clock.patientTick(); t.waited >= 2*r.w.Timeout {
			r.end(fmt.Errorf("%w: the job gave no verdict within %v on a call that was given up: %w",
				agree.ErrEvicted, t.waited, t.ctx.Err()))
		}
	}
}

// timeUnmatched times the first receive on each channel that has no sender, and reports whether there is any.
func (r *replicaActor) timeUnmatched() (timing bool) {
	for _, queue := range r.unmatched.queues {
		t := queue[0]
		if t.patient() {
			continue
		}
		timing = true
		s := &t.stall
		if s.age += r.w.TickInterval(); s.age >= max(2*s.warned, r.w.StallWarning) {
			s.warned = s.age
			r.warnOfTransfer(t, "rondo: a receive is waiting for any member to send", nil)
		}
		r.noteWait(t)
	}
	return timing
}

func (r *replicaActor) timeStall(t *Task, team *agree.Team) {
	s := &t.stall
	if s.epoch != team.Epoch {
		s.epoch = team.Epoch
		s.redone = s.age
	}
	s.age += r.w.TickInterval()
	due := max(2*s.warned, r.w.StallWarning)
	switch {
	case s.begun != nil && s.age >= due && s.age-s.inquired >= min(inquiryInterval, due/2):
		r.warn(t, team)
		s.warned = s.age
		s.begun = nil
	case s.begun == nil && s.age >= due-min(inquiryInterval, due/2) && s.asksAll(team, r.w.StallWarning):
		s.inquired = s.age
		s.begun = map[uint32]bool{}
		r.inquire(t, team, team.Members...)
	case s.begun == nil && s.age-s.inquired >= s.interval(team):
		s.inquired = s.age
		r.inquire(t, team, nextRank(team))
	}
}

// asksAll reports whether it is for this member to warn. After a view change the next
// rank first gets time to answer, or else every member would ask every other at once.
func (s *stall) asksAll(team *agree.Team, warning time.Duration) bool {
	return len(team.Members) <= smallGroup || s.followed != team.Epoch && s.age-s.redone >= warning/2
}

// interval is the time between two questions to the next rank. Once that is known to be
// in the call, a large group asks ever more seldom, to leave its hosts to whomever it awaits.
func (s *stall) interval(team *agree.Team) time.Duration {
	if len(team.Members) > smallGroup && s.followed == team.Epoch {
		return max(inquiryInterval, s.inquired)
	}
	return inquiryInterval
}

func nextRank(team *agree.Team) uint32 { return team.Members[(team.Rank+1)%len(team.Members)] }

func (r *replicaActor) inquire(t *Task, team *agree.Team, members ...uint32) {
	for _, to := range members {
		if to != r.id {
			r.sendTo(&pb.Inquiry{Group: team.Group, Epoch: team.Epoch, Call: t.Number(), Signature: t.Signature, From: r.id, To: to})
		}
	}
}

func (r *replicaActor) warn(t *Task, team *agree.Team) {
	var ranks []int
	var ids []uint32
	for rank, id := range team.Members {
		if id != r.id && !t.stall.begun[id] {
			ranks = append(ranks, rank)
			ids = append(ids, id)
		}
	}
	if len(ids) == 0 {
		return // Everybody is in the call, which is merely long.
	}
	const message = "rondo: a call is waiting for members that have not made it"
	if t.Parent != 0 {
		r.warnOfTransfer(t, message, ids)
		return
	}
	r.w.Logger.Warn(message,
		"replica", r.id, "call", t.Number(), "what", t.Planner.Describe(), "group", GroupName(team.Group, team.Members),
		"ranks", ranks, "replicas", ids, "waited", t.stall.age.Round(time.Millisecond))
}

// GroupName is what logs and reports call a group.
func GroupName(id uint64, members []uint32) string {
	if id == agree.World {
		return "world"
	}
	return fmt.Sprintf("%08x of replicas %v", uint32(id), members)
}

// addressed is a message from one replica to another.
type addressed interface{ GetTo() uint32 }

// sendTo sends a message by way of its replica's worker actor.
func (r *replicaActor) sendTo(msg addressed) {
	switch w, worker := r.w, r.roster.place(msg.GetTo()).worker; worker {
	case 0:
	case w.Self.GetId():
		w.root.Send(w.pid, msg)
	default:
		w.root.Send(w.Network.PID(worker, mesh.ControlPath, workerName), msg)
	}
}

func (r *replicaActor) answer(q *pb.Inquiry) {
	log := r.ledger.Log(q.GetGroup())
	if log != nil && log.Team().Epoch == q.GetEpoch() && r.ledger.Inquire(q.GetGroup(), q.GetCall(), q.GetSignature()) {
		oldest := oldestTask(log)
		r.sendTo(&pb.Begun{Group: q.GetGroup(), Call: q.GetCall(), From: r.id, To: q.GetFrom(), Patient: oldest != nil && oldest.patient()})
	}
}

func (r *replicaActor) noteBegun(b *pb.Begun) {
	log := r.ledger.Log(b.GetGroup())
	if log == nil {
		return
	}
	if stalled := oldestTask(log); stalled != nil && stalled.Number() == b.GetCall() {
		stalled.stall.note(b, log.Team())
	}
}

func (s *stall) note(b *pb.Begun, team *agree.Team) {
	if b.GetFrom() == nextRank(team) && !b.GetPatient() {
		s.followed = team.Epoch
	}
	if s.begun != nil {
		s.begun[b.GetFrom()] = true
	}
}
