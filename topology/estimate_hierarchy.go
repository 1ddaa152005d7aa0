package topology

// favoured weighs the estimate of an algorithm that follows the hierarchy. In
// the others every replica takes every step, though a worker's replicas share its
// links and may share its cores, so theirs count once for each replica of an
// average worker. Dividing this one instead cannot overflow.
//
// Two ranks have no hierarchy to follow, nor have ranks that are all in the top.
// Between zones the estimates count the links' sharing themselves.
func (m *model) favoured(time nanoseconds) nanoseconds {
	switch {
	case m.zones > 1:
		return time
	case m.ranks <= 2 || m.ranks == m.top():
		return never
	}
	return min(time, never/maxRanks) * nanoseconds(m.workers) / nanoseconds(m.ranks)
}

// belowTop returns the price of work below the top of a [hierarchy]. Within a zone
// that is nothing, since it goes on while blocks cross the far slower links.
func (m *model) belowTop(time nanoseconds) nanoseconds {
	if m.zones > 1 {
		return 0
	}
	return time
}

// workersEach is how many workers of a host lie under each member of the top.
func (m *model) workersEach() int {
	if m.hosts > 1 {
		return m.workersPerHost
	}
	return 1
}

// wideTree is one block's pass through the largest worker's wide tree.
func (m *model) wideTree() (steps, messages int) {
	for members := m.ranksPerWorker; members > 1; members = (members + fanIn - 1) / fanIn {
		steps++
		messages += min(members, fanIn) - 1
	}
	return steps, messages
}

// descent is the price of passing the buffer from the top down to every rank.
func (m *model) descent() nanoseconds {
	steps, messages := m.wideTree()
	// The replicas of a level copy side by side.
	w := work{steps: steps, messages: m.everyBlock(messages), moved: int64(steps) * m.bytes}
	return m.belowTop(m.local.time(m.binomial(m.workersEach())) + withinWorker(m.bytes).time(w))
}

// ascent is the price of combining every rank's buffer at the top.
func (m *model) ascent() nanoseconds {
	_, messages := m.wideTree()
	return m.descent() + m.belowTop(workerLink.time(work{combined: int64(messages+ceilLog2(m.workersEach())) * m.bytes}))
}

// throughTop is the price of one pass through the top, in the fewest steps.
func (m *model) throughTop() nanoseconds {
	if m.flatTop() {
		return farLink.time(m.allAtOnce(m.zones))
	}
	return m.slowest().time(m.binomial(m.top()))
}

func (m *model) leadersAllReduce() nanoseconds {
	if m.flatTop() {
		return m.throughTop() + farLink.time(work{combined: m.allButOne(m.zones)})
	}
	c := cubeOf(m.top())
	doubling := m.binomial(c.corners)
	doubling.combined = doubling.moved
	return m.favoured(m.ascent() + m.pairing(c) + m.slowest().time(doubling) + m.descent())
}

func (m *model) leadersBarrier() nanoseconds {
	return m.favoured(m.ascent() + m.throughTop() + m.descent())
}

func (m *model) leadersBroadcast() nanoseconds { return m.favoured(m.throughTop() + m.descent()) }

// leadersReduce has one replica combine for its whole worker, which pays only between zones.
func (m *model) leadersReduce() nanoseconds {
	if m.zones == 1 {
		return never
	}
	return m.throughTop()
}

func (m *model) hierarchicalBroadcast() nanoseconds {
	w := m.chain(m.top())
	if m.longTop() {
		w = m.downDoubleTree(m.top())
	}
	return m.favoured(m.slowest().time(w) + m.descent())
}

func (m *model) hierarchicalAllReduce() nanoseconds {
	columns := columnsOf(m.census)
	slice := *m
	slice.bytes /= int64(columns)
	slice.block /= int64(columns)
	// The columns combine side by side, but their messages share the same links.
	allColumns := func(w work) work {
		w.messages *= int64(columns)
		w.moved *= int64(columns)
		return w
	}
	row := m.scatterGather(columns, 2*min(columns-1, 1))
	// Every one of the first block's may have to wake a replica.
	row.messages = int64(2*(columns-1)*(columns-1)) + m.everyBlock(2*(columns-1))

	replicas := withinWorker(slice.bytes)
	below := replicas.time(row) +
		replicas.time(slice.upAndDown(m.ranksPerWorker/columns)) +
		m.local.time(allColumns(slice.upAndDown(m.workersEach())))
	return m.favoured(m.belowTop(below) + m.slowest().time(allColumns(topMethodOf(m.census).work(&slice, m.top()))))
}
