package sim

import (
	"errors"
	"testing"
	"time"

	"github.com/rondo-go/rondo/internal/agree"
)

// These stories are about the rules by which a large view saves messages and connections.

// Most workers have never met the second, and so take it for the one to hold the inquest.
func TestTheFirstTwoWorkersOfALargeViewCrashTogether(t *testing.T) {
	tell(t, 30, singles(32), func(s story) {
		s.noTicks = true
		s.crash(s.workers[1], s.workers[0])
		s.wait(100 * time.Millisecond)
		s.requireJobOf(s.workers[2:])
	})
}

func TestALargeViewEvictsAsSoonAsAMajorityHasGivenUp(t *testing.T) {
	tell(t, 10, singles(24), func(s story) {
		victim := s.workers[12]
		// The leader's first question is its last.
		s.on(promise, 2*len(s.workers)/3, func(_, _ *worker) {
			s.after(beat/10, nil, func() {
				s.raise(&barrier{stops: func(_, _ *worker, k kind) bool { return k == prepare }}, deadline)
			})
		})
		s.freeze(victim, deadline)
		s.wait(7 * time.Second)
		s.requireJobOf(s.allBut(victim))
	})
}

// A leaver crashes while the others expect it to hang up anyway. The next leader has never met it.
func TestADoubtOutlivesALeaderThatDiesWithItsProposal(t *testing.T) {
	tell(t, 10, singles(16), func(s story) {
		leader, leaver := s.workers[0], s.workers[8]
		s.partition([]*worker{leader}, inbound, accepted, deadline).holds = false
		s.inside(leaver, (*replica).leave)
		s.wait(beat / 10)
		s.noTicks = true
		s.crash(leaver)
		s.wait(beat / 10)
		s.crash(leader)
		s.wait(beat / 5)
		s.requireJobOf(s.allBut(leader, leaver))
	})
}

func TestManyFoundersOpenFewConnectionsWhileTheFirstIsSlow(t *testing.T) {
	s := story{newWorld(1, nil), t}
	s.setup = singles(32)
	for i := range s.founders {
		s.spawn(i)
	}
	s.freeze(s.workers[0], timeout*3/4)
	s.wait(timeout*3/4 - time.Millisecond)
	if opened := s.connections(); opened > 2*s.founders {
		t.Errorf("%d founders opened %d connections", s.founders, opened)
	}
	s.wait(2 * beat)
	s.requireJobOf(s.workers)
}

func TestAFounderThatIsRestartedAmongManyJoins(t *testing.T) {
	tell(t, 5, busy(12), func(s story) {
		first, victim := s.workers[0], s.workers[5]
		s.crash(first, victim)
		s.wait(beat)
		s.spawn(int(victim.self.GetFounder()))
		s.wait(2 * timeout)
		s.requireJobOf(s.allBut(first, victim))
	})
}

func TestAFalseAlarmAmongSlowHostsReachesFew(t *testing.T) {
	tell(t, 3, singles(128), func(s story) {
		s.wait(timeout)
		before := s.connections()
		s.slowness = timeout / 16
		s.freeze(s.workers[64], timeout/3)
		s.wait(timeout)
		s.requireJobOf(s.workers)
		s.require(s.connections()-before < 128, "the alarm opened %d connections", s.connections()-before)
	})
}

// The workers that come after a watcher are all on the other side, so none of them answers it.
func TestALargeViewLosesARack(t *testing.T) {
	tell(t, 1, singles(128), func(s story) {
		s.wait(timeout)
		rack := s.workers[20:68]
		s.partition(rack, bothWays, everything, deadline)
		s.wait(timeout*3/2 + beat)
		s.requireJobOf(s.allBut(rack...))
	})
}

func TestTheSmallSideOfALargeViewStops(t *testing.T) {
	tell(t, 1, singles(200), func(s story) {
		s.wait(timeout)
		rack := s.workers[20:44]
		s.partition(rack, bothWays, everything, deadline)
		s.wait(3 * timeout)
		for _, w := range rack {
			s.require(errors.Is(w.err, agree.ErrNoQuorum), "%v has %v, want ErrNoQuorum", w, w.err)
		}
	})
}

func TestAnAnswerThatWasOnceSlowDoesNotKeepTheSmallSideGoing(t *testing.T) {
	tell(t, 5, idle(12), func(s story) {
		s.freeze(s.workers[0], timeout*7/10)
		s.wait(4 * timeout)
		side := s.workers[6:9]
		s.partition(side, bothWays, everything, deadline)
		s.wait(timeout * 5 / 2)
		for _, w := range side {
			s.require(errors.Is(w.err, agree.ErrNoQuorum), "%v has %v, want ErrNoQuorum", w, w.err)
		}
	})
}

// connections counts the pairs of workers that have one.
func (s story) connections() (ends int) {
	for _, w := range s.workers {
		for _, peer := range s.workers {
			if w.connected[peer.id] {
				ends++
			}
		}
	}
	return ends / 2
}
