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
	inquired time.Duration // the age at the last inquiry
	warned   time.Duration // and at the last warning
	begun    map[uint32]bool
	followed uint64 // the latest epoch in which the next rank was timing the call too
}

// oldestWork returns nil if the group has no open call.
func oldestWork(g *agree.Log) (w *work) {
	if oldest := g.Oldest(); oldest != nil {
		w, _ = oldest.Work.(*work)
	}
	return w
}

func waitsPatiently(g *agree.Log) bool {
	w := oldestWork(g)
	return w != nil && w.patient()
}

// tick reports whether it found a call that is being timed.
func (r *Replica) tick() (timing bool) {
	if !r.active() {
		return false
	}
	for _, g := range r.ledger.Logs() {
		if w := oldestWork(g); w != nil && !w.patient() {
			w.tick(g.Team())
			timing = true
		}
	}
	r.desk.Sweep()
	r.tickCancelled()
	return timing || len(r.cancelled) > 0
}

// tickCancelled evicts a replica whose cancellation gets no verdict, since the
// call may neither wait on nor pick an outcome of its own.
func (r *Replica) tickCancelled() {
	r.cancelled = slices.DeleteFunc(r.cancelled, func(c *Call) bool { return c.Record.Judged() })
	for _, c := range r.cancelled {
		if c.waited += r.w.clock.patientTick(); c.waited >= 2*r.w.Timeout {
			r.end(fmt.Errorf("%w: the job gave no verdict within %v on a call that was given up: %w",
				agree.ErrEvicted, c.waited, c.ctx.Err()))
		}
	}
}

func (w *work) tick(team *agree.Team) {
	s, worker := &w.stall, w.group.replica.w
	s.age += worker.TickInterval()
	due := max(2*s.warned, worker.StallWarning)
	switch {
	case s.begun != nil && s.age >= due && s.age-s.inquired >= min(inquiryInterval, due/2):
		w.warn(team)
		s.warned, s.begun = s.age, nil
	case s.begun == nil && s.age >= due-min(inquiryInterval, due/2) && (len(team.Members) <= smallGroup || s.followed != team.Epoch):
		s.inquired, s.begun = s.age, map[uint32]bool{}
		w.inquire(team, team.Members...)
	case s.begun == nil && s.age-s.inquired >= inquiryInterval:
		s.inquired = s.age
		w.inquire(team, nextRank(team))
	}
}

func nextRank(team *agree.Team) uint32 { return team.Members[(team.Rank+1)%len(team.Members)] }

func (w *work) inquire(team *agree.Team, members ...uint32) {
	r := w.group.replica
	for _, to := range members {
		if to != r.id {
			r.w.sendTo(&pb.Inquiry{
				Group: team.Group, Epoch: team.Epoch, Call: w.Record.Number(), Signature: w.Record.Signature, From: r.id, To: to,
			})
		}
	}
}

func (w *work) warn(team *agree.Team) {
	r := w.group.replica
	var ranks []int
	var ids []uint32
	for rank, id := range team.Members {
		if id != r.id && !w.stall.begun[id] {
			ranks, ids = append(ranks, rank), append(ids, id)
		}
	}
	if len(ids) == 0 {
		return // Everybody is in the call, which is merely long.
	}
	r.w.Logger.Warn("rondo: a call is waiting for members that have not made it",
		"replica", r.id, "call", w.Record.Number(), "what", w.Describe(), "group", GroupName(team.Group, team.Members),
		"ranks", ranks, "replicas", ids, "waited", w.stall.age.Round(time.Millisecond))
}

// GroupName is what logs and reports call a group.
func GroupName(id uint64, members []uint32) string {
	if id == agree.World {
		return "world"
	}
	return fmt.Sprintf("%08x of replicas %v", uint32(id), members)
}

// sendTo sends a message to the worker actor of the replica that it is for.
func (w *Worker) sendTo(msg interface{ GetTo() uint32 }) {
	switch worker := w.roster.place(msg.GetTo()).worker; worker {
	case 0:
	case w.Self.GetId():
		w.root.Send(w.pid, msg)
	default:
		w.root.Send(w.Network.PID(worker, mesh.ControlPath, workerName), msg)
	}
}

func (w *Worker) answer(q *pb.Inquiry) {
	r := w.local(q.GetTo())
	if r == nil || !r.active() {
		return
	}
	g := r.ledger.Log(q.GetGroup())
	if g != nil && g.Team().Epoch == q.GetEpoch() && r.ledger.Inquire(q.GetGroup(), q.GetCall(), q.GetSignature()) {
		w.sendTo(&pb.Begun{Group: q.GetGroup(), Call: q.GetCall(), From: r.id, To: q.GetFrom(), Patient: waitsPatiently(g)})
	}
	r.report()
}

func (w *Worker) noteBegun(b *pb.Begun) {
	r := w.local(b.GetTo())
	if r == nil || !r.active() || r.ledger.Log(b.GetGroup()) == nil {
		return
	}
	g := r.ledger.Log(b.GetGroup())
	if stalled := oldestWork(g); stalled != nil && stalled.Record.Number() == b.GetCall() {
		stalled.stall.note(b, g.Team())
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
