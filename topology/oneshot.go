package topology

// oneShotAllReduce has every rank fold all the inputs from rank 0 upward, so
// that all compute the same expression.
func oneShotAllReduce(b *builder) {
	b.reserve(2 * b.spec.Ranks)
	in := b.input(0)
	out := b.output(0)
	sendToAll(b, always(in))
	sum := in
	next := 1
	switch {
	case b.rank == 1:
		sum = b.absorb(0, out, in)
		next = 2
	case b.rank > 1:
		b.receive(0, out)
		sum = out
	}
	for ; next < b.spec.Ranks; next++ {
		if next == b.rank {
			b.combine(out, sum, in)
		} else {
			b.add(Step{Action: Combine, Peer: next, Dst: out, A: sum, B: out.incoming()})
		}
		sum = out
	}
	b.copy(out, sum)
}

// oneShotBarrier gives each rank a part of the empty block, so that its
// messages can be taken in any order.
func oneShotBarrier(b *builder) {
	b.divide(b.spec.Ranks, 1)
	b.reserve(2 * b.spec.Ranks)
	sendToAll(b, always(b.input(0).part(b.rank)))
	receiveFromAll(b, b.output(0).part)
}
