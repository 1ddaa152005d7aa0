package agree

import (
	"slices"

	pb "github.com/rondo-go/rondo/messages"
)

// proposal returns what the ballot may propose, or nil while it must wait.
func (r *proposer) proposal() *pb.Decision {
	b := r.ballot
	if !b.inherits && b.awaited.finds(r.members(), r.awaits) || !r.quorumOf(len(b.promises), b.promisedBy) {
		return nil
	}
	// † Without a lease, the dead may have evicted these workers and finished.
	if !r.majority(b.promisedBy) && !r.leasesSuffice() {
		return nil
	}
	var latest *pb.Accept
	for _, p := range r.members() {
		if a := b.promises[p.id].GetAccepted(); compareBallots(a.GetBallot(), latest.GetBallot()) > 0 {
			latest = a
		}
	}
	if latest != nil {
		return latest.GetDecision()
	}
	reports := make([]*archive, len(r.members()))
	for i, p := range r.members() {
		if b.promisedBy(p) {
			reports[i] = r.reports[p.id]
		} else if r.awaits(p) {
			return nil
		}
	}
	census := takeCensus(r.view, reports, r.fetched.lists)
	d := census.decide()
	// † A group whose members are not known would get no verdict.
	if wanted := census.listsWanted(); len(wanted) > 0 {
		r.fetchLists(wanted)
		return nil
	}
	return r.complete(d, reports)
}

// awaits reports whether a new proposal must wait for a member's promise.
func (r *proposer) awaits(p *peer) bool {
	return !r.ballot.promisedBy(p) && !p.dead && !r.foundSilent(p)
}

// fetch asks a worker for what its report withheld. It counts as not having promised
// until it answers, so the ballot waits for it, or goes on without it, as for any other.
func (r *proposer) fetch(p *peer, wanted *pb.Results) {
	r.owed[p.id] = wanted
	r.ballot.discount(p.id)
	r.prepare(p)
}

// fetchLists asks for the members of some groups, given by the replica that knows them.
func (r *proposer) fetchLists(wanted map[uint32][]*pb.GroupMembers) {
	for place, member := range r.view.GetMembers() {
		var lists []*pb.GroupMembers
		for _, id := range member.GetReplicas() {
			lists = append(lists, wanted[id]...)
		}
		if lists != nil {
			r.fetch(r.peers[place], &pb.Results{Lists: lists})
		}
	}
}

// complete gives a decision the results that reports withheld, or asks for them
// and returns nil.
func (r *proposer) complete(d *pb.Decision, reports []*archive) *pb.Decision {
	lacking := r.fetched.fill(d)
	for i, p := range r.members() {
		if reports[i] == nil {
			continue
		}
		if wanted := lacking.takeFrom(reports[i]); wanted != nil {
			r.fetch(p, wanted)
			d = nil
		}
	}
	return d
}

// leasesSuffice reports whether the leases of the living show that the dead cannot
// have gone on without them. One lease is enough if its holder stays, for no
// call of the whole job ends without it. † A leaver's is not: the dead may have
// let it go, evicted the rest and finished.
func (r *proposer) leasesSuffice() bool {
	leased := func(p *peer) bool { return r.ballot.promises[p.id].GetLeased() }
	stays := func(p *peer) bool {
		return slices.ContainsFunc(r.reports[p.id].latest.GetReplicas(), func(replica *pb.ReplicaReport) bool { return !replica.GetLeaving() })
	}
	return r.anyMember(func(p *peer) bool { return leased(p) && stays(p) }) || r.quorum(leased)
}

// foundSilent reports whether a majority has given up on a worker.
func (r *proposer) foundSilent(absent *peer) bool {
	return 2*r.ballot.accusers[absent.id] >= len(r.members()) && r.majority(func(p *peer) bool {
		return slices.Contains(r.ballot.promises[p.id].GetSilent(), absent.id)
	})
}
