package agree

import pb "github.com/rondo-go/rondo/messages"

// acceptor is the Paxos acceptor of one view change. Its promises also carry
// this worker's report, for which it pauses the ledgers.
type acceptor struct {
	*node
	lease  promiseLease
	silent func(*peer) bool

	promised *pb.Ballot
	accepted *pb.Accept
	paused   bool
	report   *pb.Report // fixed for the epoch, since the ledgers stay paused
	withheld supplier   // the results that the report only names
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
	switch {
	case a.report != nil:
		a.promise(!prepare.GetHasReport(), prepare.GetWanted())
	case !a.paused:
		a.paused = true
		a.fx.Pause()
	}
}

func (a *acceptor) awaitsReport() bool { return a.paused && a.report == nil }

func (a *acceptor) onReport(report *pb.Report) {
	a.withheld = supplier{kept: withhold(report.GetReplicas())}
	a.report = report
	a.promise(true, nil)
}

func (a *acceptor) promise(withReport bool, wanted *pb.Results) {
	a.lease.renew()
	promise := &pb.Promise{Ballot: a.promised, Accepted: a.accepted, Silent: a.which(a.silent), Leased: a.lease.held()}
	a.lease.stopConfirming(promise.GetSilent())
	if withReport {
		promise.Report = a.report
	}
	if wanted != nil {
		promise.Results = a.withheld.supply(wanted)
	}
	a.send(a.promised.GetLeader(), &pb.Control{Body: &pb.Control_Promise{Promise: promise}})
}

// onAccept accepts the proposal of the ballot that is promised.
func (a *acceptor) onAccept(accept *pb.Accept) {
	a.accepted = accept
	a.send(a.promised.GetLeader(), &pb.Control{Body: &pb.Control_Accepted{Accepted: &pb.Accepted{Ballot: accept.GetBallot()}}})
}
