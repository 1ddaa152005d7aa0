package sim

import (
	"slices"
	"testing"
	"time"
)

// gather runs a story of peers under several seeds, from before any has started.
func gather(t *testing.T, seeds uint64, expected int, plot func(story)) {
	for seed := uint64(1); seed <= scale(seeds); seed++ {
		s := story{newWorld(seed, nil), t}
		s.setup = busy(expected)
		s.peers = true
		plot(s)
	}
}

func (s story) startPeers(n int) {
	for range n {
		s.spawn(0)
	}
}

// startUnnoticed starts a peer that gossip finds only when the story says so.
func (s story) startUnnoticed() *worker {
	others := s.workers
	s.unnoticed = true
	s.spawn(0)
	s.unnoticed = false
	return s.workers[len(others)]
}

func (s story) introduce(a *worker, others ...*worker) {
	for _, b := range others {
		s.gossip(a, b)
		s.gossip(b, a)
	}
}

// requireOneJob requires that all workers run in one view.
func (s story) requireOneJob() {
	s.t.Helper()
	s.require(len(s.views[1]) == 1, "%d jobs were founded", len(s.views[1]))
	for _, w := range s.workers {
		s.require(!w.down && len(w.view.GetMembers()) == len(s.workers), "%v has the view %v and the error %v", w, s.members(w.view), w.err)
	}
}

func TestPeersFoundOneJobInAStorm(t *testing.T) {
	for _, expected := range []int{1, 2, 3, 5, 9} {
		gather(t, uint64(40/expected), expected, func(s story) {
			s.storm(s.upTo(timeout / 2))
			for range expected + s.rng.IntN(expected) {
				s.after(s.upTo(pick(s.world, time.Millisecond, timeout/2)), nil, func() { s.spawn(0) })
			}
			s.wait(3 * timeout)
			s.requireOneJob()
		})
	}
}

// The fourth has taken a place from the second when all find the first, whose ID is lower.
func TestPeersChangeToALeaderThatTheyFindLate(t *testing.T) {
	gather(t, 20, 3, func(s story) {
		first := s.startUnnoticed()
		rest := []*worker{s.startUnnoticed(), s.startUnnoticed(), s.startUnnoticed()}
		held := s.raise(&barrier{stops: func(_, to *worker, k kind) bool { return k == founding && to == rest[0] }}, deadline)
		s.introduce(rest[0], rest[1:]...)
		s.wait(4 * beat)
		s.introduce(first, rest...)
		s.wait(2 * beat)
		s.lift(held)
		s.wait(2 * timeout)
		s.requireOneJob()
		s.require(len(s.views[1][0].GetMembers()) == 4, "the founders are %v", s.members(s.views[1][0]))
	})
}

// The second's follower has gone over to the first, which then dies. Its old promise to the second is void.
func TestAPeerThatHasYieldedNeverFoundsAJob(t *testing.T) {
	gather(t, 20, 2, func(s story) {
		first, second, third := s.startUnnoticed(), s.startUnnoticed(), s.startUnnoticed()
		late := s.raise(&barrier{holds: true, stops: func(from, to *worker, k kind) bool { return k == founding && from == third && to == second }}, deadline)
		s.introduce(second, third)
		s.wait(3 * beat)
		s.raise(&barrier{stops: func(_, to *worker, k kind) bool { return k == founding && to == first }}, deadline)
		s.introduce(first, second, third)
		s.wait(timeout)
		s.lift(late)
		s.crash(first)
		s.wait(3 * timeout)
		s.require(len(s.views[1]) == 0, "%v founded a job with a peer that it had set free", second)
	})
}

func TestEnoughNewPeersWaitForAMemberThatIsSlowToAnswer(t *testing.T) {
	gather(t, 20, 2, func(s story) {
		newcomers := []*worker{s.startUnnoticed(), s.startUnnoticed()}
		members := []*worker{s.startUnnoticed(), s.startUnnoticed()}
		s.introduce(members[0], members[1])
		s.wait(timeout)
		s.partition(members, inbound, knock, timeout/2)
		s.introduce(newcomers[0], slices.Concat(members, newcomers[1:])...)
		s.wait(2 * timeout)
		s.requireOneJob()
	})
}

func TestPeersFoundAJobWithoutOneWhoseHostHasVanished(t *testing.T) {
	gather(t, 20, 3, func(s story) {
		s.startPeers(2)
		s.wait(3 * beat)
		s.vanish(s.workers[0])
		s.startPeers(2)
		s.wait(2 * timeout)
		s.requireJobOf(s.workers[1:])
	})
}
