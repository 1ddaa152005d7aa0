package actors

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/rondo-go/rondo/internal/agree"
	"github.com/rondo-go/rondo/internal/agree/fragment"
	"github.com/rondo-go/rondo/internal/mesh"
	pb "github.com/rondo-go/rondo/messages"
)

// membership is the state of the membership actor: a thin shell that gives an
// agree.Machine its inputs and carries out its effects. A worker that forgot
// its promises would be unsafe, so the state outlives the actor.
type membership struct {
	w       *Worker
	pid     *actor.PID
	machine *agree.Machine
	courier *fragment.Courier
	ticking atomic.Bool // a tick waits among the inputs
	midStep atomic.Bool // a crash now would leave the machine half changed

	// Peers repeat themselves and local callers do not, so their inputs wait
	// here, where they outlive a mailbox.
	mu     sync.Mutex
	inputs []input

	met     bool          // another worker of the job has been found
	refusal error         // from a worker that would not have this one
	refused time.Duration // when the first refusal came

	breakage error // why a link broke, while the machine hears of it
}

// input is something that happened in this worker.
type input func(now time.Duration)

// inputsWait tells the membership actor to take its inputs.
type inputsWait struct{}

// hold keeps the membership actor from its mail until the channel closes.
type hold <-chan struct{}

func newMembership(w *Worker) *membership {
	m := &membership{w: w, pid: w.Network.System().NewLocalPID(workerName + "/" + membershipName)}
	m.machine = agree.NewMachine(w.Config.Config, m)
	m.courier = fragment.NewCourier(w.Self.GetId(), w.Timeout, m.transmit)
	return m
}

func (m *membership) receive(ctx actor.Context) {
	switch msg := ctx.Message().(type) {
	case *pb.Control:
		m.step(func(now time.Duration) {
			for _, whole := range m.courier.Receive(msg) {
				m.machine.Receive(now, whole)
			}
		})
	case inputsWait, *actor.Started:
		m.mu.Lock()
		inputs := m.inputs
		m.inputs = nil
		m.mu.Unlock()
		for _, in := range inputs {
			m.step(in)
		}
	case hold:
		<-msg
	case crash:
		panic("the membership actor was told to crash")
	}
}

func (m *membership) step(in input) {
	m.midStep.Store(true)
	in(m.w.clock.now())
	m.midStep.Store(false)
	m.w.clock.setDue(m.machine.NextTick())
}

func (m *membership) post(in input) {
	m.mu.Lock()
	m.inputs = append(m.inputs, in)
	m.mu.Unlock()
	m.w.root.Send(m.pid, inputsWait{})
}

func (m *membership) tick() {
	if !m.ticking.CompareAndSwap(false, true) {
		return
	}
	m.post(func(now time.Duration) {
		m.ticking.Store(false)
		m.courier.Tick(now)
		m.machine.Tick(now)
		// A refusal may come from an old job that is just giving up its port.
		if m.refusal != nil && !m.met && m.machine.View() == nil && now-m.refused >= m.w.Timeout/2 {
			m.w.Stop(fmt.Errorf("rondo: %w", m.refusal))
		}
	})
}

func (m *membership) upset(epoch uint64) {
	m.post(func(now time.Duration) { m.machine.Upset(now, epoch) })
}

func (m *membership) reported(reports []*pb.ReplicaReport) {
	m.post(func(now time.Duration) { m.machine.Reported(now, reports) })
}

func (m *membership) suspect(worker uint64) {
	m.post(func(now time.Duration) { m.machine.Suspected(now, worker) })
}

// broken reports that chunks to or from a worker may have been lost.
func (m *membership) broken(worker uint64, cause error) {
	m.post(func(now time.Duration) {
		m.breakage = cause
		m.machine.Broken(now, worker)
		m.breakage = nil
	})
}

func (m *membership) ready() { m.post(m.machine.Ready) }

func (m *membership) transmit(to uint64, msg *pb.Control) {
	m.w.root.Send(m.w.Network.PID(to, mesh.ControlPath, m.pid.GetId()), msg)
}

// The methods of agree.Effects.

func (m *membership) Send(to uint64, msg *pb.Control) { m.courier.Send(to, msg) }

func (m *membership) Learn(worker *pb.Worker) { m.w.Network.Learn(worker) }
func (m *membership) Probe(worker uint64)     { m.w.Network.Probe(worker) }
func (m *membership) Pause()                  { m.w.root.Send(m.w.pid, pause{}) }
func (m *membership) Install(d *pb.Decision)  { m.w.root.Send(m.w.pid, install{d, m.machine.Buried()}) }
func (m *membership) Started(joiner bool)     { m.w.root.Send(m.w.pid, started{joiner}) }
func (m *membership) Joiners(waiting bool)    { m.w.joiners.Store(waiting) }

func (m *membership) Connected(worker uint64) bool { return m.w.Network.Connected(worker) }

func (m *membership) Completed() (calls uint64) {
	for _, r := range m.w.replicas {
		calls += r.completed.Load()
	}
	return calls
}

func (m *membership) Missing(founders []int) {
	if len(founders) == 0 {
		m.w.Logger.Warn("rondo: every founder has started, but the job has yet to form; the hosts may be overloaded")
		return
	}
	m.w.Logger.Warn("rondo: waiting for founders to start", "missing", founders, "founders", m.w.Self.GetFounders())
}

func (m *membership) Stop(err error) {
	if err != nil && m.refusal != nil && m.machine.View() == nil {
		err = fmt.Errorf("%w (%w)", err, m.refusal)
	}
	if err != nil && m.breakage != nil {
		err = fmt.Errorf("%w (%w)", err, m.breakage)
	}
	m.w.Stop(err)
}

// listener is the worker as its network sees it.
type listener Worker

func (l *listener) Found(worker *pb.Worker) {
	m := l.membership
	m.post(func(now time.Duration) {
		m.met = m.met || worker.GetId() != l.Self.GetId()
		m.machine.Found(now, worker)
	})
}

func (l *listener) Suspected(worker uint64) { l.membership.suspect(worker) }

func (l *listener) Dead(worker uint64) {
	l.membership.post(func(now time.Duration) { l.membership.machine.Refused(now, worker) })
}

func (l *listener) Broken(worker uint64, path mesh.Path) {
	if path == mesh.BulkPath {
		l.root.Send(l.pid, bulkBroken{worker})
	}
	l.membership.suspect(worker)
}

func (l *listener) Refused(err error) {
	m := l.membership
	m.post(func(now time.Duration) {
		if m.refusal == nil {
			m.refused = now
		}
		m.refusal = err
	})
}

func (l *listener) LaneAccepted(conn *mesh.LaneConn) { l.board.Accept(conn) }
