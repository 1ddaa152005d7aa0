package actors

import (
	"errors"
	"fmt"

	"github.com/rondo-go/rondo/internal/agree"
	pb "github.com/rondo-go/rondo/messages"
)

// These are the methods of agree.Effects. They run in the membership actor, so none may block.

func (s *membershipState) Send(to uint64, msg *pb.Control) { s.courier.Send(to, msg) }

func (s *membershipState) Learn(worker *pb.Worker)      { s.w.Network.Learn(worker) }
func (s *membershipState) Probe(worker uint64)          { s.w.Network.Probe(worker) }
func (s *membershipState) Connected(worker uint64) bool { return s.w.Network.Connected(worker) }

func (s *membershipState) Pause()               { s.w.root.Send(s.w.pid, pause{}) }
func (s *membershipState) Started(joiner bool)  { s.w.root.Send(s.w.pid, started{joiner}) }
func (s *membershipState) Joiners(waiting bool) { s.w.joiners.Store(waiting) }

func (s *membershipState) Install(d *pb.Decision) {
	s.w.root.Send(s.w.pid, install{d, s.machine.Buried()})
}

func (s *membershipState) Completed() (calls uint64) {
	for _, r := range s.w.replicas {
		calls += r.completed.Load()
	}
	return calls
}

func (s *membershipState) Missing(founders []int) {
	if len(founders) == 0 {
		s.w.Logger.Warn("rondo: every founder has started, but the job has yet to form; the hosts may be overloaded")
		return
	}
	if s.w.Self.GetFounder() < 0 {
		s.w.Logger.Warn("rondo: waiting for more peers to start", "missing", len(founders), "expected", s.w.Self.GetFounders())
		return
	}
	s.w.Logger.Warn("rondo: waiting for founders to start", "missing", founders, "founders", s.w.Self.GetFounders())
}

// Stop adds to the machine's error the causes that only the shell knows.
func (s *membershipState) Stop(err error) {
	if err != nil && s.refusal != nil && s.machine.View() == nil {
		err = fmt.Errorf("%w (%w)", err, s.refusal)
	}
	if err != nil && s.breakage != nil {
		err = fmt.Errorf("%w (%w)", err, s.breakage)
	}
	if errors.Is(err, agree.ErrEvicted) || errors.Is(err, agree.ErrNoQuorum) {
		err = s.starvation.explain(err, s.machine.View())
	}
	s.w.Stop(err)
}
