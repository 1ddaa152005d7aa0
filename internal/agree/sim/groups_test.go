package sim

import (
	"slices"
	"testing"

	"github.com/rondo-go/rondo/internal/agree"
	pb "github.com/rondo-go/rondo/messages"
)

// singles is an idle job with one replica in each worker.
func singles(workers int) setup {
	job := idle(workers)
	job.replicas = 1
	return job
}

// open makes a group at one worker's replica. The story makes its calls.
func (s story) open(w *worker, id uint64, parent *thread, members ...uint32) *thread {
	r := w.replicas[0]
	t := &thread{r: r, id: id, parent: parent, first: members, ended: true}
	var parentID uint64
	if parent != nil {
		parentID = parent.id
	}
	t.group, t.seen = r.ledger.Open(id, parentID, 1, members)
	r.afterInput()
	return t
}

// openEverywhere makes a group of all replicas, and returns it by worker.
func (s story) openEverywhere(id uint64) []*thread {
	var threads []*thread
	for _, w := range s.workers {
		threads = append(threads, s.open(w, id, nil, w.replicas[0].main.first...))
	}
	return threads
}

func (t *thread) close() {
	t.r.quitting = true
	t.r.ledger.Close(t.group)
	t.r.afterInput()
}

func (t *thread) call(shape shape) *work {
	k := &work{t: t, number: t.next, shape: shape, requireAll: t.parent != nil, call: agree.Entry{Signature: 1}}
	t.begin(k)
	t.r.afterInput()
	return k
}

func countRecords(report *pb.Report) (n int) {
	for _, replica := range report.GetReplicas() {
		n += len(replica.GetGroups())
	}
	return n
}

func TestAViewChangeCarriesOnlyTheGroupsThatChanged(t *testing.T) {
	const count = 200
	tell(t, 5, singles(4), func(s story) {
		var groups [][]*thread
		for i := range uint64(count) {
			groups = append(groups, s.openEverywhere(2+i))
		}
		groups[0][0].close() // The leader hears of every group.
		s.wait(beat)
		w := s.workers[2]
		w.records = 0
		for _, threads := range groups[1:21] {
			threads[2].close()
			s.wait(beat)
			s.require(threads[2].group.Closed() && len(threads[1].group.Team().Members) == 3, "the group is not closed")
		}
		s.require(w.records <= 2*20, "20 view changes took %d records", w.records)

		// The next leader has none of the records, and the death touches every group.
		s.crash(s.workers[0])
		s.wait(beat)
		s.requireJobOf(s.workers[1:])
		for _, threads := range groups[21:] {
			s.require(len(threads[2].group.Team().Members) == 3, "group %d keeps its dead member", threads[2].id)
		}
	})
}

func TestAResultKeptSinceAnEarlierViewChangeIsFetched(t *testing.T) {
	tell(t, 20, singles(3), func(s story) {
		group, other := s.openEverywhere(2), s.openEverywhere(3)
		s.partition(s.workers[1:2], inbound, data, timeout/2).holds = true
		calls := []*work{group[0].call(smallCall), group[1].call(smallCall), group[2].call(smallCall)}
		s.wait(beat / 5)
		other[0].close()
		s.wait(beat / 5)
		s.require(calls[2].returned && !calls[1].returned, "the second worker should be behind")
		s.crash(s.workers[0])
		s.wait(beat)
		s.require(calls[1].returned && calls[1].buffer == calls[2].buffer, "the second worker lacks the result")
	})
}

func TestClosingAGroupEndsAPairThatTheCloserNeverOpened(t *testing.T) {
	tell(t, 20, singles(3), func(s story) {
		group, other := s.openEverywhere(2), s.openEverywhere(3)
		send := s.open(s.workers[0], 4, group[0], 0, 1).call(broadcastCall)
		s.wait(beat)
		other[0].close() // After this the pair's record does not change.
		s.wait(beat)
		group[1].close()
		s.wait(beat)
		s.require(send.returned, "the send still waits for a member that has closed the group")
	})
}

func TestAMessageThatWasReceivedStandsWhenTheReceiverClosesTheGroup(t *testing.T) {
	tell(t, 40, singles(3), func(s story) {
		group, other := s.openEverywhere(2), s.openEverywhere(3)
		sender := s.open(s.workers[0], 4, group[0], 0, 1)
		receiver := s.open(s.workers[1], 4, group[1], 0, 1)
		send := sender.call(broadcastCall)
		s.wait(beat / 5)
		s.partition(s.workers[:1], inbound, data, timeout/2).holds = true
		receive := receiver.call(broadcastCall)
		s.wait(beat / 5)
		other[0].close() // After this the pair's records do not change.
		s.wait(beat / 5)
		s.require(receive.returned && !send.returned, "only the receiver should have returned")
		group[1].close()
		s.wait(beat)
		s.require(send.returned && !s.outcomes[send.key()][0].failed, "the send has not succeeded")
	})
}

// The members of a large group are in no report, and the leader here is not one of them.
func TestALargeGroupLosesAMemberThoughTheWorkerThatIsAskedForItsListDies(t *testing.T) {
	tell(t, 20, singles(14), func(s story) {
		members := slices.Clone(s.workers[0].replicas[0].main.first[1:])
		slices.Reverse(members)
		var threads []*thread
		for _, w := range s.workers[1:] {
			threads = append(threads, s.open(w, 2, nil, members...))
		}
		asked, victim := s.workers[1], s.workers[13]
		s.on(listWanted, 1, func(_, w *worker) {
			s.require(w == asked, "%v is asked for the list", w)
			s.crash(w)
		})
		s.crash(victim)
		s.wait(beat)
		s.requireJobOf(s.allBut(asked, victim))
		for _, t := range threads[1:12] {
			s.require(slices.Equal(t.group.Team().Members, members[1:12]), "%v has the members %v", t.r, t.group.Team().Members)
		}
	})
}
