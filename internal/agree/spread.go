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

// spread tracks the telling of the latest decision. Those who stay hear it
// first; those whom it admits or lets go hear it once the first have it.
type spread struct {
	active   bool // this worker does the telling
	toldRest bool
	age      time.Duration
}

func (m *Machine) latest() *pb.Decision { return m.history[len(m.history)-1] }

// follows reports whether d is the decision that comes after this view.
func (m *Machine) follows(d *pb.Decision) bool { return d.GetView().GetEpoch() == m.epoch()+1 }

func hasWorker(view *pb.View, id uint64) bool {
	return slices.ContainsFunc(view.GetMembers(), func(m *pb.Member) bool { return m.GetWorker().GetId() == id })
}

// crosses reports whether d admits a worker or lets it go.
func crosses(d *pb.Decision, id uint64) bool {
	return slices.Contains(d.GetAdmitted(), id) || slices.Contains(d.GetDeparted(), id)
}

func (m *Machine) sendDecision(to uint64, d *pb.Decision) {
	m.send(to, &pb.Control{Body: &pb.Control_Decision{Decision: d}})
}

func (m *Machine) sendPosition(to uint64) {
	m.send(to, &pb.Control{Body: &pb.Control_Position{Position: &pb.Position{}}})
}

// announce installs a decision that this worker saw chosen, and tells the others.
func (m *Machine) announce(d *pb.Decision) {
	m.install(d)
	m.spread.active = true
	m.tellUninformed()
	m.greet(d)
}

func (m *Machine) onDecision(from uint64, d *pb.Decision) {
	if !m.accepts(from, d) {
		// Asking for a decision that was just refused would never end.
		if m.view != nil && !m.follows(d) {
			m.sendPosition(from)
		}
		return
	}
	m.install(d)
	if p := m.byID[from]; p != nil {
		p.epoch = max(p.epoch, m.epoch())
	}
	m.sendPosition(from)
	if slices.Contains(d.GetDeparted(), m.id) {
		m.stop(nil)
		return
	}
	m.greet(d)
}

// accepts reports whether d is this worker's next decision.
func (m *Machine) accepts(from uint64, d *pb.Decision) bool {
	if m.view == nil {
		return slices.Contains(d.GetAdmitted(), m.id) && hasWorker(d.GetView(), m.id) || m.isFirstView(d)
	}
	p := m.byID[from]
	return p != nil && p.member && m.isMember() && m.follows(d)
}

func (m *Machine) install(d *pb.Decision) {
	// The last word to those who left, before they drop out of the peers.
	for _, p := range m.peers[len(m.view.GetMembers()):] {
		if m.spread.active && m.uninformed(p) {
			m.sendDecision(p.id, m.latest())
		}
	}
	m.view, m.buried = d.GetView(), m.which(isDead)
	m.history = append(m.history[max(0, len(m.history)-historyLength+1):], d)
	m.adoptPeers(d)
	m.change = newChange()
	m.spread = spread{}
	m.inquest = inquest{}
	m.lease.starved = 0
	m.lease.markCount, m.lease.markTime = m.fx.Completed(), m.now
	if m.isMember() {
		m.fx.Install(d)
	}
}

// greet takes up work in a view just installed.
func (m *Machine) greet(d *pb.Decision) {
	early := m.early
	m.early = nil
	switch {
	case m.isMember():
		m.ownMail = append(m.ownMail, early...)
		m.pingRound()
	case !slices.Contains(d.GetDeparted(), m.id):
		m.evicted()
	}
}

func (m *Machine) evicted() {
	m.stop(fmt.Errorf("%w: the others had no answer from this worker for %v, or were refused at its address, "+
		"and went on without it; it can join again as a new worker", ErrEvicted, m.Timeout))
}

// inStep reports whether a message is of this worker's epoch. If not, it helps
// whichever of the two is behind to catch up.
func (m *Machine) inStep(msg *pb.Control) bool {
	from := m.byID[msg.GetFrom()]
	switch {
	case msg.GetEpoch() == m.epoch():
		return m.view != nil
	case msg.GetEpoch() < m.epoch():
		m.tell(msg.GetFrom(), msg.GetEpoch())
	case m.view != nil && (from == nil || !from.member || !m.isMember()):
	case msg.GetEvicted() != nil:
		if m.view != nil {
			m.evicted()
		}
	default:
		if len(m.early) < earlyPerWorker*max(len(m.peers), smallView) {
			m.early = append(m.early, msg)
		}
		m.sendPosition(msg.GetFrom())
	}
	return false
}

// tell gives a worker that is in the given epoch its next decision.
func (m *Machine) tell(to, epoch uint64) {
	i := slices.IndexFunc(m.history, func(d *pb.Decision) bool {
		if epoch == 0 {
			// It has never reported, so it is in no view after the one that took it in.
			return d == m.latest() && hasWorker(m.view, to)
		}
		return d.GetView().GetEpoch() == epoch+1
	})
	switch {
	case i < 0:
		if epoch > 0 && !hasWorker(m.view, to) {
			m.send(to, &pb.Control{Body: &pb.Control_Evicted{Evicted: &pb.Evicted{}}})
		}
	case i < len(m.history)-1 || !crosses(m.latest(), to) || m.settled():
		m.sendDecision(to, m.history[i])
	default:
		m.putOff(to)
	}
}

// putOff has a worker wait for the latest decision, and sees to it that the wait
// ends: those who hold it up are told, and in the end doubted.
func (m *Machine) putOff(to uint64) {
	m.send(to, &pb.Control{Body: &pb.Control_Pending{Pending: &pb.Pending{}}})
	if !m.spread.active {
		m.spread.active = true
		m.tellUninformed()
	}
}

// onPending keeps a leaver waiting for as long as the job that let it go runs,
// which may have to evict several workers before it can say so.
func (m *Machine) onPending(from *peer, epoch uint64) {
	if from != nil && epoch == m.epoch()+1 {
		m.lease.starved = 0
	}
}

func (m *Machine) uninformed(p *peer) bool { return p.id != m.id && !p.dead && p.epoch < m.epoch() }

// settled reports whether every worker that stays has installed the view or is
// dead. † Until then, if those who know the decision die, the rest may decide
// otherwise, and a joiner that was told would make a second job.
func (m *Machine) settled() bool {
	return !m.anyMember(func(p *peer) bool { return m.uninformed(p) && !crosses(m.latest(), p.id) })
}

func (m *Machine) tellUninformed() {
	m.spread.toldRest = m.settled()
	for _, p := range m.peers {
		if m.uninformed(p) && (m.spread.toldRest || !crosses(m.latest(), p.id)) {
			m.sendDecision(p.id, m.latest())
		}
	}
}

func (m *Machine) advanceSpread() {
	m.checkStarted()
	s := &m.spread
	if !s.active {
		return
	}
	if !s.toldRest && m.settled() {
		m.tellUninformed()
	}
	if s.active = slices.ContainsFunc(m.peers, m.uninformed) && s.age < m.Timeout; s.active {
		return
	}
	// Whoever has not answered by the timeout is pinged instead, until it does or
	// one of the two is evicted.
	for _, p := range m.members() {
		if m.uninformed(p) {
			m.ask(p)
		}
	}
	if !m.isMember() {
		m.stop(nil)
	}
}

func (m *Machine) tickSpread(ran time.Duration) {
	if !m.spread.active {
		return
	}
	m.spread.age += ran
	m.tellUninformed()
}
