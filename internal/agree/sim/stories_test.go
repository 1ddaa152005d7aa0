package sim

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/rondo-go/rondo/internal/agree"
)

// story is a job that runs until a test has seen enough of it.
type story struct {
	*world
	t *testing.T
}

// tell runs a story under several seeds, from some moment after the job has formed.
func tell(t *testing.T, seeds uint64, job setup, plot func(story)) {
	t.Run(fmt.Sprintf("%d workers", job.founders), func(t *testing.T) {
		for seed := uint64(1); seed <= scale(seeds); seed++ {
			s := story{newWorld(seed, nil), t}
			s.setup = job
			for i := range job.founders {
				s.spawn(i)
			}
			s.wait(3*beat + s.upTo(beat))
			plot(s)
		}
	})
}

func busy(workers int) setup {
	return setup{founders: workers, replicas: 2, calls: 1 << 40, depth: 3, think: beat / 5, largeIn: 3, syncIn: 7}
}

func idle(workers int) setup {
	job := busy(workers)
	job.think = 1000 * time.Hour
	return job
}

func (s story) wait(d time.Duration) {
	s.t.Helper()
	limit := s.now + d
	s.runUntil(limit)
	s.require(s.broken == nil, "%v", s.broken)
	s.now = limit
}

func (s story) require(ok bool, format string, args ...any) {
	s.t.Helper()
	if !ok {
		s.t.Fatalf("seed %d: %s", s.seed, fmt.Sprintf(format, args...))
	}
}

// requireJobOf requires that some workers run, in a view of just them.
func (s story) requireJobOf(workers []*worker) {
	s.t.Helper()
	for _, w := range workers {
		s.require(!w.down, "%v has stopped: %v", w, w.err)
		s.require(slices.Equal(s.members(w.view), workers), "%v has the view %v, want %v", w, s.members(w.view), workers)
	}
}

func (s story) allBut(workers ...*worker) []*worker {
	return slices.DeleteFunc(slices.Clone(s.workers), among(workers...))
}

func TestCrashesAreHandledWithoutATick(t *testing.T) {
	for _, n := range []int{2, 3, 4, 8, 9, 32} {
		tell(t, uint64(400/n), busy(n), func(s story) {
			most := n - 1 // Only a small view keeps a lease while it makes few calls.
			if n > 8 {
				most = 2
			}
			victims := s.some(1 + s.rng.IntN(most))
			s.noTicks = true
			s.crash(victims[0])
			for _, w := range victims[1:] { // These die during the recovery.
				s.after(s.upTo(2*time.Millisecond), nil, func() { s.crash(w) })
			}
			s.wait(100 * time.Millisecond)
			s.requireJobOf(s.allBut(victims...))
		})
	}
}

func TestOthersGoOnWithinSevenSecondsOfAFreeze(t *testing.T) {
	for _, n := range []int{3, 8, 9, 24} {
		for _, job := range []setup{busy(n), idle(n)} {
			tell(t, uint64(200/n), job, func(s story) {
				victim := pick(s.world, s.workers[0], s.some(1)[0])
				s.freeze(victim, 8*time.Second)
				s.wait(7 * time.Second)
				s.requireJobOf(s.allBut(victim))
				s.wait(2 * time.Second)
				s.require(errors.Is(victim.err, agree.ErrEvicted), "the victim has %v, want ErrEvicted", victim.err)
			})
		}
	}
}

func TestAWorkerThatWakesAfterTheJobHasEndedStops(t *testing.T) {
	tell(t, 20, busy(2), func(s story) {
		first, second := s.workers[0], s.workers[1]
		s.partition([]*worker{second}, inbound, control, 2*timeout).holds = false
		s.freeze(second, 2*timeout)
		s.wait(3 * timeout / 2)
		s.inside(first, (*replica).leave)
		s.wait(3 * timeout)
		s.require(first.stopped && first.err == nil, "the first worker has %v, want a clean exit", first.err)
		s.require(errors.Is(second.err, agree.ErrNoQuorum), "the second worker has %v, want ErrNoQuorum", second.err)
	})
}

func TestAJobSuspendedWholeResumes(t *testing.T) {
	for _, n := range []int{2, 5, 12} {
		tell(t, 10, busy(n), func(s story) {
			s.suspendAll(time.Hour)
			s.wait(time.Hour + 3*timeout)
			s.requireJobOf(s.workers)
		})
	}
}

func TestAnEvenSplitLeavesTheHalfWithTheFirstWorker(t *testing.T) {
	for _, n := range []int{4, 12} {
		tell(t, 10, busy(n), func(s story) {
			s.partition(s.workers[n/2:], bothWays, everything, deadline)
			s.wait(3 * timeout)
			s.requireJobOf(s.workers[:n/2])
			for _, w := range s.workers[n/2:] {
				s.require(errors.Is(w.err, agree.ErrNoQuorum), "%v has %v, want ErrNoQuorum", w, w.err)
			}
		})
	}
}

func TestABrokenLinkCostsItsLaterEnd(t *testing.T) {
	for _, n := range []int{3, 5, 12} {
		tell(t, uint64(60/n), busy(n), func(s story) {
			ends := s.some(2)
			s.cutLink(ends[0], ends[1], s.chance(0.5), everything, deadline).holds = false
			s.breakLink(ends[0], ends[1], 0)
			s.breakLink(ends[1], ends[0], 0)
			s.wait(3 * timeout)
			s.requireJobOf(s.allBut(s.worker(max(ends[0].id, ends[1].id))))
		})
	}
}

func TestALinkThatLosesOnlyChunksCostsOneEnd(t *testing.T) {
	job := busy(2)
	job.replicas = 1 // so that every call uses the link
	tell(t, 20, job, func(s story) {
		s.cutLink(s.workers[0], s.workers[1], false, data, deadline).holds = false
		s.wait(3 * timeout)
		s.requireJobOf(s.workers[:1])
	})
}

func TestAWorkerWithOneGoodLinkGivesWay(t *testing.T) {
	tell(t, 40, busy(5), func(s story) {
		workers := s.some(5)
		for _, w := range workers[2:] {
			s.cutLink(workers[0], w, false, everything, deadline)
		}
		s.wait(3 * timeout)
		s.requireJobOf(s.allBut(workers[0]))
	})
}

func TestALeaderThatOnlyAnswersPingsIsPassedOver(t *testing.T) {
	tell(t, 20, busy(5), func(s story) {
		s.partition(s.workers[:1], inbound, accepted, deadline)
		s.crash(s.workers[4])
		s.wait(3 * timeout)
		s.requireJobOf(s.workers[:4])
	})
}

func TestASuccessorThatMissedTheProposalTakesOver(t *testing.T) {
	tell(t, 20, singles(6), func(s story) {
		leader, witness, leaver := s.workers[0], s.workers[5], s.workers[4]
		s.partition([]*worker{leader, witness}, outbound, accept, deadline).holds = false
		s.inside(leaver, (*replica).leave)
		s.wait(timeout * 3 / 4)
		s.requireJobOf(s.allBut(leaver))
	})
}

func TestLinksThatNeverHealEndInAWholeJobOrNone(t *testing.T) {
	for _, n := range []int{3, 4, 5, 7} {
		tell(t, 40, idle(n), func(s story) {
			for range 1 + s.rng.IntN(2*n) {
				ends := s.some(2)
				s.after(s.upTo(pick(s.world, 0, timeout)), nil, func() { s.cutLink(ends[0], ends[1], s.chance(0.5), everything, deadline) })
			}
			s.wait(8 * timeout)
			s.requireJobOf(s.living())
			for _, a := range s.living() {
				for _, b := range s.living() {
					s.require(s.barrier(a, b, data) == nil, "%v and %v still wait for each other", a, b)
				}
			}
		})
	}
}

func TestARestartedFounderJoins(t *testing.T) {
	for _, n := range []int{2, 4} {
		tell(t, 20, busy(n), func(s story) {
			victim := s.some(1)[0]
			s.crash(victim)
			s.spawn(int(victim.self.GetFounder()))
			s.wait(2 * timeout)
			s.requireJobOf(s.allBut(victim))
		})
	}
}

func TestALeaverOutwaitsALongRecovery(t *testing.T) {
	tell(t, 20, idle(8), func(s story) {
		leaver, victims := s.workers[7], s.workers[4:7]
		s.on(installed, 1, func(_, _ *worker) {
			s.vanish(victims[0])            // It never says that it has the decision.
			for i, w := range victims[1:] { // Each holds up the eviction of the last.
				s.after(time.Duration(i+1)*(timeout-beat), nil, func() { s.vanish(w) })
			}
		})
		s.inside(leaver, (*replica).leave)
		s.wait(4 * timeout)
		s.requireJobOf(s.workers[:4])
		s.require(leaver.stopped && leaver.err == nil, "the leaver has %v, want a clean exit", leaver.err)
	})
}

func TestALeaverThatReachesOneMemberStillEnds(t *testing.T) {
	tell(t, 5, idle(16), func(s story) {
		leaver, contact, stranger := s.workers[12], s.workers[3], s.workers[8]
		s.on(installed, 1, func(_, _ *worker) {
			s.cutLink(contact, stranger, false, everything, deadline).holds = false
			for _, w := range s.allBut(leaver, contact) {
				s.cutLink(leaver, w, false, everything, deadline).holds = false
			}
		})
		s.inside(leaver, (*replica).leave)
		s.wait(6 * timeout)
		s.require(leaver.stopped, "the leaver still waits")
	})
}

func TestTheFirstFounderStartsThoughOneLinkWasDownForLong(t *testing.T) {
	s := story{newWorld(1, nil), t}
	s.setup = idle(12)
	s.on(installed, 1, func(first, _ *worker) { s.cutLink(first, s.workers[5], true, everything, timeout+beat).holds = false })
	for i := range s.founders {
		s.spawn(i)
	}
	s.wait(2 * timeout)
	s.require(s.workers[0].started, "the first founder still waits for word that all have the view")
}

func TestABrokenLinkBetweenSlowHostsCostsOneEnd(t *testing.T) {
	for _, n := range []int{4, 12} {
		tell(t, 20, idle(n), func(s story) {
			s.slowness = s.upTo(timeout / 7)
			s.wait(2 * timeout)
			ends := s.some(2)
			s.cutLink(ends[0], ends[1], false, everything, deadline).holds = false
			s.breakLink(ends[0], ends[1], 0)
			s.breakLink(ends[1], ends[0], 0)
			s.wait(6 * timeout)
			s.requireJobOf(s.allBut(s.worker(max(ends[0].id, ends[1].id))))
		})
	}
}

func TestNobodyGivesWayToAWorkerThatHasSinceVanished(t *testing.T) {
	tell(t, 20, idle(3), func(s story) {
		first, last := s.workers[0], s.workers[2]
		s.wait(last.born + last.machine.NextTick() - s.now - time.Millisecond) // Its next ping is the first to be lost.
		s.cutLink(first, last, false, everything, deadline).holds = false
		s.wait(timeout + 2*beat)
		s.vanish(first)
		s.wait(2 * timeout)
		s.requireJobOf(s.workers[1:])
	})
}

func TestAnswersTooLateForALeaseStillKeepTheJob(t *testing.T) {
	for _, n := range []int{3, 12} {
		tell(t, 5, idle(n), func(s story) {
			s.slowness = timeout * 3 / 10
			s.wait(6 * timeout)
			s.requireJobOf(s.workers)
		})
	}
}

// The leader answers in bursts, as a busy program does, so that it looks missing between them.
func TestALeaderThatIsOnlySlowHasNoRival(t *testing.T) {
	for _, n := range []int{3, 6, 12} {
		tell(t, 10, idle(n), func(s story) {
			leader, victim := s.workers[0], s.workers[n-1]
			s.laggard = leader
			s.wait(2 * timeout)
			rivals := 0
			s.raise(&barrier{stops: func(from, _ *worker, k kind) bool {
				if k == prepare && from != leader {
					rivals++
				}
				return false
			}}, deadline)
			s.crash(victim)
			s.wait(4 * timeout)
			s.requireJobOf(s.allBut(victim))
			s.require(rivals == 0, "other workers opened ballots, with %d messages", rivals)
		})
	}
}

func TestASendThatNobodyReceivedFails(t *testing.T) {
	job := idle(2)
	job.replicas = 1
	tell(t, 20, job, func(s story) {
		sender, peer := s.workers[0].replicas[0], s.workers[1]
		pair := &thread{r: sender, id: 2, parent: sender.main, first: []uint32{0, 1}, ended: true}
		pair.group, pair.seen = sender.ledger.Open(pair.id, agree.World, 1, pair.first)
		send := &work{t: pair, shape: broadcastCall, requireAll: true, call: agree.Entry{Signature: 1}}
		pair.begin(send)
		s.wait(beat)
		s.require(send.computed && !send.returned, "the sender should hold the call, and wait")
		pick(s.world, func() { s.crash(peer) }, func() { s.inside(peer, (*replica).leave) })()
		s.wait(beat)
		s.require(send.returned && s.outcomes[send.key()][0].failed, "the send has not failed")
	})
}

func TestAFirewallThatRefusesNewConnectionsCostsNobody(t *testing.T) {
	for _, n := range []int{2, 4, 12} {
		tell(t, 10, idle(n), func(s story) {
			s.firewall(deadline)
			for _, w := range s.workers {
				for _, peer := range s.workers {
					s.probe(w, peer) // In a large view, some have no connection with that one.
				}
			}
			s.wait(3 * timeout)
			s.requireJobOf(s.workers)
		})
	}
}

func TestALinkThatAFirewallKeepsDownCostsOneEnd(t *testing.T) {
	tell(t, 20, idle(4), func(s story) {
		ends := s.some(2)
		s.firewall(deadline)
		s.disconnect(ends[0], ends[1], deadline)
		s.wait(3 * timeout)
		s.requireJobOf(s.allBut(s.worker(max(ends[0].id, ends[1].id))))
	})
}

func TestARefusalThatPassesCostsNobody(t *testing.T) {
	tell(t, 20, busy(4), func(s story) {
		ends := s.some(2)
		s.firewall(timeout / 2)
		s.disconnect(ends[0], ends[1], timeout/2)
		s.wait(3 * timeout)
		s.requireJobOf(s.workers)
	})
}

func TestACrashBehindAFirewallIsStillProven(t *testing.T) {
	tell(t, 20, idle(4), func(s story) {
		s.firewall(deadline)
		s.noTicks = true
		s.crash(s.workers[:3]...)
		s.wait(100 * time.Millisecond)
		s.requireJobOf(s.workers[3:])
	})
}

// In a large view nothing else makes a worker ping one that is not its neighbour.
func TestARefusalThatHasPassedDoesNotHoldUpALaterProof(t *testing.T) {
	tell(t, 20, idle(12), func(s story) {
		dialler := s.workers[1]
		dialled := s.workers[7]
		victim := s.workers[4]
		if s.chance(0.5) {
			dialler.suspect(dialled) // The answer to this ping is older than the refusal.
			s.wait(time.Nanosecond)
		}
		dialler.machine.Refused(dialler.clock(), dialled.id)
		s.wait(timeout)
		s.noTicks = true
		s.crash(victim)
		s.wait(100 * time.Millisecond)
		s.requireJobOf(s.allBut(victim))
	})
}
