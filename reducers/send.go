package reducers

import (
	"slices"

	"github.com/rondo-go/rondo/internal/link"
	"github.com/rondo-go/rondo/topology"
)

// minLent is the smallest payload that a replica of the same worker reads where it lies. Below that, a copy is cheaper
// than waiting to hear that it has been read.
const minLent = 32 << 10

func (a *reducer) header(r *Run, to uint32, seq, block int) *link.Header {
	h := &a.out
	h.Group = r.Group
	h.Epoch = r.Epoch
	h.Call = r.Call
	h.Signature = r.Signature
	h.From = r.peers[r.rank].Replica
	h.To = to
	h.Slot = r.Stage<<link.StageShift | uint32(seq)
	h.Block = uint32(block)
	return h
}

// transmit sends or lends a step's payload, and reports whether the link took it.
func (a *reducer) transmit(r *Run, b *block, s *topology.Step, payload []byte) bool {
	if peer := &r.peers[s.Peer]; len(payload) >= minLent && peer.Link.Local() {
		b.lent = append(b.lent, peer.Link.Lend(a.header(r, peer.Replica, s.Seq, b.index), payload))
	} else if !a.send(r, s.Peer, s.Seq, b.index, payload) {
		return false
	}
	if a.Meter != nil {
		a.Meter.Sent(len(payload))
	}
	return true
}

// send offers a frame to its link. If that is full, the run queues for it.
func (a *reducer) send(r *Run, rank, seq, block int, payload []byte) bool {
	peer := &r.peers[rank]
	if peer.Link.Send(a.Port, a.header(r, peer.Replica, seq, block), payload) {
		r.width.roundTrip = max(r.width.roundTrip, peer.Link.RoundTrip())
		return true
	}
	if !slices.Contains(r.blockedOn, peer.Link) {
		r.blockedOn = append(r.blockedOn, peer.Link)
		a.blocked[peer.Link] = append(a.blocked[peer.Link], r.Key)
	}
	return false
}

// Writable implements [link.Receiver]. Runs get the link in turn until one finds it full again.
func (a *reducer) Writable(l *link.Link) {
	for len(a.blocked[l]) > 0 {
		key := a.blocked[l][0]
		a.blocked[l] = a.blocked[l][1:]
		r := a.runs.find(key)
		if r == nil {
			continue
		}
		r.blockedOn = slices.DeleteFunc(r.blockedOn, func(other *link.Link) bool { return other == l })
		waiting := len(a.blocked[l])
		if a.advance(r); len(a.blocked[l]) > waiting {
			return
		}
	}
	delete(a.blocked, l)
}
