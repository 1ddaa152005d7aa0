package topology

func ringAllReduce(b *builder) { ringExchange(b, b.neighbours(), b.input(0)) }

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

func ringReduceScatterShape(c *census) shape { return relayed(max(c.ranks-2, 0), 1) }

// ringReduceScatter sends each entry once round the ring, from the rank after its owner.
func ringReduceScatter(b *builder) {
	t := b.neighbours()
	if t.size == 1 {
		b.copy(b.output(0), b.input(0))
		return
	}
	passing := make([]int, t.size-2)
	for i := range passing {
		passing[i] = t.rank(t.me - 2 - i)
	}
	slots := b.relay(passing)
	b.reserve(2 * t.size)
	next, previous := t.rank(t.me+1), t.rank(t.me-1)
	b.send(next, b.input(previous))
	for i, owner := range passing {
		b.send(next, b.absorb(previous, slots.part(i), b.input(owner)))
	}
	b.absorb(previous, b.output(0), b.input(b.rank))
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
