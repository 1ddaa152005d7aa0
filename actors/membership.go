package actors

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/rondo-go/rondo/internal/mesh"
	pb "github.com/rondo-go/rondo/messages"
)

// membership is the membership actor as the rest of the worker sees it. Its methods send it messages, and may be called
// from any goroutine. Only receive touches the state behind it.
type membership struct {
	network mesh.Network
	root    *actor.RootContext
	pid     *actor.PID
	state   *membershipState

	ticking atomic.Bool // A tick waits in the queue.
	midStep atomic.Bool // A crash now would leave the state half changed.

	// Peers repeat their messages and this worker does not, so its own wait here, where they outlive a mailbox.
	mu    sync.Mutex
	queue []membershipInput
}

// What the membership actor finds in its mailbox, besides other workers' messages.
type (
	// inputsQueued tells it to empty its queue.
	inputsQueued struct{}
	// hold keeps it from its mail until the channel closes.
	hold <-chan struct{}
)

func newMembership(w *Worker) *membership {
	pid := w.Network.System().NewLocalPID(workerName + "/" + membershipName)
	return &membership{network: w.Network, root: w.root, pid: pid, state: newMembershipState(w, pid.GetId())}
}

func (m *membership) receive(ctx actor.Context) {
	switch msg := ctx.Message().(type) {
	case *pb.Control:
		m.step(peerMessage{msg})
	case inputsQueued, *actor.Started:
		for _, input := range m.takeQueue() {
			m.step(input)
		}
	case hold:
		<-msg
	case crash:
		panic("the membership actor was told to crash")
	}
}

func (m *membership) step(input membershipInput) {
	if _, isTick := input.(tickDue); isTick {
		m.ticking.Store(false)
	}
	m.midStep.Store(true)
	m.state.handle(input)
	m.midStep.Store(false)
}

func (m *membership) post(input membershipInput) {
	m.mu.Lock()
	m.queue = append(m.queue, input)
	m.mu.Unlock()
	m.root.Send(m.pid, inputsQueued{})
}

func (m *membership) takeQueue() []membershipInput {
	m.mu.Lock()
	defer m.mu.Unlock()
	inputs := m.queue
	m.queue = nil
	return inputs
}

// tick is for the goroutine that the clock wakes.
func (m *membership) tick() {
	m.network.Pulse()
	if m.ticking.CompareAndSwap(false, true) {
		m.post(tickDue{})
	}
}

func (m *membership) upset(epoch uint64)                   { m.post(changeWanted{epoch}) }
func (m *membership) reported(reports []*pb.ReplicaReport) { m.post(replicasPaused{reports}) }
func (m *membership) suspect(worker uint64)                { m.post(workerSuspected{worker}) }
func (m *membership) broken(worker uint64, cause error)    { m.post(chunksLost{worker, cause}) }
func (m *membership) ready()                               { m.post(joinerReady{}) }

// status asks for the actor's view of the job. No answer comes if the actor is held up or has stopped.
func (m *membership) status() <-chan *pb.MembershipStatus {
	reply := make(chan *pb.MembershipStatus, 1)
	m.post(statusWanted{reply})
	return reply
}

// listener is the worker as its network sees it.
type listener Worker

func (l *listener) Found(worker *pb.Worker)          { l.membership.post(workerFound{worker}) }
func (l *listener) Suspected(worker uint64)          { l.membership.suspect(worker) }
func (l *listener) Dead(worker uint64)               { l.membership.post(portRefused{worker}) }
func (l *listener) Refused(err error)                { l.membership.post(joinRefused{err}) }
func (l *listener) LaneAccepted(conn *mesh.LaneConn) { l.hub.Accept(conn) }

func (l *listener) Starved(worker uint64, delay time.Duration) {
	l.membership.post(workerStarved{worker, delay})
}

func (l *listener) Broken(worker uint64, path mesh.Path) {
	if path == mesh.BulkPath {
		l.root.Send(l.pid, bulkBroken{worker})
	}
	l.membership.suspect(worker)
}
