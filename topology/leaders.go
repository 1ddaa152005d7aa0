package topology

// These schedules suit small calls. One replica of each worker speaks for all
// of them, and each of the others costs one message up and one down.

func leadersAllReduce(b *builder) {
	h := b.hierarchyFrom(0)
	out := b.output(0)
	sum := h.up(b, out, b.input(0))
	if h.parent == none {
		onCube(b, h.top, sum, doublingExchange)
	}
	b.fence()
	h.down(b, out, out)
}

func leadersBroadcast(b *builder) {
	h := b.hierarchyFrom(b.spec.Root)
	if h.parent == none {
		h.hang(binomial(h.top, 0))
	}
	h.down(b, b.output(0), b.input(0))
}

func leadersBarrier(b *builder) {
	h := b.hierarchyFrom(0)
	for _, child := range h.children {
		b.receive(child, b.output(0))
	}
	b.fence()
	if h.parent == none {
		disseminate(b, h.top)
	} else {
		b.send(h.parent, b.input(0))
	}
	h.down(b, b.output(0), b.input(0))
}
