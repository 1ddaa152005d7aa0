package agree

import (
	"slices"

	pb "github.com/rondo-go/rondo/messages"
)

// roster lists the workers of the installed view, and says which are dead.
type roster struct {
	id    uint64 // of this worker
	view  *pb.View
	peers []*peer // the view's workers, this one included, then those that departed with it
	byID  map[uint64]*peer
}

// peer is one worker of the roster. Each part of the Machine keeps whatever else
// it knows of that worker in a slice of its own, at the peer's index.
type peer struct {
	id     uint64
	index  int // its place among the peers, which for a member is its place in the view
	member bool
	dead   bool   // proven so, by this worker or another
	epoch  uint64 // the latest that it was seen in
}

func isDead(p *peer) bool { return p.dead }

// adopt moves to the view of a decision. Known deaths carry over.
func (r *roster) adopt(d *pb.Decision) {
	old := r.byID
	r.view = d.GetView()
	r.peers = nil
	r.byID = map[uint64]*peer{}
	add := func(id uint64, member bool) {
		p := old[id]
		if p == nil {
			p = &peer{id: id}
		}
		p.index = len(r.peers)
		p.member = member
		r.peers = append(r.peers, p)
		r.byID[id] = p
	}
	for _, member := range r.view.GetMembers() {
		add(member.GetWorker().GetId(), true)
	}
	for _, id := range d.GetDeparted() {
		add(id, false)
	}
}

func (r *roster) epoch() uint64 { return r.view.GetEpoch() }

// follows reports whether d is the decision that comes after this view.
func (r *roster) follows(d *pb.Decision) bool { return d.GetView().GetEpoch() == r.epoch()+1 }

// isMember reports whether this worker is in the view.
func (r *roster) isMember() bool {
	self := r.byID[r.id]
	return self != nil && self.member
}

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
		}
	}
}

// which lists the members for which pick holds.
func (r *roster) which(pick func(*peer) bool) []uint64 {
	var ids []uint64
	for _, p := range r.members() {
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
