package agree

import pb "github.com/rondo-go/rondo/messages"

// proposer is the Paxos proposer of one view change. It acts only while this
// worker takes itself for the leader.
type proposer struct {
	*node
	highest uint64  // the highest round seen
	outbid  bool    // it opens no new ballot before the next tick
	ballot  *ballot // the one that it leads, or nil
	repeats pacer   // of the ballot's present question

	// What it has gathered outlives a ballot, because paused ledgers do not change.
	reports map[uint64]*archive
	fetched results
	owed    map[uint64]*pb.Results // what it has asked of each worker, and has yet to get

	previous map[uint64]*archive // the reports that it gathered in the epoch before
}

func newProposer(n *node, previous map[uint64]*archive) *proposer {
	return &proposer{node: n, previous: previous, reports: map[uint64]*archive{}, fetched: newResults(), owed: map[uint64]*pb.Results{}}
}

// observe notes another's ballot, which the next of this worker must exceed.
func (r *proposer) observe(b *pb.Ballot) { r.highest = max(r.highest, b.GetRound()) }

func (r *proposer) resign() { r.ballot = nil }

func (r *proposer) tick() {
	r.outbid = false
	if r.ballot != nil && r.repeats.due(r.node) {
		r.broadcast()
	}
}

// lead drives the view change as far as the answers so far allow, and returns
// the decision once it is chosen.
func (r *proposer) lead(dead []uint64) *pb.Decision {
	b := r.ballot
	switch {
	case b == nil || len(dead) != len(b.GetDead()):
		// † A ballot's quorum may rest on its dead, whom its promises fence off.
		// New proof therefore needs new promises.
		r.openBallot(dead)
	case b.proposal == nil:
		if d := r.proposal(); d != nil {
			b.proposal = &pb.Accept{Ballot: b.Ballot, Decision: d}
			r.repeats = pacer{}
			r.broadcast()
		}
	case r.quorumOf(len(b.accepted), b.acceptedBy):
		return b.proposal.GetDecision()
	}
	return nil
}

func (r *proposer) openBallot(dead []uint64) {
	r.ballot = nil
	if r.outbid {
		return
	}
	r.highest++
	r.ballot = newBallot(&pb.Ballot{Round: r.highest, Leader: r.id, Dead: dead})
	r.repeats = pacer{}
	r.broadcast()
}

// broadcast sends the ballot's present question. Prepare goes also to workers
// that have promised, because their leases, and whom they find silent, change with time.
func (r *proposer) broadcast() {
	b := r.ballot
	for _, p := range r.members() {
		switch {
		case p.dead || b.acceptedBy(p):
		case b.proposal != nil:
			r.send(p.id, &pb.Control{Body: &pb.Control_Accept{Accept: b.proposal}})
		default:
			r.prepare(p)
		}
	}
}

func (r *proposer) prepare(p *peer) {
	prepare := &pb.Prepare{Ballot: r.ballot.Ballot, HasReport: r.reports[p.id] != nil, HasPrevious: r.previous[p.id] != nil, Wanted: r.owed[p.id]}
	r.send(p.id, &pb.Control{Body: &pb.Control_Prepare{Prepare: prepare}})
}

// leads reports whether b is the ballot that this worker leads.
func (r *proposer) leads(b *pb.Ballot) bool {
	return r.ballot != nil && compareBallots(b, r.ballot.Ballot) == 0
}

func (r *proposer) onPromise(from *peer, promise *pb.Promise) {
	if promise.GetReport() != nil && r.reports[from.id] == nil {
		r.onReport(from, promise.GetReport())
	}
	r.fetched.add(promise.GetResults())
	if r.fetched.has(r.owed[from.id]) {
		delete(r.owed, from.id)
	}
	if r.leads(promise.GetBallot()) && r.reports[from.id] != nil && r.owed[from.id] == nil {
		r.ballot.count(from.id, promise)
	}
}

func (r *proposer) onReport(from *peer, report *pb.Report) {
	known := &archive{}
	if report.GetChangesOnly() {
		known = r.previous[from.id]
	}
	// It is nil if the changes were meant for an earlier leader. The next Prepare asks for all.
	if known != nil {
		known.add(report)
		r.reports[from.id] = known
	}
}

func (r *proposer) onAccepted(from *peer, accepted *pb.Accepted) {
	if r.leads(accepted.GetBallot()) {
		r.ballot.accepted[from.id] = true
	}
}

// onOutbid drops a ballot that has lost. Only a living rival is worth a pause.
func (r *proposer) onOutbid(outbid *pb.Outbid) {
	winner := outbid.GetBallot()
	r.observe(winner)
	if r.ballot != nil && compareBallots(winner, r.ballot.Ballot) > 0 {
		rival := r.byID[winner.GetLeader()]
		r.ballot = nil
		r.outbid = rival != nil && !rival.dead
	}
}
