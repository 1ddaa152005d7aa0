package agree

import (
	"slices"
	"time"

	pb "github.com/rondo-go/rondo/messages"
)

// Config sets up a Machine.
type Config struct {
	Self *pb.Worker
	// Timeout is the silence after which a worker may be left out.
	Timeout time.Duration
	// StartTimeout bounds the wait for the founders, or for a job to join.
	StartTimeout time.Duration
	// RequireMajority keeps proof of death from standing in for a majority.
	RequireMajority bool
}

// Effects is what a Machine asks of the worker around it.
type Effects interface {
	// Send sends a message, which may be lost.
	Send(to uint64, msg *pb.Control)
	// Learn gives the address of a worker before anything is sent to it.
	Learn(*pb.Worker)
	// Probe dials a worker, and tells [Machine.Refused] if its port refuses.
	Probe(worker uint64)
	// Connected reports whether any connection with a worker is open.
	Connected(worker uint64) bool
	// Completed sums [Ledger.Completed] over the replicas this worker ever had.
	Completed() uint64
	// Pause pauses every ledger and gives their reports to [Machine.Reported].
	Pause()
	// Install hands the next decision to every ledger.
	Install(*pb.Decision)
	// Started says that the program may run, as a founder or as a joiner that
	// waits to be admitted. It comes once.
	Started(joiner bool)
	// Missing names the founders that start-up still waits for.
	Missing(founders []int)
	// Joiners says whether any worker waits to be admitted.
	Joiners(waiting bool)
	// Stop ends the worker: with nil once it has left cleanly. The worker must
	// then close its port, and the Machine ignores all further input.
	Stop(error)
}

// Machine is one worker's side of the membership protocol. Every input carries
// the time on a monotonic clock that starts at 0 and runs through pauses.
type Machine struct {
	Config
	fx      Effects
	id      uint64
	stopped bool

	now      time.Duration
	lastTick time.Duration
	counted  time.Duration // up to when time has been added to the waits under way
	nextPing time.Duration
	delay    time.Duration // how long pings have lately waited for their answers

	view    *pb.View
	peers   []*peer // the view's workers, this one included, then those that departed with it
	byID    map[uint64]*peer
	history []*pb.Decision // the latest decisions, oldest first
	buried  []uint64       // for Buried
	early   []*pb.Control  // messages of the next epoch
	ownMail []*pb.Control  // messages to this worker itself

	start   start
	lease   lease
	inquest inquest
	change  change
	spread  spread
	joiners []joiner
}

// NewMachine returns the machine of a worker that has no view yet. Its first
// input should be a tick.
func NewMachine(cfg Config, fx Effects) *Machine {
	return &Machine{
		Config: cfg, fx: fx, id: cfg.Self.GetId(),
		start: start{offered: never}, lease: lease{since: never},
	}
}

// View returns the installed view, or nil.
func (m *Machine) View() *pb.View { return m.view }

func (m *Machine) epoch() uint64 { return m.view.GetEpoch() }

// input runs one input and everything that follows from it.
func (m *Machine) input(now time.Duration, handle func()) {
	if m.stopped {
		return
	}
	if m.now = now; m.calm() {
		m.counted = now
	}
	handle()
	for !m.stopped {
		m.advance()
		if len(m.ownMail) == 0 || m.stopped {
			return
		}
		msg := m.ownMail[0]
		m.ownMail = m.ownMail[1:]
		m.dispatch(msg)
	}
}

// advance takes whatever steps the present state allows.
func (m *Machine) advance() {
	if m.view == nil {
		m.tryFound()
		return
	}
	m.advanceInquest()
	m.advanceSpread()
	if m.isMember() && !m.stopped {
		m.advanceChange()
	}
}

// Receive handles a message from another worker.
func (m *Machine) Receive(now time.Duration, msg *pb.Control) {
	m.input(now, func() {
		if msg.GetFrom() != m.id {
			m.dispatch(msg)
		}
	})
}

func (m *Machine) dispatch(msg *pb.Control) {
	from := m.byID[msg.GetFrom()]
	if from != nil && from.dead {
		return // † What a dead worker sent before it died may undo a ballot that counted it out.
	}
	if from != nil {
		from.epoch = max(from.epoch, msg.GetEpoch())
	}
	switch body := msg.GetBody().(type) {
	case *pb.Control_Knock:
		m.onKnock(msg.GetFrom(), body.Knock)
	case *pb.Control_Running:
		m.onRunning(msg.GetFrom(), body.Running)
	case *pb.Control_Found:
		m.onFound(msg.GetFrom(), body.Found)
	case *pb.Control_Founded:
		m.onFounded(msg.GetFrom())
	case *pb.Control_Decision:
		m.onDecision(msg.GetFrom(), body.Decision)
	case *pb.Control_Pending:
		m.onPending(from, msg.GetEpoch())
	default:
		if m.inStep(msg) && from != nil && from.member && m.isMember() {
			m.dispatchInView(from, msg)
		}
	}
}

// dispatchInView handles a message between two members of the same view.
func (m *Machine) dispatchInView(from *peer, msg *pb.Control) {
	switch body := msg.GetBody().(type) {
	case *pb.Control_Ping:
		m.onPing(from, body.Ping)
	case *pb.Control_Pong:
		m.onPong(from, body.Pong)
	case *pb.Control_Inquest:
		m.testify(from.id, body.Inquest.GetWorkers())
	case *pb.Control_Testimony:
		m.onTestimony(from, body.Testimony)
	case *pb.Control_Upset:
		m.onUpset(body.Upset)
	case *pb.Control_Prepare:
		m.onPrepare(from, body.Prepare)
	case *pb.Control_Promise:
		m.onPromise(from, body.Promise)
	case *pb.Control_Accept:
		m.onAccept(from, body.Accept)
	case *pb.Control_Accepted:
		m.onAccepted(from, body.Accepted)
	case *pb.Control_Outbid:
		m.onOutbid(body.Outbid)
	}
}

// Suspected reports a doubt about a worker, from gossip or a broken link.
func (m *Machine) Suspected(now time.Duration, worker uint64) {
	m.input(now, func() {
		if p := m.byID[worker]; p != nil && !p.dead && p.id != m.id {
			m.fx.Probe(worker)
			m.ask(p)
		} else if m.view == nil && m.start.index(worker) >= 0 {
			m.fx.Probe(worker)
		}
	})
}

func (m *Machine) bury(workers ...uint64) {
	for _, id := range workers {
		if p := m.byID[id]; p != nil && id != m.id {
			p.dead = true
		}
	}
}

func (m *Machine) isMember() bool {
	self := m.byID[m.id]
	return self != nil && self.member
}

// members returns the workers of the view, in its order.
func (m *Machine) members() []*peer { return m.peers[:len(m.view.GetMembers())] }

// which lists the members for which pick holds.
func (m *Machine) which(pick func(*peer) bool) []uint64 {
	var ids []uint64
	for _, p := range m.members() {
		if pick(p) {
			ids = append(ids, p.id)
		}
	}
	return ids
}

func (m *Machine) anyMember(pick func(*peer) bool) bool {
	return slices.ContainsFunc(m.members(), pick)
}

func (m *Machine) send(to uint64, msg *pb.Control) {
	msg.From, msg.Epoch = m.id, m.epoch()
	if to == m.id {
		m.ownMail = append(m.ownMail, msg)
	} else if !m.stopped {
		m.fx.Send(to, msg)
	}
}

func (m *Machine) stop(err error) {
	if !m.stopped {
		m.stopped = true
		m.fx.Stop(err)
	}
}
