package topology

import "slices"

// builder turns one rank's steps, given in an order that would be right if
// they ran one by one, into a schedule. A step joins the open round unless it
// conflicts with it. That only removes waits, so it cannot cause a deadlock.
//
// Two ranks must list the messages from one to the other in the same order.
type builder struct {
	*census
	shape
	spec Spec
	rank int
	all  team // every rank, in rank order

	scratch int
	slots   []int // as in [Schedule]

	steps          []Step
	ends           []int       // where each closed round ends in steps
	open, sendsEnd int         // where the open round begins, and where its sends end
	sent, received map[int]int // messages so far, by peer
	uses           tracker
}

func newBuilder(spec Spec, c *census, m method, rank int) *builder {
	return &builder{
		census: c, shape: m.shape(c), spec: spec, rank: rank,
		all:  team{size: spec.Ranks, me: rank},
		sent: map[int]int{}, received: map[int]int{},
	}
}

// reserve makes room for a long run of steps.
func (b *builder) reserve(steps int) { b.steps = slices.Grow(b.steps, steps) }

func (b *builder) input(index int) Ref  { return Ref{Buffer: Input, Index: index, Hi: b.parts} }
func (b *builder) output(index int) Ref { return Ref{Buffer: Output, Index: index, Hi: b.parts} }
func (b *builder) temporary() Ref       { return Ref{Buffer: Scratch, Hi: b.parts} }

func (b *builder) neighbours() team         { return b.nearestTo(0) }
func (b *builder) nearestTo(first int) team { return teamOf(nearestFirst(b.places, first), b.rank) }

func (r Ref) span(lo, hi int) Ref { return Ref{Buffer: r.Buffer, Index: r.Index, Lo: lo, Hi: hi} }
func (r Ref) part(i int) Ref      { return r.span(r.Lo+i, r.Lo+i+1) }
func (r Ref) incoming() Ref       { return Ref{Buffer: Incoming, Lo: r.Lo, Hi: r.Hi} }
func (r Ref) movedTo(lo int) Ref  { return r.span(lo, lo+r.width()) }
func (r Ref) width() int          { return r.Hi - r.Lo }

func (b *builder) send(peer int, src Ref) { b.add(Step{Action: Send, Peer: peer, A: src}) }

func (b *builder) receive(peer int, dst Ref) {
	b.add(Step{Action: Copy, Peer: peer, Dst: dst, A: dst.incoming()})
}

// copy does nothing if the data is already there.
func (b *builder) copy(dst, src Ref) {
	if dst != src {
		b.add(Step{Action: Copy, Dst: dst, A: src})
	}
}

func (b *builder) combine(dst, left, right Ref) {
	b.add(Step{Action: Combine, Dst: dst, A: left, B: right})
}

// absorb combines own with a message from peer, the lower rank's on the left,
// and returns dst, where the result is.
func (b *builder) absorb(peer int, dst, own Ref) Ref {
	left, right := own, dst.incoming()
	if peer < b.rank {
		left, right = right, left
	}
	b.add(Step{Action: Combine, Peer: peer, Dst: dst, A: left, B: right})
	return dst
}

func (b *builder) add(s Step) {
	if !b.uses.admit(&s, b.parts) {
		b.fence()
		b.uses.admit(&s, b.parts)
	}
	if s.Dst.Buffer == Scratch {
		b.scratch = max(b.scratch, s.Dst.Index+1)
	}
	at := len(b.steps)
	switch {
	case s.Action == Send:
		s.Seq = b.sent[s.Peer]
		b.sent[s.Peer]++
		at = b.sendsEnd
		b.sendsEnd++
	case s.Receives():
		s.Seq = b.received[s.Peer]
		b.received[s.Peer]++
	}
	b.steps = slices.Insert(b.steps, at, s)
}

// fence makes the steps after it wait for those before it.
func (b *builder) fence() {
	if end := len(b.steps); end > b.open {
		b.ends = append(b.ends, end)
		b.open, b.sendsEnd = end, end
		b.uses.nextRound()
	}
}

func (b *builder) finish() *Schedule {
	b.fence()
	rounds := make([][]Step, len(b.ends))
	start := 0
	for i, end := range b.ends {
		rounds[i] = b.steps[start:end:end]
		start = end
	}
	return &Schedule{
		Rounds: rounds, Parts: b.parts, Widest: b.widest, Scratch: b.scratch, Slots: b.slots,
		mostSlots: b.shape.slots, pipeline: b.pipeline,
	}
}
