package topology

import "math/bits"

// floorPowerOfTwo returns the largest power of two that is at most n, for n ≥ 1.
func floorPowerOfTwo(n int) int { return 1 << (bits.Len(uint(n)) - 1) }

// cube is the power-of-two core of a group. The lowest ranks pair up, and the
// even one of each pair stands for both, so corners stay in rank order.
type cube struct{ corners, pairs int }

func cubeOf(ranks int) cube {
	corners := floorPowerOfTwo(ranks)
	return cube{corners: corners, pairs: ranks - corners}
}

func (c cube) rank(corner int) int { return corner + min(corner, c.pairs) }
func (c cube) corner(rank int) int { return rank - min((rank+1)/2, c.pairs) }

// exchange all-reduces src over a team, into the same parts of the output.
type exchange func(b *builder, t team, src Ref)

// onCube extends an exchange among a power of two of members to a team of any size.
func onCube(b *builder, t team, src Ref, amongCorners exchange) {
	c := cubeOf(t.size)
	out := b.output(0)
	pair := node{parent: none}
	if t.me < 2*c.pairs {
		first := t.me &^ 1
		pair = binomial(teamOf([]int{t.rank(first), t.rank(first + 1)}, b.rank), 0)
	}
	sum := pair.up(b, out, src)
	if pair.parent == none {
		members := make([]int, c.corners)
		for i := range members {
			members[i] = t.rank(c.rank(i))
		}
		amongCorners(b, team{members: members, size: c.corners, me: c.corner(t.me)}, sum)
	}
	pair.down(b, out, out)
}

func doublingAllReduce(b *builder) { onCube(b, b.all, b.input(0), doublingExchange) }

// doublingExchange all-reduces src over a team of a power of two into the
// output. Partners swap all they have, and compute the same expression.
func doublingExchange(b *builder, t team, src Ref) {
	for d := 1; d < t.size; d *= 2 {
		partner := t.rank(t.me ^ d)
		b.send(partner, src)
		src = b.absorb(partner, b.output(0), src)
	}
	b.copy(b.output(0), src)
}

func halvingShape(all *census) shape {
	c := cubeOf(all.ranks)
	if c.pairs > 0 {
		return shape{parts: c.corners, widest: c.corners}
	}
	return shape{parts: c.corners, widest: max(c.corners/2, 1)}
}

func halvingAllReduce(b *builder) { onCube(b, b.all, b.input(0), halvingExchange) }

// halvingExchange all-reduces src over a team of a power of two into the
// output. src has one part per member. The nearest partners come first,
// which keeps rank order and puts the widest messages on the shortest links.
func halvingExchange(b *builder, t team, src Ref) { halve(b, t, src, 1) }

// halve finishes the parts of src, which already combine d members.
func halve(b *builder, t team, src Ref, d int) {
	out := b.output(0)
	if d == t.size {
		b.copy(out.span(src.Lo, src.Hi), src)
		return
	}
	mid := (src.Lo + src.Hi) / 2
	keep, give := src.span(src.Lo, mid), src.span(mid, src.Hi)
	if t.me&d != 0 {
		keep, give = give, keep
	}
	partner := t.rank(t.me ^ d)
	b.send(partner, give)
	kept := b.absorb(partner, out.span(keep.Lo, keep.Hi), keep)
	halve(b, t, kept, 2*d)
	b.send(partner, kept)
	b.receive(partner, out.span(give.Lo, give.Hi))
}

func disseminationBarrier(b *builder) { disseminate(b, b.all) }

// disseminate doubles, in each round, the run of members before it that a
// member has heard from.
func disseminate(b *builder, t team) {
	for d := 1; d < t.size; d *= 2 {
		b.send(t.rank(t.me+d), b.input(0))
		b.receive(t.rank(t.me-d), b.output(0))
		b.fence()
	}
}

func doublingScan(b *builder) { scanFrom(b, 0, b.input(0)) }

// doublingExclusiveScan moves every input up one rank and scans those, so it
// needs no scratch.
func doublingExclusiveScan(b *builder) {
	if b.rank+1 < b.spec.Ranks {
		b.send(b.rank+1, b.input(0))
	}
	if b.rank > 0 {
		b.receive(b.rank-1, b.output(0))
		scanFrom(b, 1, b.output(0))
	}
}

// scanFrom scans src over the ranks from first on, into the output.
func scanFrom(b *builder, first int, src Ref) {
	for d := 1; d < b.spec.Ranks; d *= 2 {
		if b.rank+d < b.spec.Ranks {
			b.send(b.rank+d, src)
		}
		if b.rank-d >= first {
			src = b.absorb(b.rank-d, b.output(0), src)
		}
	}
	b.copy(b.output(0), src)
}
