package agree

import (
	"slices"
	"time"

	pb "github.com/rondo-go/rondo/messages"
)

// Receive handles a message from another worker.
func (m *Machine) Receive(now time.Duration, msg *pb.Control) {
	m.input(now, func() {
		if msg.GetFrom() != m.node.id {
			m.dispatch(msg)
		}
	})
}

// Found reports a worker that gossip has discovered.
func (m *Machine) Found(now time.Duration, w *pb.Worker) {
	m.input(now, func() { m.startup.discovered(w) })
}

// Ready reports that all the replicas of a joiner wait to be admitted.
func (m *Machine) Ready(now time.Duration) { m.input(now, m.startup.becomeReady) }

// Suspected reports a doubt about a worker, from gossip or a broken link.
func (m *Machine) Suspected(now time.Duration, worker uint64) {
	m.input(now, func() {
		if p := m.node.livingOther(worker); p != nil {
			m.doubt(p)
		} else if m.node.view == nil && m.startup.knows(worker) {
			m.node.fx.Probe(worker)
		}
	})
}

// doubt looks into a worker, now or once this one no longer expects to part from it.
func (m *Machine) doubt(p *peer) {
	if !m.change.partsFrom(p) {
		m.node.fx.Probe(p.id)
		m.detector.ask(p)
	} else if !slices.Contains(m.doubts, p.id) {
		m.doubts = append(m.doubts, p.id)
	}
}

// reviewDoubts takes up those that were put off.
func (m *Machine) reviewDoubts() {
	doubts := m.doubts
	m.doubts = nil
	for _, id := range doubts {
		if p := m.node.livingOther(id); p != nil {
			m.doubt(p)
		}
	}
}

// Refused reports that a worker's port refuses connections, or has another owner,
// and that this worker has no connection with it.
func (m *Machine) Refused(now time.Duration, worker uint64) {
	m.input(now, func() {
		m.startup.forget(worker)
		m.joiners.forget(worker)
		if p := m.node.livingOther(worker); p != nil {
			m.inquest.onRefusal(p)
			m.detector.onRefusal(p)
		}
	})
}

// Broken reports that chunks sent to a worker may have been lost. It does what
// [Machine.Suspected] does, and gives way if that link fails at every redo
// although its other end answers.
func (m *Machine) Broken(now time.Duration, worker uint64) {
	m.Suspected(now, worker)
	m.input(now, func() {
		if p := m.node.livingOther(worker); p != nil && p.member && m.detector.reached(p) {
			m.countCalls()
			m.detector.onBrokenLink(p)
		}
	})
}

// Upset asks for a view change on behalf of a ledger that has installed the
// given epoch. A ledger that is behind will ask again if it still needs one.
func (m *Machine) Upset(now time.Duration, epoch uint64) {
	m.input(now, func() {
		if epoch == m.node.epoch() {
			m.change.request()
		}
	})
}

// Reported gives the answer to Effects.Pause: one report for each living replica.
func (m *Machine) Reported(now time.Duration, replicas []*pb.ReplicaReport) {
	m.input(now, func() {
		if m.change.acceptor.awaitsReport() {
			m.countCalls()
			m.change.acceptor.onReport(&pb.Report{Replicas: replicas, Joiners: m.joiners.workers()})
		}
	})
}

// countCalls passes on the number of completed calls, which are signs of life
// from every member.
func (m *Machine) countCalls() {
	completed := m.node.fx.Completed()
	m.detector.countCalls(completed)
	m.lease.countCalls(completed)
}
