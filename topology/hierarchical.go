package topology

// hierarchicalAllReduce cuts a block into slices, and lays each worker's
// replicas out in a grid with a column for each slice. A row reduce-scatters,
// each column all-reduces its slice with the same column of the other workers,
// and the row all-gathers. So the replicas work side by side, and only what a
// whole worker has combined leaves it.
func hierarchicalAllReduce(b *builder) {
	g := newGrid(b.layout.places(b.spec.Ranks))
	amongTop := ringExchange
	widest := 1
	if halvesEvenly(g.top) {
		amongTop = halvingExchange
		widest = max(g.top/2, 1)
	}
	if g.top < b.spec.Ranks {
		widest = g.top
	}
	b.divide(g.columns*g.top, widest)

	row := teamOf(g.row(b.rank), b.rank)
	for position := range row.after() {
		if position < g.columns {
			b.send(row.rank(position), g.slice(b.input(0), position))
		}
	}
	if row.me < g.columns {
		finishSlice(b, g, row, amongTop)
	} else {
		b.fence() // The results may then overwrite the input.
	}
	for position := range row.before() {
		if position < g.columns {
			b.receive(row.rank(position), g.slice(b.output(0), position))
		}
	}
}

// finishSlice combines this rank's slice over its row and then over its column,
// and hands the result to the row.
func finishSlice(b *builder, g grid, row team, amongTop exchange) {
	own := g.slice(b.output(0), row.me)
	sum := g.slice(b.input(0), row.me)
	for position := range row.before() {
		sum = b.absorb(row.rank(position), own, sum)
	}
	column := newHierarchy(g.places, g.column(row.me), b.rank, narrowTree)
	sum = column.up(b, own, sum)
	if column.parent == none {
		amongTop(b, column.top, sum)
	} else {
		b.fence() // The result may then overwrite the input.
	}
	column.down(b, own, own)
	for position := range row.after() {
		b.send(row.rank(position), own)
	}
}

// halvesEvenly reports whether halving sends as few bytes as a ring would.
func halvesEvenly(members int) bool { return cubeOf(members).pairs == 0 }

// hierarchicalBroadcast pipelines blocks along a chain through the top.
func hierarchicalBroadcast(b *builder) {
	h := b.hierarchyFrom(b.spec.Root)
	if h.parent == none {
		link := node{parent: none}
		if h.top.me > 0 {
			link.parent = h.top.rank(h.top.me - 1)
		}
		if h.top.me+1 < h.top.size {
			link.children = []int{h.top.rank(h.top.me + 1)}
		}
		h.hang(link)
	}
	h.down(b, b.output(0), b.input(0))
}
