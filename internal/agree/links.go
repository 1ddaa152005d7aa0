package agree

import (
	"fmt"
	"time"
)

// A bad link between two workers that the rest reach is a standoff: no quorum
// would evict either, and no call can end. So one of the two stops.

// badLink reports whether others reach a worker that this one has not for so long.
func (d *detector) badLink(p *peer, long time.Duration) bool {
	return !p.dead && d.of(p).unreached >= long && d.fresh(d.of(p).seenByOthers)
}

// checkLink gives way to a worker that only others can reach.
func (d *detector) checkLink(p *peer, ran time.Duration) {
	h := d.of(p)
	if !d.badLink(p, d.Timeout) {
		h.cutOff = 0
		return
	}
	h.cutOff += ran
	several := !d.majority(func(q *peer) bool { return !q.dead && d.of(q).unreached < d.Timeout/2 })
	// Only time up to the latest word counts, because p may have died since.
	if h.cutOff-(d.now-h.seenByOthers) >= d.patience(p, several) {
		d.giveWay("this worker cannot reach %s, which others can", p)
	}
}

// onBrokenLink notes that chunks for a worker that answers pings were lost, and
// gives way if that has gone on for too long.
func (d *detector) onBrokenLink(p *peer) {
	h := d.of(p)
	if d.breaking(p) {
		// Only the redo counts, not the time until the next call.
		h.failing += min(d.now-h.brokeAt, d.Timeout/5)
	} else {
		h.failing = 0
	}
	h.brokeAt = d.now
	several := d.anyMember(func(q *peer) bool { return q != p && d.breaking(q) && d.of(q).failing >= d.Timeout/2 })
	if h.failing >= d.Timeout+d.patience(p, several) {
		d.giveWay("the link from this worker to %s fails again and again", p)
	}
}

// breaking reports whether chunks for a worker were lost lately.
func (d *detector) breaking(p *peer) bool { return !p.dead && d.now-d.of(p).brokeAt < 2*d.Timeout }

// patience staggers the two ends of a link. A worker with several bad links goes
// first, lest it drive out all the others; then the later of the two in the
// view; the earlier only if that did not help.
func (d *detector) patience(p *peer, several bool) time.Duration {
	switch {
	case several:
		return d.Timeout / 4
	case d.self.index > p.index:
		return d.Timeout / 2
	}
	return d.Timeout * 3 / 2
}

func (d *detector) giveWay(why string, p *peer) {
	address := d.view.GetMembers()[p.index].GetWorker().GetAddress()
	d.stop(fmt.Errorf("%w: %s; mend that link and join again", ErrEvicted, fmt.Sprintf(why, address)))
}
