package agree

import (
	"cmp"
	"slices"
	"time"

	pb "github.com/rondo-go/rondo/messages"
)

// change is this worker's part in agreeing on the next view, by single-decree
// Paxos. Installing a decision resets it.
type change struct {
	wanted bool
	age    time.Duration // for how long it has been under way
	told   told          // the last Upset sent

	promised *pb.Ballot
	paused   bool
	report   *pb.Report // fixed for the epoch, since the ledgers stay paused
	kept     results    // what that withholds, in the ledgers' memory
	supplied supplied
	accepted *pb.Accept
	stalled  time.Duration // since it first accepted

	highest uint64  // the highest round seen
	outbid  bool    // lead no new ballot before the next tick
	ballot  *ballot // the one this worker leads

	// What it has gathered as a leader, and what it has yet to get from each worker.
	reports map[uint64]*pb.Report
	fetched results
	owed    map[uint64]*pb.Results
}

func newChange() change {
	return change{reports: map[uint64]*pb.Report{}, fetched: results{}, owed: map[uint64]*pb.Results{}}
}

type told struct {
	leader uint64
	dead   int
}

func compareBallots(a, b *pb.Ballot) int {
	return cmp.Or(cmp.Compare(a.GetRound(), b.GetRound()), cmp.Compare(a.GetLeader(), b.GetLeader()))
}

func isDead(p *peer) bool { return p.dead }

// Upset asks for a view change on behalf of a ledger that has installed the
// given epoch. A ledger that is behind will ask again if it still needs one.
func (m *Machine) Upset(now time.Duration, epoch uint64) {
	m.input(now, func() {
		if epoch == m.epoch() {
			m.change.wanted = true
		}
	})
}

func (m *Machine) onUpset(upset *pb.Upset) {
	if !slices.Contains(upset.GetDead(), m.id) {
		m.bury(upset.GetDead()...)
		m.change.wanted = true
	}
}

// leader returns the first worker of the view that this one does not suspect.
// Nobody renews a lease between a proposal and its decision, so a leader that
// stalls there is passed over, even if it answers pings.
func (m *Machine) leader() uint64 {
	trusted := m.which(m.trusts)
	return trusted[int(m.change.stalled/(m.Timeout/2+m.slack()))%len(trusted)] // This worker never suspects itself.
}

func (m *Machine) trusts(p *peer) bool { return !p.dead && p.unreached < m.overdue()+m.Timeout/20 }

func (m *Machine) advanceChange() {
	c := &m.change
	c.wanted = c.wanted || m.anyMember(func(p *peer) bool { return p.dead || m.silent(p) })
	if !c.wanted {
		return
	}
	leader, dead := m.leader(), m.which(isDead)
	if leader == m.id {
		m.lead(dead)
		return
	}
	c.ballot = nil
	if now := (told{leader, len(dead)}); c.told != now {
		c.told = now
		m.send(leader, &pb.Control{Body: &pb.Control_Upset{Upset: &pb.Upset{Dead: dead}}})
	}
}

// tickChange makes good whatever message was lost.
func (m *Machine) tickChange(ran time.Duration) {
	c := &m.change
	if !c.wanted {
		return
	}
	c.age += ran
	if c.accepted != nil {
		c.stalled += ran
	}
	c.told, c.outbid = told{}, false
	if c.ballot != nil {
		m.canvass()
	}
}

// join reports whether this worker takes part in a ballot, and from then on
// refuses all lower ones.
func (m *Machine) join(from *peer, b *pb.Ballot) bool {
	c := &m.change
	if b.GetLeader() != from.id || slices.Contains(b.GetDead(), m.id) {
		return false
	}
	m.bury(b.GetDead()...)
	c.wanted, c.highest = true, max(c.highest, b.GetRound())
	if compareBallots(b, c.promised) < 0 {
		m.send(from.id, &pb.Control{Body: &pb.Control_Outbid{Outbid: &pb.Outbid{Ballot: c.promised}}})
		return false
	}
	c.promised, c.told = b, told{from.id, len(b.GetDead())}
	return true
}

func (m *Machine) onPrepare(from *peer, prepare *pb.Prepare) {
	c := &m.change
	switch {
	case !m.join(from, prepare.GetBallot()):
	case c.report != nil:
		m.promise(!prepare.GetHasReport(), prepare.GetWanted())
	case !c.paused:
		c.paused = true
		m.fx.Pause()
	}
}

// Reported gives the answer to Effects.Pause: one report for each living replica.
func (m *Machine) Reported(now time.Duration, replicas []*pb.ReplicaReport) {
	m.input(now, func() {
		if !m.change.paused || m.change.report != nil {
			return
		}
		m.countCalls()
		m.change.kept = withhold(replicas)
		m.change.report = &pb.Report{Replicas: replicas, Joiners: m.waitingJoiners()}
		m.promise(true, nil)
	})
}

func (m *Machine) promise(withReport bool, wanted *pb.Results) {
	c := &m.change
	m.renew()
	promise := &pb.Promise{Ballot: c.promised, Accepted: c.accepted, Silent: m.which(m.silent), Leased: m.leased()}
	for _, id := range promise.GetSilent() {
		m.byID[id].denounced = true
	}
	if withReport {
		promise.Report = c.report
	}
	if wanted != nil {
		promise.Results = c.supply(wanted)
	}
	m.send(c.promised.GetLeader(), &pb.Control{Body: &pb.Control_Promise{Promise: promise}})
}

func (m *Machine) onAccept(from *peer, accept *pb.Accept) {
	if m.follows(accept.GetDecision()) && m.join(from, accept.GetBallot()) {
		m.change.accepted = accept
		m.send(from.id, &pb.Control{Body: &pb.Control_Accepted{Accepted: &pb.Accepted{Ballot: accept.GetBallot()}}})
	}
}
