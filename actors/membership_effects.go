package actors

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/rondo-go/rondo/internal/agree"
	"github.com/rondo-go/rondo/internal/mesh"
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
	s.w.succession.install(d, s.w.clock.now())
	if s.w.Admitted != nil && slices.Contains(d.GetAdmitted(), s.w.Self.GetId()) {
		s.w.Admitted()
	}
	s.w.root.Send(s.w.pid, install{d, s.machine.Buried()})
}

func (s *membershipState) Completed() (calls uint64) {
	for _, r := range s.w.replicas {
		calls += r.completed.Load()
	}
	return calls
}

func (s *membershipState) Missing(founders []int) {
	var attributes []slog.Attr
	text := "rondo: waiting for founders to start"
	switch expected := uint64(s.w.Self.GetFounders()); {
	case len(founders) == 0:
		text = "rondo: every founder has started, but the job has yet to form"
	case s.w.Self.GetFounder() < 0:
		text = "rondo: waiting for more peers to start"
		attributes = append(attributes, slog.Int("missing", len(founders)), slog.Uint64("expected", expected))
	default:
		attributes = append(attributes, slog.Any("missing", founders), slog.Uint64("founders", expected))
	}
	if network, ok := s.w.Network.(mesh.Explainer); ok {
		attributes = append(attributes, slog.String("network", network.Explain()))
	}
	s.w.Logger.LogAttrs(context.Background(), slog.LevelWarn, text, attributes...)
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
	s.w.Stop(s.explainShortage(err))
}
