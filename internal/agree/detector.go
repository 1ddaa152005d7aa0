package agree

import (
	"math"
	"time"

	pb "github.com/rondo-go/rondo/messages"
)

// never is a time long before any other.
const never = time.Duration(math.MinInt64 / 2)

// detector is the failure detector. It pings other workers and measures their
// silence, which is a suspicion and never proof of death.
type detector struct {
	*node
	change changeProgress

	health    []health      // by peer index
	delay     time.Duration // how long pings have lately waited for their answers
	completed uint64        // Effects.Completed, when last read
}

// changeProgress is what the detector needs to know of a view change, since a
// slow one calls for more pings.
type changeProgress interface {
	elapsed() time.Duration
	leader() uint64
	leading() bool
}

// health is what the detector knows of one worker. Durations count only time
// during which this worker ran.
type health struct {
	id        uint64
	refusedAt time.Duration // when its port last refused this worker; never if it has answered since

	asked     bool          // a ping waits for its answer
	unreached time.Duration // for how long
	quiet     time.Duration // the part of unreached that lies in this epoch
	pinged    time.Duration // when the last ping of this epoch was sent
	answered  time.Duration // when the last ping that it answered was sent

	seenByOthers time.Duration // when a third worker last said that it is reachable
	cutOff       time.Duration // for how long only others have reached it
	brokeAt      time.Duration // when chunks for it were last lost
	failing      time.Duration // for how long they have been, with no call completed
}

func (d *detector) of(p *peer) *health { return &d.health[p.index] }

// reset follows the roster to a new view, keeping what outlives an epoch.
func (d *detector) reset() {
	if d.health == nil && len(d.members()) > smallView {
		d.delay = d.Timeout / 5 // Start-up is a busy time.
	}
	old := d.health
	d.health = make([]health, len(d.peers))
	for i, p := range d.peers {
		d.health[i] = health{id: p.id, pinged: never, answered: never, seenByOthers: never, brokeAt: never, refusedAt: never}
	}
	for _, h := range old {
		if p := d.byID[h.id]; p != nil {
			h.quiet = 0
			h.pinged = never
			*d.of(p) = h
		}
	}
}

// silence is for how long a worker has not answered, in this epoch.
func (d *detector) silence(p *peer) time.Duration { return d.of(p).quiet }

// silent reports whether a worker has been quiet for long enough to be evicted.
func (d *detector) silent(p *peer) bool { return d.silence(p) >= d.Timeout }

// missing reports whether a worker's answer is overdue.
func (d *detector) missing(p *peer) bool { return !p.dead && d.of(p).unreached >= d.overdue() }

// reached reports whether a worker is thought to answer.
func (d *detector) reached(p *peer) bool { return !p.dead && !d.missing(p) }

// trusts reports whether a worker is fit to lead. This worker always trusts itself.
func (d *detector) trusts(p *peer) bool {
	return !p.dead && d.of(p).unreached < d.overdue()+d.Timeout/20
}

// refusing reports whether a worker's port has refused this one since its last answer.
func (d *detector) refusing(p *peer) bool { return !p.dead && d.of(p).refusedAt != never }

func (d *detector) onRefusal(p *peer) {
	d.of(p).refusedAt = d.now
	d.ask(p)
}

// countCalls ends every member's silence if a call of the whole job has
// completed, since each of them took part in it.
func (d *detector) countCalls(completed uint64) {
	if completed == d.completed {
		return
	}
	d.completed = completed
	for _, p := range d.members() {
		d.of(p).quiet = 0
		d.of(p).brokeAt = never
	}
}

func (d *detector) idle() bool {
	return !d.anyMember(func(p *peer) bool { return d.of(p).asked })
}

func (d *detector) tick(ran time.Duration, heartbeat bool) {
	wasWatching := d.watchingAll()
	for _, p := range d.members() {
		if h := d.of(p); h.asked && !p.dead {
			h.unreached += ran
			h.quiet += ran
			d.checkLink(p, ran)
		}
	}
	if heartbeat || d.watchingAll() != wasWatching {
		d.pingRound()
	}
}

func (d *detector) describe(p *peer) *pb.PeerHealth {
	status := &pb.PeerHealth{Worker: p.id, Dead: p.dead}
	if d.missing(p) {
		status.Silent = int64(d.of(p).unreached)
	}
	return status
}
