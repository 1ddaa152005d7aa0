package topology

// These schedules, after Bruck and others, take ⌈log₂ n⌉ steps among any number of ranks. In each step a rank sends to
// the one at a distance of 1, 2, 4, … round a circle, so they use the links of the dissemination barrier and no others.
// A rank's slots begin with its own entry and go round that circle.

func (b *builder) relayFromHere() Ref {
	ranks := make([]int, b.ranks)
	for i := range ranks {
		ranks[i] = b.all.rank(b.rank + i)
	}
	return b.relay(ranks)
}

// doublingShape suits steps in which min(d, n-d) slots go a distance of d. Those of a binomial tree do too.
func doublingShape(c *census) shape {
	d := floorPowerOfTwo(max(c.ranks-1, 1))
	return relayed(c.ranks, max(d/2, c.ranks-d))
}

// doublingAllGather doubles, in each step, the run of entries that a rank has.
func doublingAllGather(b *builder) {
	slots := b.relayFromHere()
	b.copy(slots.part(0), b.input(0))
	for d := 1; d < b.ranks; d *= 2 {
		count := min(d, b.ranks-d)
		b.sendSlots(b.all.rank(b.rank-d), slots.span(0, count))
		b.receiveSlots(b.all.rank(b.rank+d), slots.span(d, d+count))
	}
	b.unpack(slots)
}

// doublingReduceScatter is [doublingAllGather] run backwards.
func doublingReduceScatter(b *builder) {
	slots := b.relayFromHere()
	b.pack(slots)
	for d := floorPowerOfTwo(b.ranks); d > 0; d /= 2 {
		count := min(d, b.ranks-d)
		b.sendSlots(b.all.rank(b.rank+d), slots.span(d, d+count))
		b.absorbSlots(b.all.rank(b.rank-d), slots.span(0, count))
	}
	b.copy(b.output(0), slots.part(0))
}

func allToAllShape(c *census) shape { return relayed(c.ranks+c.ranks/2*2, c.ranks/2) }

// doublingAllToAll keeps in slot i an entry that has i ranks to go in all. It goes a distance of d if i has that bit, so
// an entry makes up to log₂ n hops. Those that go together are first copied side by side.
func doublingAllToAll(b *builder) {
	n, half := b.ranks, b.ranks/2
	slots := b.relay(make([]int, n+2*half))
	b.reserve(4*n + spareSteps(n*ceilLog2(n)))
	for i := range n {
		b.copy(slots.part(i), b.input(b.all.rank(b.rank+i)))
	}
	for d := 1; d < n; d *= 2 {
		count := eachRunWithBit(slots.span(0, n), d, func(run Ref, at int) { b.copy(run.movedTo(n+at), run) })
		b.sendSlots(b.all.rank(b.rank+d), slots.span(n, n+count))
		b.receiveSlots(b.all.rank(b.rank-d), slots.span(n+half, n+half+count))
		eachRunWithBit(slots.span(0, n), d, func(run Ref, at int) { b.copy(run, run.movedTo(n+half+at)) })
	}
	for i := range n {
		b.copy(b.output(b.all.rank(b.rank-i)), slots.part(i))
	}
}

// eachRunWithBit visits the runs of slots whose numbers have a bit set, each with the count of such slots before it, and
// returns the count of all.
func eachRunWithBit(slots Ref, bit int, visit func(run Ref, before int)) (count int) {
	for lo := bit; lo < slots.Hi; lo += 2 * bit {
		run := slots.span(lo, min(lo+bit, slots.Hi))
		visit(run, count)
		count += run.width()
	}
	return count
}
