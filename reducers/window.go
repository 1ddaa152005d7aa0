package reducers

import (
	"cmp"
	"encoding/binary"
	"slices"
	"time"

	"github.com/rondo-go/rondo/internal/link"
)

// A run's window is the blocks that it has open. Its plan's depth fills a local network. Across a long link a block stays
// open for several trips, so the run opens more. That changes no block's borders, and so no bit of the result.
//
// The window follows the delay alone. It only has to stay out of the way: TCP finds the bandwidth, and data that a
// lane does not take waits in the caller's buffer.

const (
	// fastLink is the rate, in bytes a second, that a window is wide enough for.
	fastLink = 2.5e9
	// maxWindowBlocks keeps a pass over the open blocks short.
	maxWindowBlocks = 512
)

// width is how far a run's window has grown.
type width struct {
	roundTrip time.Duration // The longest of the links that it has sent on.
	// asked is the widest window, in blocks, that a peer has told of. A block cannot end here before it has crossed the
	// long links of others, so a rank with only short ones needs the same window.
	asked int
	extra int // The blocks that it may open beyond its plan's depth.
}

// limit is how many blocks the run may have open.
func (r *Run) limit() int { return r.depth + r.width.extra }

// footprint is about how much memory one block covers.
func (r *Run) footprint() int {
	return r.blockSize * max(len(r.Inputs), len(r.Outputs), r.schedule.Scratch, 1)
}

// needed is how many blocks keep the links busy while one goes through its rounds, and the grant for the next comes back.
func (r *Run) needed() int {
	delay := time.Duration(len(r.schedule.Rounds)+1) * r.width.roundTrip / 2
	return min(max(int(delay.Seconds()*fastLink)/r.footprint(), r.width.asked), r.blocks, maxWindowBlocks)
}

// widen lets a run open as many blocks as it needs, and reports whether those are more than before. It takes at most half
// of what the other runs have left of the reducer's allowance, since it may have to wait long for a member.
func (a *reducer) widen(r *Run) bool {
	wanted := r.needed() - r.depth
	if wanted <= r.width.extra {
		return false
	}
	others := a.widened - r.width.extra*r.footprint()
	extra := min(wanted, (a.Window-others)/2/r.footprint())
	if extra <= r.width.extra {
		return false
	}
	r.width.extra = extra
	a.widened = others + extra*r.footprint()
	return true
}

// narrow gives back a run's share of the allowance.
func (a *reducer) narrow(r *Run) {
	if r.width.extra > 0 {
		a.widened -= r.width.extra * r.footprint()
	}
	r.width = width{}
}

// byUrgency returns the open blocks in the order in which they should have a link. That is the oldest first, which moves the
// window on. But once a wide window has reached the end, it is those with the most rounds to go, or the last block would
// make all its trips alone.
func (a *reducer) byUrgency(r *Run) []*block {
	if r.width.extra == 0 || r.first+len(r.window) < r.blocks {
		return r.window
	}
	a.order = slices.DeleteFunc(append(a.order[:0], r.window...), func(b *block) bool { return b == nil })
	slices.SortStableFunc(a.order, func(x, y *block) int { return cmp.Compare(x.round, y.round) })
	return a.order
}

// widthNews is the payload of a run's grants: its window, if that has grown.
func (a *reducer) widthNews(r *Run) []byte {
	if r.width.extra == 0 {
		return nil
	}
	return binary.LittleEndian.AppendUint32(a.news[:0], uint32(r.limit()))
}

// hear takes note of a grant's payload.
func (w *width) hear(grant *link.Frame) {
	if len(grant.Payload) == 4 {
		w.asked = max(w.asked, int(binary.LittleEndian.Uint32(grant.Payload)))
	}
}
