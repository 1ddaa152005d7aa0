package agree

import (
	"fmt"
	"slices"
	"time"

	pb "github.com/rondo-go/rondo/messages"
)

const (
	// historyLength is how many decisions are kept. Members are never more than
	// one behind; older ones tell a former member how it came to be out.
	historyLength = 16
	// earlyPerWorker bounds the messages kept for the next epoch.
	earlyPerWorker = 4
)

// spreader brings decisions to the workers that lack them. Those who stay hear a
// decision first; those whom it admits or lets go hear it once the first have it.
type spreader struct {
	*node
	ask func(*peer) // has the failure detector watch a worker

	history  []*pb.Decision // the latest decisions, oldest first, as they travel
	whole    *pb.Decision   // the latest, expanded
	recorded time.Duration  // when that was installed
	early    []*pb.Control  // messages of the next epoch

	active   bool          // this worker is telling the others the latest decision
	age      time.Duration // for how long
	toldRest bool          // it has told the joiners and leavers too
	repeats  pacer

	unsettled cursor // the member that stays whose answer it last had to wait for
	unheard   cursor // the same among all peers
}

func (s *spreader) idle() bool { return !s.active }

func (s *spreader) latest() *pb.Decision { return s.history[len(s.history)-1] }

// record adds the decision that was just installed.
func (s *spreader) record(d, whole *pb.Decision) {
	s.history = append(s.history[max(0, len(s.history)-historyLength+1):], d)
	s.active = false
	s.age = 0
	s.toldRest = false
	s.whole = whole
	s.recorded = s.now
	s.repeats = pacer{}
	s.unsettled = 0
	s.unheard = 0
}

// begin has this worker tell the others the latest decision.
func (s *spreader) begin() {
	s.active = true
	s.tellUninformed()
}

// tellDepartedOnceMore is the last word to those who left, before the next view
// drops them from the roster.
func (s *spreader) tellDepartedOnceMore() {
	for _, p := range s.departed() {
		if s.active && s.uninformed(p) {
			s.sendDecision(p.id, s.latest())
		}
	}
}

// joinsOrLeaves reports whether the latest decision admits a worker or lets it go.
func (s *spreader) joinsOrLeaves(id uint64) bool {
	p := s.byID[id]
	return p != nil && (p.admitted || !p.member)
}

// justAdmitted reports whether the latest decision added a worker to a running job.
func (s *spreader) justAdmitted(id uint64) bool {
	p := s.byID[id]
	return p != nil && p.admitted && s.epoch() > 1
}

func (s *spreader) isUntoldJoiner(p *peer) bool { return s.uninformed(p) && s.justAdmitted(p.id) }

func (s *spreader) uninformed(p *peer) bool { return p.id != s.id && !p.dead && p.epoch < s.epoch() }

// settled reports whether every worker that stays has installed the view or is
// dead. † Until then, if those who know the decision die, the rest may decide
// otherwise, and a joiner that was told would make a second job.
func (s *spreader) settled() bool {
	return !s.unsettled.finds(s.members(), func(p *peer) bool { return s.uninformed(p) && !s.joinsOrLeaves(p.id) })
}

func (s *spreader) tellUninformed() {
	s.toldRest = s.settled()
	for _, p := range s.peers {
		if s.uninformed(p) && (s.toldRest || !s.joinsOrLeaves(p.id)) {
			s.sendDecision(p.id, s.latest())
		}
	}
}

func (s *spreader) advance() {
	if !s.active {
		return
	}
	if !s.toldRest && s.settled() {
		s.tellUninformed()
	}
	s.active = s.unheard.finds(s.peers, s.uninformed) && s.age < s.Timeout
	if s.active {
		return
	}
	// Whoever has not answered by the timeout is pinged instead, until it does or
	// one of the two is evicted.
	for _, p := range s.members() {
		if s.uninformed(p) {
			s.ask(p)
		}
	}
	if !s.isMember() {
		s.stop(nil)
	}
}

func (s *spreader) tick(ran time.Duration) {
	if !s.active {
		return
	}
	s.age += ran
	if s.repeats.due(s.node) {
		s.tellUninformed()
	}
}

func (s *spreader) sendDecision(to uint64, d *pb.Decision) {
	if d == s.latest() && s.justAdmitted(to) {
		d = s.whole // It has no view from which to expand the decision.
	}
	s.send(to, &pb.Control{Body: &pb.Control_Decision{Decision: d}})
}

func (s *spreader) sendPosition(to uint64) {
	s.send(to, &pb.Control{Body: &pb.Control_Position{Position: &pb.Position{}}})
}

// inStep reports whether a message is of this worker's epoch. If not, it helps
// whichever of the two is behind to catch up.
func (s *spreader) inStep(msg *pb.Control) bool {
	from := s.byID[msg.GetFrom()]
	switch {
	case msg.GetEpoch() == s.epoch():
		return s.view != nil
	case msg.GetEpoch() < s.epoch():
		s.tell(msg.GetFrom(), msg.GetEpoch())
	case s.view != nil && (from == nil || !from.member || !s.isMember()):
	case msg.GetEvicted() != nil:
		if s.view != nil {
			s.stop(evictedError(s.Timeout))
		}
	default:
		if len(s.early) < earlyPerWorker*max(len(s.peers), smallView) {
			s.early = append(s.early, msg)
		}
		s.sendPosition(msg.GetFrom())
	}
	return false
}

// takeEarly hands over the messages that came before their epoch was installed.
func (s *spreader) takeEarly() []*pb.Control {
	early := s.early
	s.early = nil
	return early
}

// tell gives a worker that is in the given epoch its next decision.
func (s *spreader) tell(to, epoch uint64) {
	member := s.byID[to] != nil && s.byID[to].member
	if member && s.large() && epoch+1 == s.epoch() && !s.joinsOrLeaves(to) && (s.active || !s.uninformed(s.byID[to])) {
		return // It has the decision, or that is on its way. Half of all answers to a proposal come so late.
	}
	i := slices.IndexFunc(s.history, func(d *pb.Decision) bool {
		if epoch == 0 {
			// It has never reported, so it is in no view after the one that took it in.
			return d == s.latest() && member
		}
		return d.GetView().GetEpoch() == epoch+1
	})
	switch {
	case i < 0:
		if epoch > 0 && !member {
			s.send(to, &pb.Control{Body: &pb.Control_Evicted{Evicted: &pb.Evicted{}}})
		}
	case i < len(s.history)-1 || !s.joinsOrLeaves(to) || s.settled():
		s.sendDecision(to, s.history[i])
	default:
		// It must wait. So that the wait ends, those who hold it up are told, and in
		// the end suspected. The leader is at that already, and among many workers it
		// gets its time first, or else each of them would tell every other.
		s.send(to, &pb.Control{Body: &pb.Control_Pending{Pending: &pb.Pending{}}})
		if !s.active && (!s.manyPeers() || s.now-s.recorded >= s.Timeout) {
			s.begin()
		}
	}
}

func evictedError(timeout time.Duration) error {
	return fmt.Errorf("%w: the others had no answer from this worker for %v, or were refused at its address, "+
		"and went on without it; it can join again as a new worker", ErrEvicted, timeout)
}
