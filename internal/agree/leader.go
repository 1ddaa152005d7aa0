package agree

import (
	"slices"

	pb "github.com/rondo-go/rondo/messages"
)

// ballot is the state of a ballot that this worker leads.
type ballot struct {
	*pb.Ballot
	promises map[uint64]*pb.Promise
	proposal *pb.Accept
	accepted map[uint64]bool
}

func (b *ballot) promisedBy(p *peer) bool { return b.promises[p.id] != nil }

// lead drives the view change as far as the answers so far allow.
func (m *Machine) lead(dead []uint64) {
	c := &m.change
	// † A ballot's quorum may rest on its dead, whom its promises fence off.
	// New proof therefore needs new promises.
	if c.ballot == nil || len(dead) != len(c.ballot.GetDead()) {
		m.openBallot(dead)
		return
	}
	b := c.ballot
	if b.proposal == nil {
		if d := m.proposal(); d != nil {
			b.proposal = &pb.Accept{Ballot: b.Ballot, Decision: d}
			m.canvass()
		}
		return
	}
	if m.quorum(func(p *peer) bool { return b.accepted[p.id] }) {
		m.announce(b.proposal.GetDecision())
	}
}

func (m *Machine) openBallot(dead []uint64) {
	c := &m.change
	c.ballot = nil
	if c.outbid {
		return
	}
	c.highest++
	c.ballot = &ballot{
		Ballot:   &pb.Ballot{Round: c.highest, Leader: m.id, Dead: dead},
		promises: map[uint64]*pb.Promise{},
		accepted: map[uint64]bool{},
	}
	m.canvass()
}

// canvass sends the ballot's present question. Prepare goes also to workers
// that have promised, because whom they find silent changes with time.
func (m *Machine) canvass() {
	b := m.change.ballot
	for _, p := range m.members() {
		switch {
		case p.dead || b.accepted[p.id]:
		case b.proposal != nil:
			m.send(p.id, &pb.Control{Body: &pb.Control_Accept{Accept: b.proposal}})
		default:
			m.prepare(p)
		}
	}
}

func (m *Machine) prepare(p *peer) {
	c := &m.change
	prepare := &pb.Prepare{Ballot: c.ballot.Ballot, HasReport: c.reports[p.id] != nil, Wanted: c.owed[p.id]}
	m.send(p.id, &pb.Control{Body: &pb.Control_Prepare{Prepare: prepare}})
}

// proposal returns what the ballot may propose, or nil while it must wait.
func (m *Machine) proposal() *pb.Decision {
	b := m.change.ballot
	if !m.quorum(b.promisedBy) {
		return nil
	}
	// † Without a lease, the dead may have evicted these workers and finished.
	if !m.majority(b.promisedBy) && !m.vouchedFor() {
		return nil
	}
	var latest *pb.Accept
	for _, p := range m.members() {
		if a := b.promises[p.id].GetAccepted(); compareBallots(a.GetBallot(), latest.GetBallot()) > 0 {
			latest = a
		}
	}
	if latest != nil {
		return latest.GetDecision()
	}
	reports := make([]*pb.Report, len(m.members()))
	for i, p := range m.members() {
		if b.promisedBy(p) {
			reports[i] = m.change.reports[p.id]
		} else if !p.dead && !m.foundSilent(p) {
			return nil
		}
	}
	return m.complete(decide(m.view, reports), reports)
}

// complete gives a decision the results that reports withheld, or asks for them
// and returns nil. A worker that is asked counts as not having promised until it
// answers, so the ballot waits for it, or goes on without it, as for any other.
func (m *Machine) complete(d *pb.Decision, reports []*pb.Report) *pb.Decision {
	c := &m.change
	lacking := c.fetched.fill(d)
	for i, p := range m.members() {
		if wanted := lacking.takeFrom(reports[i]); wanted != nil {
			c.owed[p.id] = wanted
			delete(c.ballot.promises, p.id)
			m.prepare(p)
			d = nil
		}
	}
	return d
}

// vouchedFor reports whether the leases of the living show that the dead cannot
// have gone on without them. One lease is enough if its holder stays, for no
// call of the whole job ends without it. † A leaver's is not: the dead may have
// let it go, evicted the rest and finished.
func (m *Machine) vouchedFor() bool {
	leased := func(p *peer) bool { return m.change.ballot.promises[p.id].GetLeased() }
	stays := func(p *peer) bool {
		return slices.ContainsFunc(m.change.reports[p.id].GetReplicas(), func(r *pb.ReplicaReport) bool { return !r.GetLeaving() })
	}
	return m.anyMember(func(p *peer) bool { return leased(p) && stays(p) }) || m.quorum(leased)
}

// foundSilent reports whether a majority has given up on a worker.
func (m *Machine) foundSilent(absent *peer) bool {
	return m.majority(func(p *peer) bool {
		return slices.Contains(m.change.ballot.promises[p.id].GetSilent(), absent.id)
	})
}

// leads reports whether b is the ballot that this worker leads.
func (m *Machine) leads(b *pb.Ballot) bool {
	return m.change.ballot != nil && compareBallots(b, m.change.ballot.Ballot) == 0
}

func (m *Machine) onPromise(from *peer, promise *pb.Promise) {
	c := &m.change
	if promise.GetReport() != nil {
		c.reports[from.id] = promise.GetReport()
	}
	c.fetched.add(promise.GetResults())
	if c.fetched.has(c.owed[from.id]) {
		delete(c.owed, from.id)
	}
	if m.leads(promise.GetBallot()) && c.reports[from.id] != nil && c.owed[from.id] == nil {
		c.ballot.promises[from.id] = promise
	}
}

func (m *Machine) onAccepted(from *peer, accepted *pb.Accepted) {
	if m.leads(accepted.GetBallot()) {
		m.change.ballot.accepted[from.id] = true
	}
}

// onOutbid drops a ballot that has lost. Only a living rival is worth a pause.
func (m *Machine) onOutbid(outbid *pb.Outbid) {
	c, winner := &m.change, outbid.GetBallot()
	c.highest = max(c.highest, winner.GetRound())
	if c.ballot != nil && compareBallots(winner, c.ballot.Ballot) > 0 {
		rival := m.byID[winner.GetLeader()]
		c.ballot, c.outbid = nil, rival != nil && !rival.dead
	}
}
