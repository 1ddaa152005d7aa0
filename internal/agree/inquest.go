package agree

import (
	"maps"
	"slices"
	"time"

	pb "github.com/rondo-go/rondo/messages"
)

// inquest is this worker's part in turning refused connections into proof of death.
//
// A firewall that rejects new connections refuses just as a dead worker's host
// does, but only a death also closes every connection that is open. So a worker
// that is refused tells the first member that it can, which asks all the others.
// The refusal becomes proof once none of them has a connection with the suspect.
// Until then it counts as silence, and has no lasting effect.
type inquest struct {
	*node
	detector inquestDetector
	untold   func(*peer) bool // a joiner that has yet to hear that it is admitted

	told     uint64               // the worker that has been told of all this one's refusals
	asker    uint64               // the worker whose inquest it last answered
	suspects map[uint64]*evidence // in the inquest that this worker holds itself
	asked    bool                 // it has asked the others about all of those
	awaited  cursor               // the witness that it last had to wait for
	repeats  pacer
}

// inquestDetector is what an inquest needs of the failure detector.
type inquestDetector interface {
	refusing(*peer) bool
	refused() []*peer
	trusts(*peer) bool
	silent(*peer) bool
	fresh(at time.Duration) bool
	ask(*peer)
}

// evidence is what is known against one suspect.
type evidence struct {
	refused      time.Duration   // when a member last said that it was refused
	disconnected []time.Duration // by peer index: when each last said that it has no connection
}

// reset begins a new epoch.
func (q *inquest) reset() {
	q.told = 0
	q.asker = 0
	q.suspects = nil
	q.asked = false
	q.awaited = 0
	q.repeats = pacer{}
}

func (q *inquest) idle() bool { return len(q.suspects) == 0 }

// onRefusal has a refusal passed on if it is news. It must come before the
// detector hears of that refusal.
func (q *inquest) onRefusal(p *peer) {
	if !q.detector.refusing(p) {
		q.told = 0
	}
}

func (q *inquest) advance() {
	for _, p := range q.detector.refused() {
		// A worker that has left has no vote and leads no ballot, so its own view of
		// a death, or another's view of its death, cannot split the job.
		if !p.member || !q.isMember() {
			q.markDead(p.id)
		}
	}
	if !q.isMember() {
		return
	}
	if len(q.detector.refused()) > 0 {
		q.reportRefusals()
	}
	q.hold()
}

// reportRefusals tells the member that should hold the inquest, once.
func (q *inquest) reportRefusals() {
	holder := q.first(func(p *peer) bool { return q.detector.trusts(p) && !q.detector.refusing(p) }).id
	if q.told == holder {
		return
	}
	q.told = holder
	q.testify(holder, nil)
	if q.asker != holder && q.livingOther(q.asker) != nil {
		// The asker may know better: this worker gets no proof from a holder that it never met.
		q.testify(q.asker, nil)
	}
	if holder != q.id {
		q.detector.ask(q.byID[holder]) // If it does not answer, another must hold the inquest.
	}
}

func (q *inquest) onInquest(from *peer, inquest *pb.Inquest) {
	q.asker = from.id
	q.testify(from.id, inquest.GetWorkers())
}

// testify tells a worker of this one's refusals, and of the suspects it asked about.
func (q *inquest) testify(to uint64, suspects []uint64) {
	testimony := &pb.Testimony{Refused: q.which(q.detector.refusing)}
	named := setOf(suspects)
	inQuestion := func(p *peer) bool { return p.id != q.id && (q.detector.refusing(p) || named[p.id]) }
	for _, id := range q.which(inQuestion) {
		if q.fx.Connected(id) {
			q.fx.Probe(id) // If the connection is about to close, the refusal that follows is passed on.
		} else {
			testimony.Disconnected = append(testimony.Disconnected, id)
		}
	}
	q.send(to, &pb.Control{Body: &pb.Control_Testimony{Testimony: testimony}})
}

func (q *inquest) onTestimony(from *peer, testimony *pb.Testimony) {
	for _, id := range testimony.GetRefused() {
		if p := q.livingOther(id); p != nil && p.member {
			q.open(id).refused = q.now
		}
	}
	for _, id := range testimony.GetDisconnected() {
		if e := q.suspects[id]; e != nil {
			e.disconnected[from.index] = q.now
		}
	}
}

func (q *inquest) open(suspect uint64) *evidence {
	if q.suspects == nil {
		q.suspects = map[uint64]*evidence{}
	}
	if q.suspects[suspect] == nil {
		q.suspects[suspect] = &evidence{disconnected: slices.Repeat([]time.Duration{never}, len(q.peers))}
		q.asked = false
	}
	return q.suspects[suspect]
}

// hold finds all the suspects dead or none, because one that lives has a say on the rest.
func (q *inquest) hold() {
	if len(q.suspects) == 0 {
		return
	}
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(q.suspects)), func(id uint64) bool { return q.byID[id].dead })
	cases := make([]*evidence, len(names))
	for i, id := range names {
		cases[i] = q.suspects[id]
	}
	testified := func(witness *peer) bool {
		return !slices.ContainsFunc(cases, func(e *evidence) bool { return !q.detector.fresh(e.disconnected[witness.index]) })
	}
	awaited := func(p *peer) bool { return q.isWitness(p) && !testified(p) }
	// † One open connection anywhere shows that a suspect lives. A majority need not
	// wait for the silent, since it may evict them.
	mustWait := q.awaited.finds(q.members(), func(p *peer) bool { return !q.detector.silent(p) && awaited(p) }) ||
		!q.majority(testified) && q.anyMember(awaited)
	if !mustWait {
		q.markDead(names...)
		q.suspects = nil
		return
	}
	if !q.asked {
		q.asked = true
		for _, id := range q.which(awaited) {
			q.send(id, &pb.Control{Body: &pb.Control_Inquest{Inquest: &pb.Inquest{Workers: names}}})
		}
	}
}

// isWitness reports whether the inquest needs to hear from a member. A joiner may
// be told nothing until the dead are known, so it cannot be waited for.
func (q *inquest) isWitness(p *peer) bool {
	return !p.dead && q.suspects[p.id] == nil && !q.untold(p)
}

// tick makes good lost messages, and drops the suspects that refuse nobody any more.
func (q *inquest) tick() {
	if q.idle() && len(q.detector.refused()) == 0 {
		q.repeats = pacer{}
	} else if q.repeats.due(q.node) {
		q.told = 0
		q.asked = false
	}
	maps.DeleteFunc(q.suspects, func(_ uint64, e *evidence) bool { return !q.detector.fresh(e.refused) })
}
