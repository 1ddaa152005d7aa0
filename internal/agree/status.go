package agree

import pb "github.com/rondo-go/rondo/messages"

// Status describes the machine, and leaves it as it is.
func (m *Machine) Status() *pb.MembershipStatus {
	s := &pb.MembershipStatus{View: m.view, Changing: m.change.wanted}
	if m.view == nil {
		return s
	}
	s.Quorum = m.quorum(m.reached)
	for _, p := range m.members() {
		if p.id == m.id {
			continue
		}
		health := &pb.PeerHealth{Worker: p.id, Dead: p.dead}
		if m.missing(p) {
			health.Silent = int64(p.unreached)
		}
		s.Peers = append(s.Peers, health)
	}
	return s
}

// Buried returns the workers of the previous view that were known to be dead
// when the present one was installed.
func (m *Machine) Buried() []uint64 { return m.buried }
