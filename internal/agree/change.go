package agree

import (
	"cmp"
	"slices"
	"time"

	pb "github.com/rondo-go/rondo/messages"
)

// change is this worker's part in agreeing on the next view, by single-decree
// Paxos. It says when a change is needed and who leads it. The two roles of
// Paxos are its acceptor and its proposer, which last for one epoch.
type change struct {
	*node
	detector changeDetector
	lease    promiseLease
	acceptor *acceptor
	proposer *proposer

	wanted  bool
	age     time.Duration // for how long it has been under way
	stalled time.Duration // since this worker first accepted a proposal
	skipped int           // the most leaders that another worker is known to have passed over
	told    notice        // what the leader is known to have heard
	repeats pacer         // of that notice
}

// changeDetector is what a view change needs of the failure detector.
type changeDetector interface {
	silentMembers() []uint64
	trusts(*peer) bool
	refusing(*peer) bool
	longestSlack() time.Duration
}

// notice sums up an Upset message, so that the same is not sent twice in a tick.
type notice struct {
	leader uint64
	dead   int
}

func compareBallots(a, b *pb.Ballot) int {
	return cmp.Or(cmp.Compare(a.GetRound(), b.GetRound()), cmp.Compare(a.GetLeader(), b.GetLeader()))
}

// reset begins a new epoch. Only the archives of reports carry over.
func (c *change) reset() {
	own := &archive{}
	var previous map[uint64]*archive
	if c.acceptor != nil {
		own = c.acceptor.own
		previous = c.proposer.reports
	}
	*c = change{
		node: c.node, detector: c.detector, lease: c.lease,
		acceptor: &acceptor{node: c.node, own: own, lease: c.lease, silent: c.detector.silentMembers},
		proposer: newProposer(c.node, previous),
	}
}

func (c *change) request()               { c.wanted = true }
func (c *change) idle() bool             { return !c.wanted }
func (c *change) elapsed() time.Duration { return c.age }
func (c *change) leading() bool          { return c.proposer.ballot != nil }
func (c *change) accepted() *pb.Accept   { return c.acceptor.accepted }

// passedOver is how many leaders have had their turn. Nobody renews a lease between a
// proposal and its decision, so a leader that stalls there is passed over, even if it
// answers pings. Its successor may never have seen the proposal, and so takes another's word.
func (c *change) passedOver() int {
	return max(int(c.stalled/(c.Timeout/2+c.detector.longestSlack())), c.skipped)
}

// leader returns the first worker of the view that this one neither suspects nor has passed over.
func (c *change) leader() uint64 {
	passedOver := c.passedOver()
	if passedOver == 0 {
		return c.first(c.detector.trusts).id // This worker never suspects itself.
	}
	trusted := c.which(c.detector.trusts)
	return trusted[passedOver%len(trusted)]
}

// partsFrom reports whether a decision is due by which this worker or p leaves a large
// view. Their connections close as soon as either hears it, which is then no news. The
// leader has connections with all, and notices a real death meanwhile.
func (c *change) partsFrom(p *peer) bool {
	a := c.accepted()
	if a == nil || !c.large() || !c.isMember() || compareBallots(a.GetBallot(), c.acceptor.promised) != 0 {
		return false
	}
	leader := c.byID[c.leader()]
	awaitsOther := leader.id == a.GetBallot().GetLeader() && leader != c.self && leader != p && !c.detector.refusing(leader)
	departed := runs(a.GetDecision().GetDelta().GetDeparted())
	return awaitsOther && (departed.has(uint32(c.self.index)) || departed.has(uint32(p.index)))
}

// advance leads the view change or asks another to, if one is needed. It returns
// the decision once a ballot that this worker leads has chosen it.
func (c *change) advance() *pb.Decision {
	c.wanted = c.wanted || len(c.dead) > 0 || len(c.detector.silentMembers()) > 0
	if !c.wanted {
		return nil
	}
	c.acceptor.advance()
	leader := c.leader()
	dead := c.dead
	if leader == c.id {
		return c.proposer.lead(dead)
	}
	c.proposer.resign()
	if news := (notice{leader, len(dead)}); c.told != news {
		c.told = news
		upset := &pb.Upset{Dead: dead, PassedOver: uint32(c.passedOver())}
		c.send(leader, &pb.Control{Body: &pb.Control_Upset{Upset: upset}})
	}
	return nil
}

// tick makes good whatever message was lost.
func (c *change) tick(ran time.Duration) {
	if !c.wanted {
		return
	}
	c.age += ran
	if c.accepted() != nil {
		c.stalled += ran
	}
	if c.repeats.due(c.node) {
		c.told = notice{}
	}
	c.proposer.tick()
}

func (c *change) onUpset(upset *pb.Upset) {
	if !slices.Contains(upset.GetDead(), c.id) {
		c.markDead(upset.GetDead()...)
		c.skipped = max(c.skipped, int(upset.GetPassedOver()))
		c.wanted = true
	}
}

func (c *change) onPrepare(from *peer, prepare *pb.Prepare) {
	if c.join(from, prepare.GetBallot()) {
		c.acceptor.onPrepare(prepare)
	}
}

func (c *change) onAccept(from *peer, accept *pb.Accept) {
	if c.follows(accept.GetDecision()) && c.join(from, accept.GetBallot()) {
		c.acceptor.onAccept(accept)
	}
}

// join reports whether this worker takes part in a ballot.
func (c *change) join(from *peer, b *pb.Ballot) bool {
	if b.GetLeader() != from.id || slices.Contains(b.GetDead(), c.id) {
		return false
	}
	c.markDead(b.GetDead()...)
	c.wanted = true
	c.proposer.observe(b)
	if !c.acceptor.follow(b) {
		return false
	}
	c.told = notice{from.id, len(b.GetDead())}
	return true
}
