package agree

import (
	"maps"
	"slices"
	"time"

	pb "github.com/rondo-go/rondo/messages"
)

// A firewall that rejects new connections refuses just as a dead worker's host
// does, but only a death also closes every connection that is open. So a worker
// that is refused tells the first member that it can, which asks all the others.
// The refusal becomes proof once none of them has a connection with the suspect.
// Until then it counts as silence, and has no lasting effect.

// inquest is this worker's part in turning refusals into proof, in one epoch.
type inquest struct {
	told     uint64               // the worker that has been told of all its refusals
	suspects map[uint64]*evidence // in the inquest that it holds itself
	asked    bool                 // it has asked the others about all of those
}

// evidence is what is known against one suspect.
type evidence struct {
	refused      time.Duration            // when a member last said that it was refused
	disconnected map[uint64]time.Duration // when each last said that it has no connection
}

func isRefusing(p *peer) bool { return !p.dead && p.refusedAt != never }

// Refused reports that a worker's port refuses connections, or has another owner,
// and that this worker has no connection with it.
func (m *Machine) Refused(now time.Duration, worker uint64) {
	m.input(now, func() {
		m.start.forget(worker)
		m.dropJoiners(func(j joiner) bool { return j.worker.GetId() == worker })
		if p := m.byID[worker]; p != nil && !p.dead && p.id != m.id {
			if !isRefusing(p) {
				m.inquest.told = 0
			}
			p.refusedAt = now
			m.ask(p)
		}
	})
}

func (m *Machine) advanceInquest() {
	for _, p := range m.peers {
		// A worker that has left has no vote and leads no ballot, so its own view of
		// a death, or another's view of its death, cannot split the job.
		if isRefusing(p) && (!p.member || !m.isMember()) {
			m.bury(p.id)
		}
	}
	if !m.isMember() {
		return
	}
	if m.anyMember(isRefusing) {
		holder := m.which(func(p *peer) bool { return m.trusts(p) && !isRefusing(p) })[0]
		if m.inquest.told != holder {
			m.inquest.told = holder
			m.testify(holder, nil)
			if holder != m.id {
				m.ask(m.byID[holder]) // If it does not answer, another must hold the inquest.
			}
		}
	}
	m.holdInquest()
}

// testify tells a worker of this one's refusals, and of the suspects it asked about.
func (m *Machine) testify(to uint64, suspects []uint64) {
	testimony := &pb.Testimony{Refused: m.which(isRefusing)}
	for _, id := range m.which(func(p *peer) bool { return p.id != m.id && (isRefusing(p) || slices.Contains(suspects, p.id)) }) {
		if m.fx.Connected(id) {
			m.fx.Probe(id) // If the connection is about to close, the refusal that follows is passed on.
		} else {
			testimony.Disconnected = append(testimony.Disconnected, id)
		}
	}
	m.send(to, &pb.Control{Body: &pb.Control_Testimony{Testimony: testimony}})
}

func (m *Machine) onTestimony(from *peer, testimony *pb.Testimony) {
	q := &m.inquest
	for _, id := range testimony.GetRefused() {
		if p := m.byID[id]; p != nil && p.member && !p.dead && id != m.id {
			q.open(id).refused = m.now
		}
	}
	for _, id := range testimony.GetDisconnected() {
		if c := q.suspects[id]; c != nil {
			c.disconnected[from.id] = m.now
		}
	}
}

func (q *inquest) open(suspect uint64) *evidence {
	if q.suspects == nil {
		q.suspects = map[uint64]*evidence{}
	}
	if q.suspects[suspect] == nil {
		q.suspects[suspect] = &evidence{disconnected: map[uint64]time.Duration{}}
		q.asked = false
	}
	return q.suspects[suspect]
}

// holdInquest buries all the suspects or none: one that lives has a say on the rest.
func (m *Machine) holdInquest() {
	q := &m.inquest
	if len(q.suspects) == 0 {
		return
	}
	names := m.which(func(p *peer) bool { return !p.dead && q.suspects[p.id] != nil })
	testified := func(witness *peer) bool {
		return !slices.ContainsFunc(names, func(id uint64) bool {
			at, said := q.suspects[id].disconnected[witness.id]
			return !said || !m.fresh(at)
		})
	}
	awaited := func(p *peer) bool { return m.isWitness(p) && !testified(p) }
	// † One open connection anywhere shows that a suspect lives. A majority need not
	// wait for the silent, since it may evict them.
	if !m.anyMember(func(p *peer) bool { return awaited(p) && (!m.silent(p) || !m.majority(testified)) }) {
		m.bury(names...)
		q.suspects = nil
		return
	}
	if !q.asked {
		q.asked = true
		for _, id := range m.which(awaited) {
			m.send(id, &pb.Control{Body: &pb.Control_Inquest{Inquest: &pb.Inquest{Workers: names}}})
		}
	}
}

// isWitness reports whether the inquest needs to hear from a member. A joiner may
// be told nothing until the dead are known, so it cannot be waited for.
func (m *Machine) isWitness(p *peer) bool {
	untoldJoiner := m.uninformed(p) && m.epoch() > 1 && crosses(m.latest(), p.id)
	return !p.dead && m.inquest.suspects[p.id] == nil && !untoldJoiner
}

// tickInquest makes good lost messages, and drops the suspects that refuse nobody any more.
func (m *Machine) tickInquest() {
	q := &m.inquest
	q.told = 0
	q.asked = false
	maps.DeleteFunc(q.suspects, func(_ uint64, c *evidence) bool { return !m.fresh(c.refused) })
}
