package topology

// Direct schedules send to the ranks after this one and receive from those
// before it, nearest first, so that no rank is everybody's first peer.

func sendToAll(b *builder, src func(peer int) Ref) {
	for peer := range b.all.after() {
		b.send(peer, src(peer))
	}
}

func receiveFromAll(b *builder, dst func(peer int) Ref) {
	for peer := range b.all.before() {
		b.receive(peer, dst(peer))
	}
}

// absorbAll combines own with a message from every other rank into dst. To keep
// rank order it grows a run of ranks outward from this one: down, then up.
func absorbAll(b *builder, dst, own Ref) {
	for d := 1; d < b.spec.Ranks; d++ {
		peer := b.all.rank(b.rank - d)
		if b.spec.Ordered && d > b.rank {
			peer = d
		}
		own = b.absorb(peer, dst, own)
	}
	b.copy(dst, own)
}

func always(r Ref) func(peer int) Ref { return func(int) Ref { return r } }

func directAllReduce(b *builder) {
	b.reserve(4 * (b.spec.Ranks - 1))
	in, out := b.input(0), b.output(0)
	sendToAll(b, in.part)
	absorbAll(b, out.part(b.rank), in.part(b.rank))
	sendToAll(b, always(out.part(b.rank)))
	receiveFromAll(b, out.part)
}

// directExchange all-reduces src over a team into the output. src has one part
// per member, which that member combines.
func directExchange(b *builder, t team, src Ref) {
	out := b.output(0).span(src.Lo, src.Hi)
	for position := range t.after() {
		b.send(t.rank(position), src.part(position))
	}
	sum := src.part(t.me)
	for position := range t.before() {
		sum = b.absorb(t.rank(position), out.part(t.me), sum)
	}
	for position := range t.after() {
		b.send(t.rank(position), sum)
	}
	for position := range t.before() {
		b.receive(t.rank(position), out.part(position))
	}
}

func directBroadcast(b *builder) {
	if b.rank == b.spec.Root {
		sendToAll(b, always(b.input(0)))
	} else {
		b.receive(b.spec.Root, b.output(0))
	}
}

func directReduce(b *builder) {
	if b.rank == b.spec.Root {
		absorbAll(b, b.output(0), b.input(0))
	} else {
		b.send(b.spec.Root, b.input(0))
	}
}

func directAllGather(b *builder) {
	b.reserve(2 * b.spec.Ranks)
	sendToAll(b, always(b.input(0)))
	b.copy(b.output(b.rank), b.input(0))
	receiveFromAll(b, b.output)
}

func directGather(b *builder) {
	if b.rank != b.spec.Root {
		b.send(b.spec.Root, b.input(0))
		return
	}
	b.copy(b.output(b.rank), b.input(0))
	receiveFromAll(b, b.output)
}

func directScatter(b *builder) {
	if b.rank != b.spec.Root {
		b.receive(b.spec.Root, b.output(0))
		return
	}
	sendToAll(b, b.input)
	b.copy(b.output(0), b.input(b.rank))
}

func directReduceScatter(b *builder) {
	b.reserve(2 * b.spec.Ranks)
	sendToAll(b, b.input)
	absorbAll(b, b.output(0), b.input(b.rank))
}

func directAllToAll(b *builder) {
	b.reserve(2 * b.spec.Ranks)
	sendToAll(b, b.input)
	b.copy(b.output(b.rank), b.input(b.rank))
	receiveFromAll(b, b.output)
}
