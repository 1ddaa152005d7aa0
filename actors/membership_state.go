package actors

import (
	"fmt"
	"time"

	"github.com/rondo-go/rondo/internal/agree"
	"github.com/rondo-go/rondo/internal/agree/fragment"
	"github.com/rondo-go/rondo/internal/mesh"
	pb "github.com/rondo-go/rondo/messages"
)

// membershipState belongs to the membership actor. It is a thin shell that gives an agree.Machine its inputs and carries
// out its effects. A worker that forgot its promises would be unsafe, so the state outlives a restart of the actor.
type membershipState struct {
	w       *Worker
	name    string // The actor's name, which is the same on every worker.
	machine *agree.Machine
	courier *fragment.Courier

	starvation *starvation
	ticked     time.Duration // When the machine was last given a tick.
	warned     bool          // The log has said that this worker is starved.

	met     bool          // Another worker of the job has been found.
	refusal error         // The latest from a worker that would not have this one.
	refused time.Duration // When the first refusal came.

	breakage error // Why a link broke, while the machine hears of it.
}

func newMembershipState(w *Worker, name string) *membershipState {
	s := &membershipState{w: w, name: name, starvation: newStarvation(w.Self.GetId(), w.Timeout)}
	s.machine = agree.NewMachine(w.Config.Config, s)
	s.courier = fragment.NewCourier(w.Self.GetId(), w.Timeout, s.transmit)
	return s
}

func (s *membershipState) handle(input membershipInput) {
	now := s.w.clock.now()
	switch msg := input.(type) {
	case peerMessage:
		for _, whole := range s.courier.Receive(msg.control) {
			s.machine.Receive(now, whole)
		}
	case workerFound:
		s.met = s.met || msg.worker.GetId() != s.w.Self.GetId()
		s.machine.Found(now, msg.worker)
	case workerSuspected:
		s.machine.Suspected(now, msg.worker)
	case workerStarved:
		s.noteStarved(now, msg.worker, msg.delay)
	case portRefused:
		s.machine.Refused(now, msg.worker)
	case joinRefused:
		s.noteRefusal(now, msg.cause)
	case tickDue:
		s.tick(now)
	case changeWanted:
		s.machine.Upset(now, msg.epoch)
	case replicasPaused:
		s.machine.Reported(now, msg.reports)
	case chunksLost:
		s.breakage = msg.cause
		s.machine.Broken(now, msg.worker)
		s.breakage = nil
	case joinerReady:
		s.machine.Ready(now)
	case statusWanted:
		msg.reply <- s.machine.Status()
	}
	s.w.clock.setDue(s.machine.NextTick())
}

func (s *membershipState) noteRefusal(now time.Duration, cause error) {
	if s.refusal == nil {
		s.refused = now
	}
	s.refusal = cause
}

func (s *membershipState) noteStarved(now time.Duration, worker uint64, delay time.Duration) {
	s.starvation.note(now, worker, delay)
	if worker == s.w.Self.GetId() && delay >= s.w.Timeout && !s.warned {
		s.warned = true
		s.w.Logger.Warn("rondo: this worker's goroutines wait so long to run that it risks eviction; "+starvationRemedy,
			"waited", delay.Round(time.Millisecond))
	}
}

// tick slows the protocol down while a member is starved. The machine counts at most two intervals of anyone's silence for
// each tick, so fewer ticks stretch all its waits alike. That is safe, since to the machine it is a series of short pauses,
// and the lease goes by the real time.
func (s *membershipState) tick(now time.Duration) {
	s.starvation.forgetOld(now)
	stretch := s.starvation.stretch(now, s.machine.View())
	s.w.clock.setStretch(stretch)
	if stretch > 1 && float64(now-s.ticked) < stretch*float64(2*s.w.TickInterval()) {
		return
	}
	s.ticked = now
	s.courier.Tick(now)
	s.machine.Tick(now)
	// A refusal is not final at once, since it may come from an old job that is just giving up its port.
	if s.refusal != nil && !s.met && s.machine.View() == nil && now-s.refused >= s.w.Timeout/2 {
		s.w.Stop(fmt.Errorf("rondo: %w", s.refusal))
	}
}

func (s *membershipState) transmit(to uint64, msg *pb.Control) {
	s.w.root.Send(s.w.Network.PID(to, mesh.ControlPath, s.name), msg)
}
