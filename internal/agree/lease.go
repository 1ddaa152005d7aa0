package agree

import (
	"fmt"
	"slices"
	"time"

	pb "github.com/rondo-go/rondo/messages"
)

// lease is this worker's knowledge that it has not been evicted.
//
// Evicting it takes a majority that has not heard from it for the whole
// timeout. So for half a timeout after a quorum confirmed it, it is still a
// member, and may take proof that the others are dead as leave to go on alone.
type lease struct {
	*node
	detector leaseDetector
	change   interface{ accepted() *pb.Accept }

	since  time.Duration // when a quorum last confirmed this worker
	ticked time.Duration // since, at the last tick
	waited time.Duration // for how long it has asked for that in vain
	grants []grant       // by peer index

	markCount uint64        // an earlier reading of Effects.Completed
	markTime  time.Duration // and when that was taken
}

// leaseDetector is what the lease needs of the failure detector.
type leaseDetector interface {
	silence(*peer) time.Duration
	reached(*peer) bool
	watchingAll() bool
	longestSlack() time.Duration
}

// grant is how this worker and one other stand to each other's leases, in one epoch.
type grant struct {
	confirmed    time.Duration // when the last ping that the other confirmed was sent
	calledSilent bool          // a promise of this worker has called the other silent
}

// reset begins a new epoch. The lease that is held runs on.
func (l *lease) reset() {
	l.grants = slices.Repeat([]grant{{confirmed: never}}, len(l.peers))
	l.waited = 0
	l.markCount = l.fx.Completed()
	l.markTime = l.now
}

func (l *lease) held() bool { return l.now-l.since < l.Timeout/2 }

// idle reports whether this worker has its lease, or is not asking for one.
func (l *lease) idle() bool { return l.held() || !l.detector.watchingAll() }

// extend records that this worker cannot have been evicted by some time.
func (l *lease) extend(since time.Duration) { l.since = max(l.since, since) }

// keepWaiting puts off the time at which a worker with no lease gives up.
func (l *lease) keepWaiting() { l.waited = 0 }

// confirms reports whether this worker can vouch that it will not help to
// evict p within half a timeout, and knows of no view after this one.
func (l *lease) confirms(p *peer) bool {
	return l.change.accepted() == nil && !l.grants[p.index].calledSilent && l.detector.silence(p) < l.Timeout/3
}

// stopConfirming is for workers that a promise calls silent, and so helps to evict.
func (l *lease) stopConfirming(workers []uint64) {
	for _, id := range workers {
		l.grants[l.byID[id].index].calledSilent = true
	}
}

func (l *lease) onPong(from *peer, pong *pb.Pong) {
	if pong.GetConfirms() {
		g := &l.grants[from.index]
		g.confirmed = max(g.confirmed, min(time.Duration(pong.GetSent()), l.now))
	}
}

// renew moves the lease up to the latest time that a quorum has confirmed.
func (l *lease) renew() {
	if l.confirms(l.self) {
		l.grants[l.self.index].confirmed = l.now
	}
	var times []time.Duration
	allLiving := l.now
	for _, p := range l.members() {
		confirmed := l.grants[p.index].confirmed
		if confirmed > l.since {
			times = append(times, confirmed)
		}
		if !p.dead {
			allLiving = min(allLiving, confirmed)
		}
	}
	slices.Sort(times)
	for _, t := range slices.Backward(times[:max(0, len(times)-(len(l.members())-1)/2)]) {
		if l.majority(func(p *peer) bool { return l.grants[p.index].confirmed >= t }) {
			l.since = t
			break
		}
	}
	if l.held() && !l.RequireMajority {
		l.extend(allLiving)
	}
}

// countCalls renews the lease from completed calls, since large jobs do not ping
// everyone. Once a replica has completed two windows of calls since the mark, every
// member has returned a call that this worker began after the mark. So none
// was paused then, and each has counted that call as an answer from this one.
func (l *lease) countCalls(completed uint64) {
	enough := completed-l.markCount > 2*Window*uint64(l.Self.GetReplicas())
	if enough {
		l.extend(l.markTime)
	}
	if enough || l.now-l.markTime >= l.Timeout/2 {
		l.markCount = completed
		l.markTime = l.now
	}
}

// tick stops a worker that has long had no quorum. It waits first, so that a job
// which was suspended whole resumes.
func (l *lease) tick(ran time.Duration) {
	l.renew()
	// On a starved host every confirmation may come too late to give a lease.
	// It still shows that a majority counts this worker in.
	confirmed := l.since > l.ticked
	l.ticked = l.since
	if confirmed || l.idle() {
		l.waited = 0
		return
	}
	l.waited += ran
	if l.waited < l.Timeout*3/2+2*l.detector.longestSlack() {
		return
	}
	departed := runs(l.change.accepted().GetDecision().GetDelta().GetDeparted())
	if !l.anyMember(func(p *peer) bool { return !p.dead && !departed.has(uint32(p.index)) }) {
		l.stop(nil) // Everybody was leaving, so nobody needs anything of this worker.
		return
	}
	reached := len(l.which(l.detector.reached))
	l.stop(fmt.Errorf("%w: this worker reaches %d of the job's %d workers, and the others may have gone on without it; "+
		"check the network, or raise RONDO_FAILURE_TIMEOUT if the hosts are overloaded, then join again or restart the job",
		ErrNoQuorum, reached, len(l.members())))
}
