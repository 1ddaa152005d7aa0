package agree

import (
	"time"

	pb "github.com/rondo-go/rondo/messages"
)

// Machine is one worker's side of the membership protocol. Every input carries
// the time on a monotonic clock that starts at 0 and runs through pauses.
//
// The Machine itself only routes inputs to its parts. Each part owns its state,
// and names what it needs of the others in an interface beside its type.
type Machine struct {
	Config
	node   *node
	ticker ticker
	buried []uint64 // for Buried
	doubts []uint64 // the workers whose closed connections it has put off looking into

	startup  *startup  // finds the job, or founds it
	detector *detector // pings the others, and says who is silent
	inquest  *inquest  // turns refused connections into proof of death
	lease    *lease    // knows whether this worker can have been evicted
	change   *change   // agrees on the next view
	spreader *spreader // brings each decision to every worker
	joiners  *joiners  // remembers who waits to be admitted
}

// NewMachine returns the machine of a worker that has no view yet. Its first
// input should be a tick.
func NewMachine(cfg Config, fx Effects) *Machine {
	n := &node{Config: cfg, fx: fx, roster: roster{id: cfg.Self.GetId(), byID: map[uint64]*peer{}}}
	m := &Machine{Config: cfg, node: n}
	m.change = &change{node: n}
	m.detector = &detector{node: n, change: m.change}
	m.lease = &lease{node: n, detector: m.detector, change: m.change, since: never}
	m.change.detector = m.detector
	m.change.lease = m.lease
	m.change.reset()
	m.spreader = &spreader{node: n, ask: m.detector.ask}
	m.inquest = &inquest{node: n, detector: m.detector, untold: m.spreader.isUntoldJoiner}
	m.startup = &startup{node: n, extendLease: m.lease.extend, offered: never}
	m.joiners = &joiners{node: n}
	return m
}

// View returns the installed view, or nil.
func (m *Machine) View() *pb.View { return m.node.view }

// Decision returns the decision that made that view, or nil.
func (m *Machine) Decision() *pb.Decision { return m.spreader.whole }

// input runs one input and everything that follows from it.
func (m *Machine) input(now time.Duration, handle func()) {
	n := m.node
	if n.stopped {
		return
	}
	n.now = now
	if m.idle() {
		m.ticker.counted = now
	}
	handle()
	for !n.stopped {
		m.advance()
		if len(n.loopback) == 0 || n.stopped {
			return
		}
		msg := n.loopback[0]
		n.loopback = n.loopback[1:]
		m.dispatch(msg)
	}
}

// advance takes whatever steps the present state allows.
func (m *Machine) advance() {
	if m.node.view == nil {
		first := m.startup.firstDecision()
		if first == nil {
			return
		}
		m.announce(first)
	}
	m.reviewDoubts()
	m.inquest.advance()
	m.startup.checkStarted(m.spreader.settled)
	m.spreader.advance()
	if m.node.isMember() && !m.node.stopped {
		if chosen := m.change.advance(); chosen != nil {
			m.announce(chosen)
		}
	}
}

// announce installs a decision that this worker saw chosen, and tells the others.
func (m *Machine) announce(d *pb.Decision) {
	m.install(d)
	m.spreader.begin()
	m.resume()
}

// install moves every part to the view of a decision.
func (m *Machine) install(d *pb.Decision) {
	n := m.node
	whole := d
	if n.view != nil {
		whole = expand(n.view, d, m.change.acceptor.own)
	}
	m.spreader.tellDepartedOnceMore()
	m.buried = n.dead
	for _, w := range n.adopt(whole) {
		n.fx.Learn(w)
	}
	m.joiners.forget(d.GetAdmitted()...)
	m.spreader.record(d, whole)
	m.detector.reset()
	m.inquest.reset()
	m.lease.reset()
	m.change.reset()
	if n.isMember() {
		n.fx.Install(whole)
	}
}

// resume takes up work in a view just installed.
func (m *Machine) resume() {
	n := m.node
	early := m.spreader.takeEarly()
	switch {
	case n.isMember():
		n.loopback = append(n.loopback, early...)
		m.detector.pingRound()
	case !n.hasDeparted():
		n.stop(evictedError(n.Timeout))
	}
}
