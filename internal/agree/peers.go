package agree

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	pb "github.com/rondo-go/rondo/messages"
)

// Peers are founders with no index. Each knocks on every worker that it knows, so any member
// of a running job makes it a joiner. Otherwise the peer with the lowest ID plays the first
// founder. Peers may disagree on who that is while they find each other. So one that takes a
// place yields for good, and tells those that it had offered one, who are then free again.

// gathering is what a peer knows of the workers that it has met. Times are those of startup.waited.
type gathering struct {
	heard   map[uint64]time.Duration // when each was met, or last knocked
	bound   map[uint64]bool          // those that have taken a place from this peer
	lastMet time.Duration
	yielded bool // it has taken a place from another, and will never found the job
}

func (g *gathering) meet(worker uint64, now time.Duration) {
	g.lastMet = now
	g.hear(worker, now)
}

func (g *gathering) hear(worker uint64, now time.Duration) {
	if g.heard == nil {
		g.heard = map[uint64]time.Duration{}
	}
	g.heard[worker] = now
}

func (g *gathering) bind(worker uint64) {
	if g.bound == nil {
		g.bound = map[uint64]bool{}
	}
	g.bound[worker] = true
}

func isPeer(w *pb.Worker) bool { return w.GetFounder() < 0 && w.GetFounders() > 0 }

// gathers reports whether this worker is a peer that has found no job yet.
func (s *startup) gathers() bool { return s.founding() && isPeer(s.Self) }

// fellows lists this peer and those with which it could found the job, by rising ID. A peer with
// other settings is left out and stops nobody, since it may only be a newcomer to a running job.
func (s *startup) fellows() []*pb.Worker {
	fellows := []*pb.Worker{s.Self}
	for _, w := range s.known {
		if isPeer(w) && s.difference(w) == nil {
			fellows = append(fellows, w)
		}
	}
	slices.SortFunc(fellows, func(a, b *pb.Worker) int { return cmp.Compare(a.GetId(), b.GetId()) })
	return fellows
}

// expected is the highest count that any of some peers was given.
func expected(fellows []*pb.Worker) (count int) {
	for _, w := range fellows {
		count = max(count, int(w.GetFounders()))
	}
	return count
}

// leads reports whether it is for this peer to offer its fellows places.
func (s *startup) leads(fellows []*pb.Worker) bool {
	// † Those whom it has set free may have taken another place, and it may not know.
	return !s.peers.yielded && fellows[0] == s.Self && len(fellows) >= expected(fellows)
}

// stranded reports whether the others wait for this peer to lead, although it has yielded.
func (s *startup) stranded() bool {
	return s.gathers() && s.peers.yielded && s.leader == 0 && s.fellows()[0] == s.Self
}

func (s *startup) onPeerKnock(knock *pb.Knock) {
	w := knock.GetWorker()
	s.peers.hear(w.GetId(), s.waited)
	switch {
	case !isPeer(w) || s.difference(w) != nil:
	case s.peers.yielded:
		s.send(w.GetId(), &pb.Control{Body: &pb.Control_Yielded{Yielded: &pb.Yielded{}}})
	case s.leads(s.fellows()):
		s.offerPlace(knock)
	}
}

// yieldTo reports whether this peer takes the place that another offers.
func (s *startup) yieldTo(offerer uint64) bool {
	if s.fellows()[0].GetId() != offerer {
		return false
	}
	s.peers.yielded = true
	s.orphaned = 0
	return true
}

func (s *startup) onYielded(from uint64) {
	if s.gathers() && s.leader == from {
		s.leader = 0
	}
}

// forgetSilentPeers keeps a worker whose host has vanished from holding up the rest.
func (s *startup) forgetSilentPeers() {
	s.known = slices.DeleteFunc(s.known, func(w *pb.Worker) bool {
		return isPeer(w) && s.waited-s.peers.heard[w.GetId()] >= s.Timeout
	})
}

// gatheredPeers returns the workers of the first view, or nil if this peer cannot make that now.
func (s *startup) gatheredPeers() []*pb.Worker {
	if s.waited-s.peers.lastMet < s.searchTime() {
		return nil
	}
	fellows := s.fellows()
	// † Even with enough others, it waits for all that it knows. One that takes no place may be in a running job.
	if !s.leads(fellows) || slices.ContainsFunc(fellows[1:], func(w *pb.Worker) bool { return !s.peers.bound[w.GetId()] }) {
		return nil
	}
	return fellows
}

// missingPeers has an element for each.
func (s *startup) missingPeers() []int {
	fellows := s.fellows()
	return make([]int, max(0, expected(fellows)-len(fellows)))
}

func (s *startup) peersTimeoutError() error {
	fellows := s.fellows()
	err := fmt.Errorf("rondo: the job did not form in %v: %d of %d peers have found each other; "+
		"start the rest, check the addresses and RONDO_EXPECTED_WORKERS, or raise RONDO_START_TIMEOUT", s.StartTimeout, len(fellows), expected(fellows))
	for _, w := range s.known {
		if difference := s.difference(w); difference != nil {
			return fmt.Errorf("%w (the one at %s does not count: %w)", err, w.GetAddress(), difference)
		}
	}
	return err
}
