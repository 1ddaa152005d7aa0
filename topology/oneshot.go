package topology

func oneShotAllReduce(b *builder) { oneShotExchange(b, b.all, b.input(0)) }

// oneShotExchange has every member fold all the values from the first member's
// upward, so that all compute the same expression.
func oneShotExchange(b *builder, t team, src Ref) {
	b.reserve(2 * t.size)
	out := b.output(0)
	for position := range t.after() {
		b.send(t.rank(position), src)
	}
	appendFrom := func(position int, dst, sum Ref) Ref {
		b.add(Step{Action: Combine, Peer: t.rank(position), Dst: dst, A: sum, B: dst.incoming()})
		return dst
	}
	sum := out
	switch t.me {
	case 0:
		sum = src
	case 1:
		b.add(Step{Action: Combine, Peer: t.rank(0), Dst: out, A: out.incoming(), B: src})
	default:
		before := out
		if src == out {
			before = b.temporary()
		}
		b.receive(t.rank(0), before)
		for position := 1; position < t.me; position++ {
			appendFrom(position, before, before)
		}
		b.combine(out, before, src)
	}
	for position := t.me + 1; position < t.size; position++ {
		sum = appendFrom(position, out, sum)
	}
	b.copy(out, sum)
}

// oneShotBarrier gives each rank a part of the empty block, so that its
// messages can be taken in any order.
func oneShotBarrier(b *builder) {
	b.reserve(2 * b.spec.Ranks)
	sendToAll(b, always(b.input(0).part(b.rank)))
	receiveFromAll(b, b.output(0).part)
}
