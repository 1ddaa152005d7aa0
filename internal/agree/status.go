package agree

import pb "github.com/rondo-go/rondo/messages"

// Status describes the machine, and leaves it as it is.
func (m *Machine) Status() *pb.MembershipStatus {
	n := m.node
	s := &pb.MembershipStatus{View: n.view, Changing: !m.change.idle(), Joiners: m.joiners.workers()}
	// The last view of a job has no members, and so nobody to make a quorum of.
	if len(n.view.GetMembers()) == 0 {
		return s
	}
	s.Quorum = n.quorum(m.detector.reached)
	for _, p := range n.members() {
		if p.id != n.id {
			s.Peers = append(s.Peers, m.detector.describe(p))
		}
	}
	return s
}

// Buried returns the workers of the previous view that were known to be dead
// when the present one was installed.
func (m *Machine) Buried() []uint64 { return m.buried }
