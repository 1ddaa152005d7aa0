package topology

// These schedules suit small calls. One replica of each worker speaks for all
// of them, and each of the others costs one message up and one down.

func leadersAllReduce(b *builder) {
	h := b.hierarchyFrom(0)
	out := b.output(0)
	sum := h.up(b, out, b.input(0))
	switch {
	case h.parent != none:
	case b.flatTop():
		oneShotExchange(b, h.top, sum)
	default:
		onCube(b, h.top, sum, doublingExchange)
	}
	b.fence()
	h.down(b, out, out)
}

func leadersTree(b *builder) node {
	if b.flatTop() {
		return b.treeFrom(b.spec.Root, star)
	}
	return b.treeFrom(b.spec.Root, narrowTree)
}

func leadersBroadcast(b *builder) { leadersTree(b).down(b, b.output(0), b.input(0)) }

func leadersReduce(b *builder) { reduceUp(b, leadersTree(b)) }

func leadersBarrier(b *builder) {
	h := b.hierarchyFrom(0)
	for _, child := range h.children {
		b.receive(child, b.output(0))
	}
	b.fence()
	switch {
	case h.parent != none:
		b.send(h.parent, b.input(0))
	case b.flatTop():
		greetAll(b, h.top)
	default:
		disseminate(b, h.top)
	}
	h.down(b, b.output(0), b.input(0))
}

// greetAll is a barrier of one step.
func greetAll(b *builder, t team) {
	for position := range t.after() {
		b.send(t.rank(position), b.input(0))
	}
	for position := range t.before() {
		b.receive(t.rank(position), b.output(0))
	}
	b.fence()
}
