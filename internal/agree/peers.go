package agree

import (
	"math"
	"slices"
	"time"

	pb "github.com/rondo-go/rondo/messages"
)

// In a view of up to smallView workers each pings all the others. In a larger
// one it pings the next few, and any that it is told are missing.
const (
	smallView  = 8
	neighbours = 2
)

// never is a time long before any other.
const never = time.Duration(math.MinInt64 / 2)

// peer is what this worker knows of one worker. Durations count only time
// during which this worker ran.
type peer struct {
	id     uint64
	index  int // its place in the view
	member bool
	dead   bool   // proven so, by this worker or another
	epoch  uint64 // the latest that it was seen in

	refusedAt time.Duration // when its port last refused this worker; never if it has answered since

	asked     bool          // a ping waits for its answer
	unreached time.Duration // for how long
	pinged    time.Duration // when the last ping of this epoch was sent
	quiet     time.Duration // the part of unreached that lies in this epoch
	answered  time.Duration // when the last ping that it answered was sent
	vouched   time.Duration // when a third worker last said that it is reachable
	cutOff    time.Duration // for how long only others have reached it
	brokeAt   time.Duration // when chunks for it were last lost
	failing   time.Duration // for how long they have been, with no call completed

	confirmed time.Duration // when the last ping that it confirmed in this epoch was sent
	denounced bool          // a promise of this epoch called it silent
}

func (p *peer) heard() {
	p.asked, p.unreached, p.quiet, p.cutOff = false, 0, 0, 0
}

func (m *Machine) silent(p *peer) bool  { return p.quiet >= m.Timeout }
func (m *Machine) missing(p *peer) bool { return !p.dead && p.unreached >= m.overdue() }

// reached reports whether a worker is thought to answer.
func (m *Machine) reached(p *peer) bool { return !p.dead && !m.missing(p) }

func (m *Machine) isNeighbour(p *peer) bool {
	n := len(m.members())
	return (p.index-m.byID[m.id].index+n)%n <= neighbours
}

// watchingAll reports whether this worker pings every other. In a large view
// few may do so at a time: on a busy host the connections that this opens make
// answers late, which would set off more of it. So one missing worker is made
// known by its neighbours, a bad link is looked into by its ends, and a slow view
// change by its leader.
func (m *Machine) watchingAll() bool {
	c := &m.change
	return len(m.members()) <= smallView ||
		m.anyMember(func(p *peer) bool { return m.missing(p) && m.isNeighbour(p) || m.badLink(p, m.overdue()+m.Timeout/4) }) ||
		c.age >= m.overdue() && c.ballot != nil || c.age >= m.Timeout*3/2 ||
		!m.majority(m.reached)
}

func (m *Machine) tickPeers(ran time.Duration, beat bool) {
	m.countCalls()
	wasWatching := m.watchingAll()
	for _, p := range m.members() {
		if p.asked && !p.dead {
			p.unreached += ran
			p.quiet += ran
			m.checkLink(p, ran)
		}
	}
	if beat || m.watchingAll() != wasWatching {
		m.pingRound()
	}
}

func (m *Machine) pingRound() {
	all, missing, leader := m.watchingAll(), m.which(m.missing), m.leader()
	for _, p := range m.members() {
		leads := m.change.age > 0 && p.id == leader
		underWay := m.now-p.pinged < min(m.lag(), m.Timeout/4) && p.asked
		if p.id != m.id && !p.dead && !underWay && (all || p.asked || leads || m.isNeighbour(p)) {
			m.ping(p, missing)
		}
	}
}

func (m *Machine) ping(p *peer, missing []uint64) {
	p.asked, p.pinged = true, m.now
	m.send(p.id, &pb.Control{Body: &pb.Control_Ping{Ping: &pb.Ping{Sent: int64(m.now), Missing: missing}}})
}

// ask pings a member, and goes on doing so until it answers.
func (m *Machine) ask(p *peer) {
	if !p.asked && p.member && m.isMember() {
		m.ping(p, nil)
	}
}

func (m *Machine) onPing(from *peer, ping *pb.Ping) {
	pong := &pb.Pong{Sent: ping.GetSent(), Confirms: m.confirms(from)}
	for _, id := range ping.GetMissing() {
		p := m.byID[id]
		if p == nil || p.dead || id == m.id {
			continue
		}
		if m.fresh(p.answered) {
			pong.Reachable = append(pong.Reachable, id)
		}
		if m.now-p.answered >= max(m.Timeout/10, m.lag()) {
			m.ask(p)
		}
	}
	m.send(from.id, &pb.Control{Body: &pb.Control_Pong{Pong: pong}})
}

func (m *Machine) onPong(from *peer, pong *pb.Pong) {
	// An answer that was long on its way says nothing of the present.
	sent := min(time.Duration(pong.GetSent()), m.now)
	if from.asked {
		m.noteDelay(m.now - max(sent, 0))
	}
	from.heard()
	from.answered = max(from.answered, sent)
	if sent >= from.refusedAt {
		from.refusedAt = never
	} else {
		// In a large view no other ping may follow, and a refusal that stood for ever
		// would keep every later inquest from ending.
		m.ask(from)
	}
	if pong.GetConfirms() {
		from.confirmed = max(from.confirmed, sent)
	}
	for _, id := range pong.GetReachable() {
		if p := m.byID[id]; p != nil {
			p.vouched = m.now
		}
	}
}

// adoptPeers lays out the peers of a new view, keeping what outlives an epoch.
func (m *Machine) adoptPeers(d *pb.Decision) {
	old := m.byID
	if old == nil && len(d.GetView().GetMembers()) > smallView {
		m.delay = m.Timeout / 5 // Start-up is a busy time.
	}
	m.peers, m.byID = nil, map[uint64]*peer{}
	add := func(id uint64, member bool) {
		p := old[id]
		if p == nil {
			p = &peer{id: id, answered: never, vouched: never, brokeAt: never, refusedAt: never}
		}
		p.index, p.member = len(m.peers), member
		p.quiet, p.pinged, p.confirmed, p.denounced = 0, never, never, false
		m.peers, m.byID[id] = append(m.peers, p), p
	}
	for _, member := range d.GetView().GetMembers() {
		m.fx.Learn(member.GetWorker())
		add(member.GetWorker().GetId(), true)
	}
	for _, id := range d.GetDeparted() {
		add(id, false)
	}
	m.dropJoiners(func(j joiner) bool { return slices.Contains(d.GetAdmitted(), j.worker.GetId()) })
}
