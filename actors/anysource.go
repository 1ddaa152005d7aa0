package actors

import (
	"slices"

	"github.com/rondo-go/rondo/internal/link"
	pb "github.com/rondo-go/rondo/messages"
	"github.com/rondo-go/rondo/reducers"
)

// A transfer from any member waits outside the ledger until the first frame of a Send comes. It then becomes an ordinary
// transfer from that sender, so the protocol needs no rule for it. Later receives with its tag wait behind it, so that
// receives take messages in the order in which they were begun.

// receive begins the receiving end of a transfer.
func (r *replicaActor) receive(t *Task) {
	if !t.AnySender && r.unmatched.first(t.Channel) == nil {
		r.enter(t)
		return
	}
	r.unmatched.serial++
	t.serial = r.unmatched.serial
	r.unmatched.add(t)
	r.review(t)
}

// review ends the wait of a receive that is going to fail, and then finds senders for those on its channel.
func (r *replicaActor) review(t *Task) {
	r.dismiss(t)
	r.match(t.Channel)
	r.listen()
}

// matchDue is the replica's note to itself to review every receive that waits. One review serves all that has happened
// meanwhile.
type matchDue struct{}

// matchSoon follows a change to the replica's groups.
func (r *replicaActor) matchSoon() {
	if !r.unmatched.reviewing && len(r.unmatched.queues) > 0 {
		r.unmatched.reviewing = true
		r.address.Pass(matchDue{})
	}
}

func (r *replicaActor) matchAll() {
	r.unmatched.reviewing = false
	for channel, queue := range r.unmatched.queues {
		for _, t := range slices.Clone(queue) {
			r.dismiss(t)
		}
		r.match(channel)
	}
	r.listen()
}

// matchArrivals looks only at the channels that have news, so its cost does not grow with the receives that wait.
func (r *replicaActor) matchArrivals() {
	for channel := range r.port.Early.TakeNews() {
		r.match(channel)
	}
	r.listen()
}

// match finds senders for the receives on a channel, oldest first.
func (r *replicaActor) match(channel uint64) {
	for t := r.unmatched.first(channel); t != nil; t = r.unmatched.first(channel) {
		if r.dismiss(t) {
			continue
		}
		if t.AnySender && !r.findSender(t) {
			return
		}
		r.unmatched.remove(t)
		r.enter(t)
	}
}

func (r *replicaActor) findSender(t *Task) bool {
	members := r.groups[t.Parent].log.Team().Members
	sender, found := r.port.Early.Earliest(t.Channel, func(key link.Key, from uint32) bool {
		log := r.ledger.Log(key.Group)
		return !r.stale(key) && (log == nil || key.Call >= log.Begun()) && slices.Contains(members, from)
	})
	if found {
		t.Reset()
		t.Objection = nil
		t.routes = nil
		t.stall = stall{}
		t.entry.label = nil // It names the group of the two ends.
		t.Planner.ReceiveFrom(sender)
	}
	return found
}

// passesOver reports whether a call's failure is only its sender's, so that a receive from any member should wait on.
func (t *Task) passesOver(failure *pb.Failure) bool {
	cause := failure.GetCause()
	if !t.AnySender || failure == nil || cause == pb.Failure_CAUSE_MISMATCH || cause == pb.Failure_CAUSE_INTERRUPTED {
		return false
	}
	return cause == pb.Failure_CAUSE_RESIZED || failure.GetReplica() == t.Team.Members[0]
}

// unmatch puts a receive back in its queue. It runs within the ledger, which takes no input meanwhile.
func (r *replicaActor) unmatch(t *Task) {
	t.Detach()
	t.group = nil
	t.stall = stall{}
	r.unmatched.add(t)
	r.wantsTick.Store(true)
	r.matchSoon()
}

func (r *replicaActor) listen() {
	if wanted := len(r.unmatched.queues) > 0; wanted != r.unmatched.listening {
		r.unmatched.listening = wanted
		r.reducer.Pass(reducers.Listen(wanted))
	}
}

// dismiss takes a receive out of its queue if it is going to fail, and reports whether it did. No other member knows of one
// from any member, so that needs no verdict.
func (r *replicaActor) dismiss(t *Task) bool {
	if !r.doomed(t) {
		return false
	}
	r.unmatched.remove(t)
	if t.AnySender {
		r.recordEnd(t, true)
	}
	switch {
	case !t.AnySender:
		r.enter(t)
	case r.withdrawn:
	case r.leaving || !r.groups[t.Parent].usable():
		t.finish(errGroupClosed)
	case r.groups[t.Parent].log.Interruption() != nil:
		t.outcome.Failure = r.groups[t.Parent].log.Interruption()
		t.finish(nil)
	case t.ctx.Err() != nil:
		t.outcome.Failure = t.cancelled()
		t.finish(nil)
	default:
		text := "no other member is left to send to " + t.Planner.Describe()
		t.outcome.Failure = &pb.Failure{Cause: pb.Failure_CAUSE_RESIZED, Replica: r.id, Text: text}
		t.finish(nil)
	}
	return true
}

func (r *replicaActor) doomed(t *Task) bool {
	parent := r.groups[t.Parent]
	if r.leaving || !parent.usable() || parent.log.Interruption() != nil {
		return true
	}
	members := parent.log.Team().Members
	if t.AnySender {
		return t.ctx.Err() != nil || len(members) == 1
	}
	return t.Objection != nil || !slices.Contains(members, t.Team.Members[0])
}
