package agree

import (
	"math"
	"slices"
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
	slowest   time.Duration // the longest of the living members' own delays, at the last tick
	completed uint64        // Effects.Completed, when last read

	// These spare each input a look at all members. The lists may also have peers that have since answered.
	asking   int     // how many members have a ping that waits for its answer
	late     []*peer // the members that were unreached for a fifth of the timeout, at the last tick
	refusers []*peer // the peers whose ports have refused this worker

	toured int // how many members it has looked at in this epoch, in search of strangers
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
	delay     time.Duration // how long its latest answer took

	seenByOthers time.Duration // when a third worker last said that it is reachable
	cutOff       time.Duration // for how long only others have reached it
	brokeAt      time.Duration // when chunks for it were last lost
	failing      time.Duration // for how long they have been, with no call completed
}

func (d *detector) of(p *peer) *health { return &d.health[p.index] }

// reset follows the roster to a new view, keeping what outlives an epoch.
func (d *detector) reset() {
	if d.health == nil && d.large() {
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
	d.refusers = slices.DeleteFunc(d.refusers, func(p *peer) bool { return d.byID[p.id] != p || !d.refusing(p) })
	d.recount()
	d.toured = 0
}

// recount brings asking, late and slowest up to date.
func (d *detector) recount() {
	d.asking = 0
	d.late = nil
	d.slowest = 0
	for i, p := range d.members() {
		h := &d.health[i]
		// An old delay says nothing of a worker that is no longer asked, or that no longer answers.
		if !p.dead && h.unreached < d.Timeout && (h.asked || d.now-h.pinged < d.Timeout) {
			d.slowest = max(d.slowest, h.delay)
		}
		if h.asked {
			d.asking++
			if h.unreached >= d.Timeout/5 {
				d.late = append(d.late, p)
			}
		}
	}
}

// silence is for how long a worker has not answered, in this epoch.
func (d *detector) silence(p *peer) time.Duration { return d.of(p).quiet }

// silent reports whether a worker has been quiet for long enough to be evicted.
func (d *detector) silent(p *peer) bool { return d.silence(p) >= d.Timeout }

func (d *detector) silentMembers() []uint64 { return idsOf(d.late, d.silent) }

// missing reports whether a worker's answer is overdue.
func (d *detector) missing(p *peer) bool { return !p.dead && d.of(p).unreached >= d.overdue() }

// reached reports whether a worker is thought to answer.
func (d *detector) reached(p *peer) bool { return !p.dead && !d.missing(p) }

// trusts reports whether a worker is fit to lead. This worker always trusts itself.
func (d *detector) trusts(p *peer) bool {
	// A rival to a leader that is only slow would outbid it before it could finish, and then give way to it again.
	patience := max(d.overdue(), d.slackFor(d.of(p).delay))
	if d.large() && d.of(p).answered == never {
		// A new leader has to connect to everyone, and so would its successor.
		patience = d.maxSlack()
	}
	return !p.dead && d.of(p).unreached < patience+d.Timeout/20
}

// refusing reports whether a worker's port has refused this one since its last answer.
func (d *detector) refusing(p *peer) bool { return !p.dead && d.of(p).refusedAt != never }

// refused lists the peers that are refusing. The slice is good until the next refusal.
func (d *detector) refused() []*peer {
	d.refusers = slices.DeleteFunc(d.refusers, func(p *peer) bool { return !d.refusing(p) })
	return d.refusers
}

func (d *detector) onRefusal(p *peer) {
	if !slices.Contains(d.refusers, p) {
		d.refusers = append(d.refusers, p)
	}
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

func (d *detector) idle() bool { return d.asking == 0 }

func (d *detector) tick(ran time.Duration, heartbeat bool) {
	wasWatching := d.watchingAll()
	for _, p := range d.members() {
		if h := d.of(p); h.asked && !p.dead {
			h.unreached += ran
			h.quiet += ran
			d.checkLink(p, ran)
		}
	}
	d.recount()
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
