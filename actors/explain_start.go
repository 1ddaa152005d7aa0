package actors

import (
	"fmt"

	"github.com/rondo-go/rondo/internal/mesh"
)

// explainStart adds what the network has tried to the error of a worker that never started.
func (w *Worker) explainStart(err error) error {
	if network, ok := w.Network.(mesh.Explainer); ok && err != nil {
		return fmt.Errorf("%w; %s", err, network.Explain())
	}
	return err
}

// explainShortage adds a lack of descriptors to the error of a worker that had started, to which it looks like a bad network.
func (s *membershipState) explainShortage(err error) error {
	network, ok := s.w.Network.(mesh.Explainer)
	if !ok || err == nil || s.machine.View() == nil {
		return err
	}
	if shortage := network.Shortage(); shortage != nil {
		err = fmt.Errorf("%w (%w)", err, shortage)
	}
	return mesh.ExplainShortage(err, max(len(s.machine.View().GetMembers()), int(s.w.Self.GetFounders())))
}
