package topology

// topMethod is how the top of a column's [hierarchy] all-reduces its slice.
type topMethod struct {
	shape    // of one slice
	exchange exchange
	work     func(slice *model, members int) work
}

func topMethodOf(c *census) topMethod {
	members := c.top()
	switch {
	case c.flatTop():
		return topMethod{shape{parts: members, widest: 1}, directExchange, (*model).directWork}
	case halvesEvenly(members):
		return topMethod{shape{parts: members, widest: max(members/2, 1)}, halvingExchange, (*model).halvingWork}
	case !c.longTop():
		return topMethod{shape{parts: members, widest: 1}, ringExchange, (*model).ringWork}
	default:
		return topMethod{doubleTreeShape(c), doubleTreeExchange, (*model).doubleTreeWork}
	}
}

func hierarchicalShape(c *census) shape {
	s := topMethodOf(c).shape
	if c.top() < c.ranks {
		s.widest = s.parts
	}
	s.parts *= columnsOf(c)
	return s
}

// hierarchicalAllReduce cuts a block into slices, and lays each worker's
// replicas out in a grid with a column for each slice. A row reduce-scatters,
// each column all-reduces its slice with the same column of the other workers,
// and the row all-gathers. So the replicas work side by side, and only what a
// whole worker has combined leaves it.
func hierarchicalAllReduce(b *builder) {
	top := topMethodOf(b.census)
	g := newGrid(b.census, top.parts)
	row := teamOf(g.row(b.rank), b.rank)
	for position := range row.after() {
		if position < g.columns {
			b.send(row.rank(position), g.slice(b.input(0), position))
		}
	}
	if row.me < g.columns {
		finishSlice(b, g, row, top.exchange)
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
	column := newHierarchy(b.census, g.column(row.me), b.rank, narrowTree)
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

func hierarchicalBroadcastShape(c *census) shape {
	if !c.longTop() {
		return whole(c)
	}
	s := doubleTreeShape(c)
	if c.top() < c.ranks {
		s.widest = s.parts
	}
	return s
}

// hierarchicalBroadcast pipelines blocks through the top, along a chain or down a double tree.
func hierarchicalBroadcast(b *builder) {
	if !b.longTop() {
		b.treeFrom(b.spec.Root, chain).down(b, b.output(0), b.input(0))
		return
	}
	h, src := b.hierarchyFrom(b.spec.Root), b.input(0)
	if h.parent == none {
		doubleTreeDown(b, h.top)
	}
	if b.rank != b.spec.Root {
		src = b.output(0)
	}
	h.down(b, b.output(0), src)
}

// chain hangs each member of a team from the one before.
func chain(t team) node {
	n := node{parent: none}
	if t.me > 0 {
		n.parent = t.rank(t.me - 1)
	}
	if t.me+1 < t.size {
		n.children = []int{t.rank(t.me + 1)}
	}
	return n
}
