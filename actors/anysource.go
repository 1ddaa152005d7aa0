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

// matchDue is the replica's note to itself to look for senders. One look serves all that has happened meanwhile.
type matchDue struct{}

func (r *replicaActor) matchSoon() {
	if !r.matching && len(r.unmatched) > 0 {
		r.matching = true
		r.address.Pass(matchDue{})
	}
}

// unmatch passes over a sender that has gone. It runs within the ledger, which takes no input meanwhile.
func (r *replicaActor) unmatch(t *Task) {
	t.group = nil
	r.unmatched = slices.Insert(r.unmatched, 0, t)
	r.matchSoon()
}

// match finds senders for the transfers that wait, oldest first.
func (r *replicaActor) match() {
	r.matching = false
	waiting := r.unmatched
	r.unmatched = nil
	exhausted := map[uint64]bool{} // The channels with no more senders.
	for _, t := range waiting {
		switch {
		case !t.AnySender && (!exhausted[t.Channel] || r.doomed(t)):
			r.enter(t)
		case t.AnySender && (r.endUnmatched(t) || !exhausted[t.Channel] && r.matchOne(t)):
		default:
			exhausted[t.Channel] = true
			r.unmatched = append(r.unmatched, t)
		}
	}
	r.listen(len(r.unmatched) > 0)
}

func (r *replicaActor) listen(wanted bool) {
	if wanted != r.listening {
		r.listening = wanted
		r.reducer.Pass(reducers.Listen(wanted))
	}
}

// doomed reports whether a receive from one member is going to fail, and so need not wait for its turn.
func (r *replicaActor) doomed(t *Task) bool {
	parent := r.groups[t.Parent]
	return t.Objection != nil || !parent.usable() || r.leaving || !slices.Contains(parent.log.Team().Members, t.Team.Members[0])
}

// endUnmatched ends a transfer that should wait no longer. No other member knows of it, so that needs no verdict.
func (r *replicaActor) endUnmatched(t *Task) (ended bool) {
	switch parent := r.groups[t.Parent]; {
	case !parent.usable() || r.leaving:
		t.finish(errGroupClosed)
	case t.ctx.Err() != nil:
		t.outcome.Failure = t.cancelled()
		t.finish(nil)
	case len(parent.log.Team().Members) == 1:
		failure := &pb.Failure{Cause: pb.Failure_CAUSE_RESIZED, Replica: r.id, Text: "no other member is left to send " + t.Planner.Describe()}
		t.outcome.Failure = failure
		t.finish(nil)
	default:
		return false
	}
	return true
}

func (r *replicaActor) matchOne(t *Task) bool {
	members := r.groups[t.Parent].log.Team().Members
	sender, found := r.port.Early.Earliest(func(key link.Key, from uint32) bool {
		if key.Group != t.Channel^uint64(from) || r.stale(key) {
			return false
		}
		log := r.ledger.Log(key.Group)
		return (log == nil || key.Call >= log.Begun()) && slices.Contains(members, from)
	})
	if found {
		t.Reset()
		t.Objection = nil
		t.routes = nil
		t.Planner.ReceiveFrom(sender)
		r.enter(t)
	}
	return found
}
