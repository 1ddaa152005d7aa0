package agree

import (
	"slices"
	"time"

	pb "github.com/rondo-go/rondo/messages"
)

// In a view of up to smallView workers each pings all the others. In a larger
// one it pings the next few, and any that it is told are missing.
const (
	smallView  = 8
	neighbours = 2
)

func (d *detector) isNeighbour(p *peer) bool {
	ahead := p.index - d.self.index
	if ahead < 0 {
		ahead += len(d.members())
	}
	return ahead <= neighbours
}

// watchingAll reports whether this worker pings every other. In a large view
// few may do so at a time: on a busy host the connections that this opens make
// answers late, which would set off more of it. So one missing worker is made
// known by its neighbours, a bad link is looked into by its ends, and a slow view
// change by its leader.
func (d *detector) watchingAll() bool {
	if !d.large() {
		return true
	}
	ownConcern := func(p *peer) bool {
		return d.missing(p) && d.isNeighbour(p) || d.badLink(p, d.overdue()+d.Timeout/4)
	}
	elapsed := d.change.elapsed()
	slowChange := elapsed >= d.overdue() && d.change.leading() || elapsed >= d.Timeout*3/2
	outnumbered := 2*(len(d.late)+len(d.dead)) >= len(d.members()) && !d.majority(d.reached)
	return slices.ContainsFunc(d.late, ownConcern) || slowChange || outnumbered
}

// pingRound pings every worker that this one watches.
func (d *detector) pingRound() {
	all := d.watchingAll()
	missing := idsOf(d.late, d.missing)
	leader := d.change.leader()
	changing := d.change.elapsed() > 0
	pause := min(d.lag(), d.Timeout/4)
	for _, p := range d.members() {
		h := d.of(p)
		leads := changing && p.id == leader
		underWay := d.now-h.pinged < pause && h.asked
		watched := h.asked || leads || d.isNeighbour(p) || all && !d.isStranger(p)
		if p.id != d.id && !p.dead && !underWay && watched {
			d.ping(p, missing)
		}
	}
	if all {
		d.greet(d.greetingsDue())
	}
}

func (d *detector) ping(p *peer, missing []uint64) {
	if !d.of(p).asked {
		d.asking++
	}
	d.of(p).asked = true
	d.of(p).pinged = d.now
	d.send(p.id, &pb.Control{Body: &pb.Control_Ping{Ping: &pb.Ping{Sent: int64(d.now), Missing: missing}}})
}

// ask pings a member, and goes on doing so until it answers.
func (d *detector) ask(p *peer) {
	if !d.of(p).asked && p.member && d.isMember() {
		d.ping(p, nil)
	}
}

// onPing answers a ping, and looks for the workers that its sender misses.
// Whether the answer confirms the sender's lease is for the lease to say.
func (d *detector) onPing(from *peer, ping *pb.Ping, confirms bool) {
	pong := &pb.Pong{Sent: ping.GetSent(), Confirms: confirms}
	for _, id := range ping.GetMissing() {
		p := d.livingOther(id)
		if p == nil {
			continue
		}
		if d.fresh(d.of(p).answered) {
			pong.Reachable = append(pong.Reachable, id)
		}
		if d.now-d.of(p).answered >= max(d.Timeout/10, d.lag()) {
			d.ask(p)
		}
	}
	d.send(from.id, &pb.Control{Body: &pb.Control_Pong{Pong: pong}})
}

func (d *detector) onPong(from *peer, pong *pb.Pong) {
	h := d.of(from)
	// An answer that was long on its way says nothing of the present, so it
	// counts from when the ping was sent.
	sent := min(time.Duration(pong.GetSent()), d.now)
	if h.asked {
		d.asking--
		d.noteDelay(from, d.now-max(sent, 0))
	}
	greeted := h.asked && h.answered == never
	h.asked = false
	h.unreached = 0
	h.quiet = 0
	h.cutOff = 0
	h.answered = max(h.answered, sent)
	if sent >= h.refusedAt {
		h.refusedAt = never
	} else {
		// In a large view no other ping may follow, and a refusal that stood for ever
		// would keep every later inquest from ending.
		d.ask(from)
	}
	for _, id := range pong.GetReachable() {
		if p := d.byID[id]; p != nil {
			d.of(p).seenByOthers = d.now
		}
	}
	if greeted {
		d.onGreetingAnswered(d.now - sent)
	}
}
