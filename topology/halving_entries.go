package topology

import (
	"math/bits"
	"slices"
)

// These are the two halves of [halvingAllReduce], for an entry for each rank. The widest messages go between the nearest
// ranks, and so stay within a host.

func halvingOfEntriesShape(c *census) shape {
	if halvesEvenly(c.ranks) {
		return relayed(c.ranks, c.ranks/2)
	}
	return relayed(c.ranks, c.ranks)
}

// halvingPlan is one rank's part in them.
type halvingPlan struct {
	slots Ref
	own   int // its slot, which that of a rank that it stands for follows
	// The other rank of its pair, or none. Only the lower of a pair has splits.
	mate   int
	splits []split
}

// split is a step that divides some slots between two partners.
type split struct {
	partner      int
	mine, theirs Ref
}

func newHalvingPlan(b *builder) halvingPlan {
	c := cubeOf(b.ranks)
	order, starts := c.halvingOrder()
	p := halvingPlan{slots: b.relay(order), own: slices.Index(order, b.rank), mate: none}
	if b.rank < 2*c.pairs {
		p.mate = b.rank ^ 1
	}
	me := c.corner(b.rank)
	lo, hi := 0, c.corners
	for d := 1; d < c.corners && c.rank(me) == b.rank; d *= 2 {
		mid := (lo + hi) / 2
		lower, upper := p.slots.span(starts[lo], starts[mid]), p.slots.span(starts[mid], starts[hi])
		if me&d == 0 {
			p.splits = append(p.splits, split{c.rank(me ^ d), lower, upper})
			hi = mid
		} else {
			p.splits = append(p.splits, split{c.rank(me ^ d), upper, lower})
			lo = mid
		}
	}
	return p
}

// halvingReduceScatter keeps rank order.
func halvingReduceScatter(b *builder) {
	p := newHalvingPlan(b)
	b.pack(p.slots)
	if p.mate != none && p.mate < b.rank {
		b.sendSlots(p.mate, p.slots)
		b.receive(p.mate, b.output(0))
		return
	}
	if p.mate != none {
		b.absorbSlots(p.mate, p.slots)
	}
	for _, s := range p.splits {
		b.sendSlots(s.partner, s.theirs)
		b.absorbSlots(s.partner, s.mine)
	}
	if p.mate != none {
		b.send(p.mate, p.slots.part(p.own+1))
	}
	b.copy(b.output(0), p.slots.part(p.own))
}

func halvingAllGather(b *builder) {
	p := newHalvingPlan(b)
	if p.mate != none && p.mate < b.rank {
		b.send(p.mate, b.input(0))
		b.receiveSlots(p.mate, p.slots)
		b.unpack(p.slots)
		return
	}
	b.copy(p.slots.part(p.own), b.input(0))
	if p.mate != none {
		b.receive(p.mate, p.slots.part(p.own+1))
	}
	for _, s := range slices.Backward(p.splits) {
		b.sendSlots(s.partner, s.mine)
		b.receiveSlots(s.partner, s.theirs)
	}
	if p.mate != none {
		b.sendSlots(p.mate, p.slots)
	}
	b.unpack(p.slots)
}

// halvingOrder lists the ranks by their corners with the bits reversed, so that what a corner keeps at each step is one
// run. starts has the place of each corner's first rank in that list, and then the list's length.
func (c cube) halvingOrder() (order, starts []int) {
	order = make([]int, 0, c.corners+c.pairs)
	starts = make([]int, 0, c.corners+1)
	for i := range c.corners {
		corner := int(bits.Reverse(uint(i)) >> (bits.UintSize - ceilLog2(c.corners)))
		starts = append(starts, len(order))
		order = append(order, c.rank(corner))
		if corner < c.pairs {
			order = append(order, c.rank(corner)+1)
		}
	}
	return order, append(starts, len(order))
}
