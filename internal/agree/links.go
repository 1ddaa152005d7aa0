package agree

import (
	"fmt"
	"time"
)

// A bad link between two workers that the rest reach is a standoff: no quorum
// would evict either, and no call can end. So one of the two stops.

// badLink reports whether others reach a worker that this one has not for so long.
func (m *Machine) badLink(p *peer, long time.Duration) bool {
	return !p.dead && p.unreached >= long && m.fresh(p.vouched)
}

// checkLink gives way to a worker that only others can reach.
func (m *Machine) checkLink(p *peer, ran time.Duration) {
	if !m.badLink(p, m.Timeout) {
		p.cutOff = 0
		return
	}
	p.cutOff += ran
	several := !m.majority(func(q *peer) bool { return !q.dead && q.unreached < m.Timeout/2 })
	// Only time up to the latest word counts: p may have died since.
	if p.cutOff-(m.now-p.vouched) >= m.patience(p, several) {
		m.giveWay("this worker cannot reach %s, which others can", p)
	}
}

// Broken reports that chunks sent to a worker may have been lost. It does what
// [Machine.Suspected] does, and gives way if that link fails at every redo
// although its other end answers.
func (m *Machine) Broken(now time.Duration, worker uint64) {
	m.Suspected(now, worker)
	m.input(now, func() {
		p := m.byID[worker]
		if p == nil || !p.member || p.dead || p.id == m.id || m.missing(p) {
			return
		}
		m.countCalls()
		if m.breaking(p) {
			// Only the redo counts, not the time until the next call.
			p.failing += min(now-p.brokeAt, m.Timeout/5)
		} else {
			p.failing = 0
		}
		p.brokeAt = now
		several := m.anyMember(func(q *peer) bool { return q != p && m.breaking(q) && q.failing >= m.Timeout/2 })
		if p.failing >= m.Timeout+m.patience(p, several) {
			m.giveWay("the link from this worker to %s fails again and again", p)
		}
	})
}

func (m *Machine) breaking(p *peer) bool { return !p.dead && m.now-p.brokeAt < 2*m.Timeout }

// patience staggers the two ends of a link. A worker with several bad links goes
// first, lest it drive out all the others; then the later of the two in the
// view; the earlier only if that did not help.
func (m *Machine) patience(p *peer, several bool) time.Duration {
	switch {
	case several:
		return m.Timeout / 4
	case m.byID[m.id].index > p.index:
		return m.Timeout / 2
	}
	return m.Timeout * 3 / 2
}

func (m *Machine) giveWay(why string, p *peer) {
	address := m.view.GetMembers()[p.index].GetWorker().GetAddress()
	m.stop(fmt.Errorf("%w: %s; mend that link and join again", ErrEvicted, fmt.Sprintf(why, address)))
}
