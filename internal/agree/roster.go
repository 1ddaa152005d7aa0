package agree

import (
	"slices"

	pb "github.com/rondo-go/rondo/messages"
)

// roster lists the workers of the installed view, and says which are dead.
type roster struct {
	id    uint64 // of this worker
	self  *peer  // this worker, or nil if it is not among the peers
	view  *pb.View
	peers []*peer // the view's workers, this one included, then those that departed with it
	byID  map[uint64]*peer
	dead  []uint64 // the members that are; messages share it, so it is only appended to
}

// peer is one worker of the roster. Each part of the Machine keeps whatever else
// it knows of that worker in a slice of its own, at the peer's index.
type peer struct {
	id       uint64
	index    int // its place among the peers, which for a member is its place in the view
	member   bool
	admitted bool   // by the decision that made the view
	dead     bool   // proven so, by this worker or another
	epoch    uint64 // the latest that it was seen in
}

// adopt moves to the view of a decision, and returns the workers that are new to the
// roster. Known deaths carry over.
func (r *roster) adopt(d *pb.Decision) (strangers []*pb.Worker) {
	old := r.peers
	r.view = d.GetView()
	r.peers = make([]*peer, 0, len(r.view.GetMembers())+len(d.GetDeparted()))
	r.dead = nil
	for _, member := range r.view.GetMembers() {
		if !r.enlist(member.GetWorker().GetId(), true) {
			strangers = append(strangers, member.GetWorker())
		}
	}
	for _, id := range d.GetDeparted() {
		r.enlist(id, false)
	}
	for _, p := range old {
		if p.index >= len(r.peers) || r.peers[p.index] != p {
			delete(r.byID, p.id)
		}
	}
	for _, id := range d.GetAdmitted() {
		if p := r.byID[id]; p != nil {
			p.admitted = true
		}
	}
	r.self = r.byID[r.id]
	return strangers
}

// enlist gives a worker the next index, and reports whether it was known.
func (r *roster) enlist(id uint64, member bool) (known bool) {
	p, known := r.byID[id]
	if !known {
		p = &peer{id: id}
		r.byID[id] = p
	}
	p.index = len(r.peers)
	p.member = member
	p.admitted = false
	r.peers = append(r.peers, p)
	if p.dead && member {
		r.dead = append(r.dead, id)
	}
	return known
}

// large reports whether the view is too large for each worker to talk to every other.
func (r *roster) large() bool { return len(r.members()) > smallView }

// manyPeers is like large, but counts the departed, who may be all of a large job.
func (r *roster) manyPeers() bool { return len(r.peers) > smallView }

func (r *roster) epoch() uint64 { return r.view.GetEpoch() }

// follows reports whether d is the decision that comes after this view.
func (r *roster) follows(d *pb.Decision) bool { return d.GetView().GetEpoch() == r.epoch()+1 }

// isMember reports whether this worker is in the view.
func (r *roster) isMember() bool { return r.self != nil && r.self.member }

// hasDeparted reports whether this worker left cleanly when the view was made.
func (r *roster) hasDeparted() bool { return r.self != nil && !r.self.member }

// members returns the workers of the view, in its order.
func (r *roster) members() []*peer { return r.peers[:len(r.view.GetMembers())] }

// departed returns the workers that left cleanly when the view was made.
func (r *roster) departed() []*peer { return r.peers[len(r.view.GetMembers()):] }

// livingOther returns a peer, or nil if it is unknown, dead or this worker.
func (r *roster) livingOther(id uint64) *peer {
	if p := r.byID[id]; p != nil && !p.dead && id != r.id {
		return p
	}
	return nil
}

// markDead records proof that workers are dead. It is never taken back.
func (r *roster) markDead(workers ...uint64) {
	for _, id := range workers {
		if p := r.livingOther(id); p != nil {
			p.dead = true
			if p.member {
				r.dead = append(r.dead, id)
			}
		}
	}
}

// which lists the members for which pick holds.
func (r *roster) which(pick func(*peer) bool) []uint64 { return idsOf(r.members(), pick) }

// first returns the first member for which pick holds. There must be one.
func (r *roster) first(pick func(*peer) bool) *peer {
	return r.peers[slices.IndexFunc(r.members(), pick)]
}

func idsOf(peers []*peer, pick func(*peer) bool) []uint64 {
	var ids []uint64
	for _, p := range peers {
		if pick(p) {
			ids = append(ids, p.id)
		}
	}
	return ids
}

func (r *roster) anyMember(pick func(*peer) bool) bool {
	return slices.ContainsFunc(r.members(), pick)
}

// majority reports whether pick holds for more than half of the view's
// workers, or for half of them with the first among those.
func (r *roster) majority(pick func(*peer) bool) bool {
	count := 0
	for _, p := range r.members() {
		if pick(p) {
			count++
		}
	}
	n := len(r.members())
	return 2*count > n || 2*count == n && pick(r.members()[0])
}

func hasWorker(view *pb.View, id uint64) bool {
	return slices.ContainsFunc(view.GetMembers(), func(m *pb.Member) bool { return m.GetWorker().GetId() == id })
}
