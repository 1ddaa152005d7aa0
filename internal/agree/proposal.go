package agree

import (
	"slices"

	pb "github.com/rondo-go/rondo/messages"
)

// proposal returns what the ballot may propose, or nil while it must wait.
func (r *proposer) proposal() *pb.Decision {
	b := r.ballot
	if !r.quorum(b.promisedBy) {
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
		} else if !p.dead && !r.foundSilent(p) {
			return nil
		}
	}
	return r.complete(decide(r.view, reports), reports)
}

// complete gives a decision the results that reports withheld, or asks for them
// and returns nil. A worker that is asked counts as not having promised until it
// answers, so the ballot waits for it, or goes on without it, as for any other.
func (r *proposer) complete(d *pb.Decision, reports []*archive) *pb.Decision {
	lacking := r.fetched.fill(d)
	for i, p := range r.members() {
		if reports[i] == nil {
			continue
		}
		if wanted := lacking.takeFrom(reports[i]); wanted != nil {
			r.owed[p.id] = wanted
			delete(r.ballot.promises, p.id)
			r.prepare(p)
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
	return r.majority(func(p *peer) bool {
		return slices.Contains(r.ballot.promises[p.id].GetSilent(), absent.id)
	})
}
