package agree

import (
	"fmt"
	"slices"
	"time"
)

// lease is this worker's knowledge that it has not been evicted.
//
// Evicting it takes a majority that has not heard from it for the whole
// timeout. So for half a timeout after a quorum confirmed it, it is still a
// member, and may take proof that the others are dead as leave to go on alone.
type lease struct {
	since   time.Duration // when a quorum last confirmed this worker
	ticked  time.Duration // since, at the last tick
	starved time.Duration // for how long it has asked for that in vain

	completed uint64        // Effects.Completed, when last read
	markCount uint64        // an earlier reading
	markTime  time.Duration // and when that was taken
}

// majority reports whether pick holds for more than half of the view's
// workers, or for half of them with the first among those.
func (m *Machine) majority(pick func(*peer) bool) bool {
	count := 0
	for _, p := range m.members() {
		if pick(p) {
			count += 2
		}
	}
	n := len(m.members())
	return count > n || count == n && pick(m.members()[0])
}

// quorum reports whether pick holds for a majority, or for all who may be alive.
func (m *Machine) quorum(pick func(*peer) bool) bool {
	return m.majority(pick) || !m.RequireMajority && !m.anyMember(func(p *peer) bool { return !p.dead && !pick(p) })
}

func (m *Machine) leased() bool { return m.now-m.lease.since < m.Timeout/2 }

// confirms reports whether this worker can vouch that it will not help to
// evict p within half a timeout, and knows of no view after this one.
func (m *Machine) confirms(p *peer) bool {
	return m.change.accepted == nil && !p.denounced && p.quiet < m.Timeout/3
}

// renew moves the lease up to the latest time that a quorum has confirmed.
func (m *Machine) renew() {
	if self := m.byID[m.id]; m.confirms(self) {
		self.confirmed = m.now
	}
	times := make([]time.Duration, 0, len(m.members()))
	living := m.now
	for _, p := range m.members() {
		if p.confirmed > m.lease.since {
			times = append(times, p.confirmed)
		}
		if !p.dead {
			living = min(living, p.confirmed)
		}
	}
	slices.Sort(times)
	for _, t := range slices.Backward(times[:max(0, len(times)-(len(m.members())-1)/2)]) {
		if m.majority(func(p *peer) bool { return p.confirmed >= t }) {
			m.lease.since = t
			break
		}
	}
	if m.leased() && !m.RequireMajority {
		m.lease.since = max(m.lease.since, living)
	}
}

// countCalls takes completed calls as answers, which is all that a large view
// has. Once a replica has completed two windows of calls since the mark, every
// member has returned a call that this worker began after the mark; so none
// was paused then, and each has counted that call as an answer from this one.
func (m *Machine) countCalls() {
	l := &m.lease
	completed := m.fx.Completed()
	if completed != l.completed {
		l.completed = completed
		for _, p := range m.members() {
			p.quiet = 0
			p.brokeAt = never
		}
	}
	enough := completed-l.markCount > 2*Window*uint64(m.Self.GetReplicas())
	if enough {
		l.since = max(l.since, l.markTime)
	}
	if enough || m.now-l.markTime >= m.Timeout/2 {
		l.markCount, l.markTime = completed, m.now
	}
}

// tickLease stops a worker that has long had no quorum. It waits first, so
// that a job which was suspended whole resumes.
func (m *Machine) tickLease(ran time.Duration) {
	m.renew()
	// On a starved host every confirmation may come too late to give a lease.
	// It still shows that a majority counts this worker in.
	confirmed := m.lease.since > m.lease.ticked
	m.lease.ticked = m.lease.since
	if confirmed || m.leased() || !m.watchingAll() {
		m.lease.starved = 0
		return
	}
	m.lease.starved += ran
	if m.lease.starved < m.Timeout*3/2+2*m.slack() {
		return
	}
	departed := m.change.accepted.GetDecision().GetDeparted()
	if !m.anyMember(func(p *peer) bool { return !p.dead && !slices.Contains(departed, p.id) }) {
		m.stop(nil) // Everybody was leaving, so nobody needs anything of this worker.
		return
	}
	reached := len(m.which(m.reached))
	m.stop(fmt.Errorf("%w: this worker reaches %d of the job's %d workers, and the others may have gone on without it; "+
		"check the network, or raise RONDO_FAILURE_TIMEOUT if the hosts are overloaded, then join again or restart the job",
		ErrNoQuorum, reached, len(m.members())))
}
