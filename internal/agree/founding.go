package agree

import (
	"fmt"
	"time"

	pb "github.com/rondo-go/rondo/messages"
)

// founding reports whether this worker may still be part of a first view.
func (s *startup) founding() bool {
	return s.view == nil && (s.Self.GetFounder() >= 0 || isPeer(s.Self)) && s.contact == 0
}

// isFirstFounder reports whether it is for this worker to make the first view.
func (s *startup) isFirstFounder() bool {
	return s.founding() && s.Self.GetFounder() == 0 && s.mismatch == nil
}

func (s *startup) offerPlace(knock *pb.Knock) {
	s.send(knock.GetWorker().GetId(), &pb.Control{Body: &pb.Control_Found{Found: &pb.Found{Sent: knock.GetSent()}}})
}

// onFound takes a place in the first view. It takes one from a single founder
// only, so that a restarted first founder cannot found a second job.
func (s *startup) onFound(from uint64, found *pb.Found) {
	if !s.founding() || s.leader != 0 && s.leader != from {
		return
	}
	if s.gathers() && !s.yieldTo(from) {
		return
	}
	s.leader = from
	s.offered = s.now
	// There was no job yet when that knock was sent, so none had evicted this worker.
	s.extendLease(min(time.Duration(found.GetSent()), s.now))
	s.send(from, &pb.Control{Body: &pb.Control_Founded{Founded: &pb.Founded{}}})
}

func (s *startup) onFounded(from uint64) {
	if s.gathers() {
		s.peers.bind(from)
	}
	i := s.index(from)
	if !s.isFirstFounder() || i < 0 {
		return
	}
	if index := s.known[i].GetFounder(); index > 0 && uint32(index) < s.Self.GetFounders() {
		if s.bound == nil {
			s.bound = map[int32]*pb.Worker{}
		}
		s.bound[index] = s.known[i]
	}
}

// firstDecision returns the decision that founds the job, if it is this worker's
// to make and every founder has taken its place.
func (s *startup) firstDecision() *pb.Decision {
	founders := s.numberedFounders()
	if s.gathers() {
		founders = s.gatheredPeers()
	}
	if founders == nil {
		return nil
	}
	view := &pb.View{Epoch: 1}
	world := &pb.Verdict{Group: World, Members: addWorkers(view, founders)}
	s.extendLease(s.now)
	return &pb.Decision{View: view, Verdicts: []*pb.Verdict{world}}
}

// numberedFounders returns the workers of the first view, or nil if this worker cannot make that now.
func (s *startup) numberedFounders() []*pb.Worker {
	n := int(s.Self.GetFounders())
	if !s.isFirstFounder() || len(s.bound) < n-1 {
		return nil
	}
	founders := []*pb.Worker{s.Self}
	for i := 1; i < n; i++ {
		founders = append(founders, s.bound[int32(i)])
	}
	return founders
}

func (s *startup) missingFounders() []int {
	if s.gathers() {
		return s.missingPeers()
	}
	seen := map[int32]bool{s.Self.GetFounder(): true}
	for _, w := range s.known {
		seen[w.GetFounder()] = true
	}
	var missing []int
	for i := range int32(s.Self.GetFounders()) {
		if !seen[i] {
			missing = append(missing, int(i))
		}
	}
	return missing
}

// describeMissing tells the founders that never came from those that did, which may only have given up waiting first.
func (s *startup) describeMissing() string {
	var unseen, departed []int
	for _, founder := range s.missingFounders() {
		if s.departed[founder] {
			departed = append(departed, founder)
		} else {
			unseen = append(unseen, founder)
		}
	}
	if len(unseen) == 0 || len(departed) == 0 {
		return fmt.Sprintf("founders %v of %d are missing", s.missingFounders(), s.Self.GetFounders())
	}
	return fmt.Sprintf("founders %v of %d are missing, and %v started but have stopped", unseen, s.Self.GetFounders(), departed)
}
