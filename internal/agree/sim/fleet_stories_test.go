package sim

import (
	"slices"
	"testing"

	"github.com/rondo-go/rondo/internal/agree"
	pb "github.com/rondo-go/rondo/messages"
)

func (k *work) interrupted() bool { return k.failure.GetCause() == pb.Failure_CAUSE_INTERRUPTED }

func TestTheOthersRedoACallWithoutAReplicaThatWithdraws(t *testing.T) {
	tell(t, 20, singles(3), func(s story) {
		group := s.openEverywhere(2)
		abandoned, redone := group[0].call(largeCall), group[1].call(largeCall)
		s.wait(beat / 5)
		s.inside(s.workers[0], (*replica).withdraw)
		s.wait(beat)
		group[2].call(largeCall)
		s.wait(beat)
		s.require(s.workers[0].stopped && s.workers[0].err == nil && !abandoned.returned, "the first worker has not left its call cleanly")
		s.require(redone.among != nil && len(redone.among.Members) == 2, "the call ended among %v", redone.among)
	})
}

func TestAnInterruptionFailsTheCallsOfAMemberThatComesLate(t *testing.T) {
	tell(t, 20, singles(3), func(s story) {
		group := s.openEverywhere(2)
		early := group[1].call(smallCall)
		group[0].interrupt()
		s.wait(beat)
		late := group[2].call(smallCall)
		s.require(early.interrupted() && late.interrupted(), "the calls have %v and %v", early.failure, late.failure)
		var resumed []*work
		for _, t := range group {
			t.next = 0
			resumed = append(resumed, t.resume())
		}
		s.wait(beat)
		s.require(!slices.ContainsFunc(resumed, func(k *work) bool { return k.among == nil }), "not all have resumed")
	})
}

func TestMembersThatAllInterruptResumeOnce(t *testing.T) {
	tell(t, 20, singles(3), func(s story) {
		s.slowness = beat / 10 // Calls are quicker than the view change.
		var early []*work
		for _, t := range s.openEverywhere(2) {
			t.interrupt()
			early = append(early, t.resume())
		}
		s.wait(2 * beat)
		for _, k := range early {
			s.require(k.interrupted(), "%v has ended before the interruption that it was to follow", k)
		}
	})
}

func TestAnInterruptionEndsAPairThatIsOpenedDuringTheViewChange(t *testing.T) {
	tell(t, 20, singles(3), func(s story) {
		group := s.openEverywhere(2)
		var send *work
		s.on(accept, 1, func(_, _ *worker) { send = s.open(s.workers[1], 4, group[1], 1, 2).call(broadcastCall) })
		group[0].interrupt()
		s.wait(beat)
		s.require(send.interrupted(), "the send still waits")
	})
}

func TestOfReplicasThatEvictEachOtherOneStays(t *testing.T) {
	for _, n := range []int{2, 3, 12} {
		tell(t, 10, singles(n), func(s story) {
			for _, w := range s.workers {
				for _, other := range s.allBut(w) {
					w.replicas[0].evict(other.replicas[0].id)
				}
			}
			s.wait(beat)
			s.requireJobOf(s.workers[:1])
		})
	}
}

func TestAnEvictionThatMissesAViewChangeGetsTheNext(t *testing.T) {
	tell(t, 20, singles(4), func(s story) {
		s.on(accept, 1, func(_, _ *worker) { s.workers[1].replicas[0].evict(0) })
		s.crash(s.workers[3])
		s.wait(beat)
		s.requireJobOf(s.workers[1:3])
	})
}

// The victim holds a lease when the others die. Had they gone on without it, it would now make a second job.
func TestAnEvictedWorkerThatNeverHearsIsWaitedForLikeAnySilentOne(t *testing.T) {
	tell(t, 20, singles(3), func(s story) {
		victim := s.workers[2]
		s.on(accept, 1, func(_, _ *worker) { s.partition([]*worker{victim}, bothWays, everything, deadline) })
		s.workers[0].replicas[0].evict(2)
		s.wait(timeout / 2)
		s.require(inView(s.workers[0].view, victim), "the others have gone on within the victim's lease")
		s.wait(timeout)
		s.requireJobOf(s.workers[:2])
	})
}

func TestAStragglerIsEvictedOnlyOnceAMajorityIsOverdue(t *testing.T) {
	job := singles(5)
	job.patience = beat
	tell(t, 20, job, func(s story) {
		group := s.openEverywhere(2)
		first := group[4].call(largeCall)
		group[3].call(largeCall)
		s.wait(3 * beat)
		s.requireJobOf(s.workers)
		group[2].call(largeCall)
		s.wait(beat / 2)
		group[1].call(largeCall)
		s.wait(beat)
		s.requireJobOf(s.workers[1:])
		s.require(first.among != nil, "the call has not succeeded")
	})
}

func TestADeadlineNamesThoseWhoHadNotBegunTheCall(t *testing.T) {
	job := singles(4)
	job.deadlines = true
	tell(t, 10, job, func(s story) {
		group := s.openEverywhere(2)
		var last *work
		for i, calls := range []int{agree.Window + 1, agree.Window + 2, agree.Window + 2} {
			for range calls {
				last = group[i].call(smallCall)
			}
		}
		last.cancel()
		s.wait(beat)
		s.require(slices.Equal(last.failure.GetRollCall().GetMissing(), []uint32{0, 3}), "the failure is %v", last.failure)

		// A later verdict repeats the failure, and the simulator checks that a latecomer gets the same.
		s.breakLink(s.workers[0], s.workers[1], 0)
		s.wait(beat)
		s.require(group[0].call(smallCall).failure != nil, "the latecomer's call has not failed")
		s.wait(beat)
	})
}

func TestAMemberThatComesLateGetsTheFailureThatWasBeforeAnInterruption(t *testing.T) {
	tell(t, 20, singles(3), func(s story) {
		group := s.openEverywhere(2)
		early := group[0].call(smallCall)
		early.cancel()
		s.wait(beat)
		group[0].interrupt()
		s.wait(beat)
		clear(group[2].r.generations) // The program has not heard of the interruption.
		late := group[2].call(smallCall)
		s.require(late.failure.GetCause() == early.failure.GetCause(), "the call has %v and %v", early.failure, late.failure)
		s.require(group[2].call(smallCall).interrupted(), "the next call is not interrupted")
	})
}

func TestACallThatResumesEarlyDoesNotTakeTheFailureOfAnother(t *testing.T) {
	tell(t, 20, singles(3), func(s story) {
		group := s.openEverywhere(2)
		group[0].call(smallCall).cancel()
		s.wait(beat)
		group[1].interrupt()
		early := group[1].resume()
		s.wait(beat)
		s.require(early.interrupted(), "it has %v", early.failure)
	})
}

func TestAMemberThatIsHeldUpIsEvictedOnlyAfterTwiceTheTimeout(t *testing.T) {
	job := singles(5)
	job.patience = 2 * beat
	tell(t, 20, job, func(s story) {
		group, other := s.openEverywhere(2), s.openEverywhere(3)
		other[3].call(largeCall)
		for _, t := range group[:3] {
			t.call(largeCall)
		}
		s.wait(3 * beat)
		s.requireJobOf(s.workers[:4])
		s.wait(2 * beat)
		s.requireJobOf(s.workers[:3])
	})
}
