package reducers

import (
	"slices"

	"github.com/rondo-go/rondo/internal/link"
	"github.com/rondo-go/rondo/topology"
)

// Flow control keeps every link moving and every receiver's memory bounded. A receiver grants the blocks that it has
// open, so it can use those as they come. Only block 0 may go without a grant, against the link's credit. When that has
// run out, the sender asks for a grant and the data waits where it is, in the way of nothing.

// maxUncharged is the largest payload that needs no credit, since it costs its receiver no more than a request would.
const maxUncharged = 256

// grants is a run's record of the grants that it has made and received.
type grants struct {
	// received has, by replica, the first block that may not go there. An entry of 0 means that a grant was requested.
	received map[uint32]int
	sources  []int // The ranks that send to this one, if the run has several blocks.
	given    int   // The latest grant made to them.
	unsent   []int // The ranks that have yet to be sent it.
}

// charge is credit that a call has taken from a link.
type charge struct {
	link *link.Link
	size int
}

// Refund gives back the credit that the run and those before it have taken. Its owner calls that when the call returns or
// its attempt is dropped: by then each receiver has begun the call, or will drop the frames as stale.
func (r *Run) Refund() {
	for _, c := range r.charges {
		c.link.Refund(c.size)
	}
	r.charges = r.charges[:0]
}

// reset starts afresh for a plan, in the memory that it has.
func (g *grants) reset(p *Plan) {
	if len(g.received) > 0 {
		clear(g.received)
	}
	g.given = 1
	g.sources = g.sources[:0]
	g.unsent = g.unsent[:0]
	if p.blocks > 1 {
		g.findSources(p.schedule)
	}
}

func (g *grants) findSources(schedule *topology.Schedule) {
	for _, round := range schedule.Rounds {
		for i := range round {
			if round[i].Receives() {
				g.sources = append(g.sources, round[i].Peer)
			}
		}
	}
	slices.Sort(g.sources)
	g.sources = slices.Compact(g.sources)
}

func (g *grants) receive(replica uint32, limit int) {
	if g.received == nil {
		g.received = map[uint32]int{}
	}
	g.received[replica] = max(g.received[replica], limit)
}

// grant tells the run's sources of room for more blocks, half its plan's depth at a time.
func (a *reducer) grant(r *Run) {
	g := &r.grants
	if limit := min(r.first+r.limit(), r.blocks); limit > g.given && (limit == r.blocks || limit-g.given >= r.depth/2) {
		g.given = limit
		g.unsent = append(g.unsent[:0], g.sources...)
	}
	if len(g.unsent) > 0 {
		g.unsent = slices.DeleteFunc(g.unsent, func(rank int) bool { return a.send(r, rank, grantSeq, g.given, a.widthNews(r)) })
	}
}

// sendData sends a step's message if a grant or credit allows, and reports whether it has gone.
func (a *reducer) sendData(r *Run, b *block, s *topology.Step, payload []byte) bool {
	peer := &r.peers[s.Peer]
	if b.index == 0 && len(payload) <= maxUncharged {
		return a.transmit(r, b, s, payload)
	}
	limit, heard := r.grants.received[peer.Replica]
	switch {
	case b.index < limit:
		return a.transmit(r, b, s, payload)
	case b.index > 0 || heard:
	case !peer.Link.Charge(len(payload)):
		if a.send(r, s.Peer, requestSeq, r.rank, nil) {
			r.grants.receive(peer.Replica, 0)
		}
	case a.transmit(r, b, s, payload):
		r.charges = append(r.charges, charge{peer.Link, len(payload)})
		return true
	default:
		peer.Link.Refund(len(payload))
	}
	return false
}
