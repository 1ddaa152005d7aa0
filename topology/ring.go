package topology

func ringAllReduce(b *builder) {
	b.divide(b.spec.Ranks, 1)
	ringExchange(b, b.neighbours(), b.input(0))
}

// ringExchange all-reduces src over a team into the output. src has one
// part per member. Each part goes round once to be combined, and once more to
// be copied.
func ringExchange(b *builder, t team, src Ref) {
	out := b.output(0).span(src.Lo, src.Hi)
	if t.size == 1 {
		b.copy(out, src)
		return
	}
	b.reserve(4 * (t.size - 1))
	next, previous := t.rank(t.me+1), t.rank(t.me-1)
	last := src.part(t.me)
	for hop := 1; hop <= 2*(t.size-1); hop++ {
		b.send(next, last)
		i := t.wrap(t.me - hop)
		last = out.part(i)
		if hop < t.size {
			b.absorb(previous, last, src.part(i))
		} else {
			b.receive(previous, last)
		}
	}
}

func ringAllGather(b *builder) {
	t := b.neighbours()
	b.reserve(2 * t.size)
	last := b.input(0)
	for hop := 1; hop < t.size; hop++ {
		b.send(t.rank(t.me+1), last)
		last = b.output(t.rank(t.me - hop))
		b.receive(t.rank(t.me-1), last)
	}
	b.copy(b.output(b.rank), b.input(0))
}

// A chain is a ring with one link cut. Successive blocks pipeline along it.

func chainBroadcast(b *builder) {
	t, data := b.neighbours(), b.input(0)
	if b.rank != b.spec.Root {
		data = b.output(0)
		b.receive(t.rank(t.me-1), data)
	}
	if next := t.rank(t.me + 1); next != b.spec.Root {
		b.send(next, data)
	}
}

func chainReduce(b *builder) {
	t, sum := b.neighbours(), b.input(0)
	if previous := t.rank(t.me - 1); previous != b.spec.Root {
		sum = b.absorb(previous, reduceAccumulator(b), sum)
	}
	if b.rank == b.spec.Root {
		b.copy(b.output(0), sum)
	} else {
		b.send(t.rank(t.me+1), sum)
	}
}

func chainScan(b *builder) {
	sum := b.input(0)
	if b.rank > 0 {
		sum = b.absorb(b.rank-1, b.output(0), sum)
	}
	if b.rank+1 < b.spec.Ranks {
		b.send(b.rank+1, sum)
	}
	b.copy(b.output(0), sum)
}

func chainExclusiveScan(b *builder) {
	if b.rank > 0 {
		b.receive(b.rank-1, b.output(0))
	}
	if b.rank+1 == b.spec.Ranks {
		return
	}
	sum := b.input(0)
	if b.rank > 0 {
		sum = b.temporary()
		b.combine(sum, b.output(0), b.input(0))
	}
	b.send(b.rank+1, sum)
}
