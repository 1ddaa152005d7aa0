package agree

import pb "github.com/rondo-go/rondo/messages"

// acceptor is the Paxos acceptor of one view change. Its promises also carry
// this worker's report, for which it pauses the ledgers.
type acceptor struct {
	*node
	lease  promiseLease
	silent func() []uint64

	promised *pb.Ballot
	accepted *pb.Accept
	paused   bool
	asked    *pb.Prepare // the latest that waits for the ledgers to report
	own      *archive    // what they have reported, in this epoch and earlier ones
	reporter *reporter   // nil until they have in this one
	accused  int         // how many workers its latest promise called silent
}

// promiseLease is what a promise needs of the lease.
type promiseLease interface {
	renew()
	held() bool
	stopConfirming(workers []uint64)
}

// follow makes b the ballot promised, unless a higher one is. Then it tells b's
// leader so, and returns false.
func (a *acceptor) follow(b *pb.Ballot) bool {
	if compareBallots(b, a.promised) < 0 {
		a.send(b.GetLeader(), &pb.Control{Body: &pb.Control_Outbid{Outbid: &pb.Outbid{Ballot: a.promised}}})
		return false
	}
	a.promised = b
	return true
}

// onPrepare answers the ballot that is promised, as soon as there is a report.
func (a *acceptor) onPrepare(prepare *pb.Prepare) {
	if a.reporter != nil {
		a.promise(prepare)
		return
	}
	a.asked = prepare
	if !a.paused {
		a.paused = true
		a.fx.Pause()
	}
}

func (a *acceptor) awaitsReport() bool { return a.paused && a.reporter == nil }

func (a *acceptor) onReport(report *pb.Report) {
	a.own.add(report)
	a.reporter = &reporter{own: a.own}
	a.promise(a.asked)
}

// advance repeats the promise as soon as another worker has fallen silent. The leader
// may wait for just that, and in a large view it is slow to ask again.
func (a *acceptor) advance() {
	if a.large() && a.reporter != nil && a.accepted == nil && len(a.silent()) > a.accused {
		a.promise(&pb.Prepare{HasReport: true})
	}
}

func (a *acceptor) promise(prepare *pb.Prepare) {
	a.lease.renew()
	promise := &pb.Promise{Ballot: a.promised, Accepted: a.accepted, Silent: a.silent(), Leased: a.lease.held()}
	a.lease.stopConfirming(promise.GetSilent())
	a.accused = len(promise.GetSilent())
	if !prepare.GetHasReport() {
		promise.Report = a.reporter.report(prepare.GetHasPrevious())
	}
	if wanted := prepare.GetWanted(); wanted != nil {
		promise.Results = a.reporter.supply(wanted)
	}
	a.send(a.promised.GetLeader(), &pb.Control{Body: &pb.Control_Promise{Promise: promise}})
}

// onAccept accepts the proposal of the ballot that is promised.
func (a *acceptor) onAccept(accept *pb.Accept) {
	a.accepted = accept
	a.send(a.promised.GetLeader(), &pb.Control{Body: &pb.Control_Accepted{Accepted: &pb.Accepted{Ballot: accept.GetBallot()}}})
}
