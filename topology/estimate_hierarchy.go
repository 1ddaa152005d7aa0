package topology

// favoured weighs the estimate of an algorithm that follows the hierarchy. In
// the others every replica takes every step, though a worker's replicas share its
// links and may share its cores, so theirs count once for each replica of an
// average worker. Dividing this one instead cannot overflow.
//
// Two ranks have no hierarchy to follow, nor have ranks that are all in the top.
func (m *model) favoured(time nanoseconds) nanoseconds {
	if members, _ := m.top(); m.ranks <= 2 || m.ranks == members {
		return never
	}
	return time * nanoseconds(m.workers) / nanoseconds(m.ranks)
}

// top returns the size of a [hierarchy]'s top, and how many workers lie under each of its members.
func (m *model) top() (members, workersEach int) {
	if m.hosts > 1 {
		return m.hosts, m.workersPerHost
	}
	return m.workers, 1
}

// wideTree is one pass through the largest worker's wide tree, but for the bytes.
func (m *model) wideTree() (w work) {
	for members := m.ranksPerWorker; members > 1; members = (members + fanIn - 1) / fanIn {
		w.steps++
		w.messages += min(members, fanIn) - 1
	}
	return w
}

// descent is the price of passing the buffer from the top down to every rank.
func (m *model) descent() nanoseconds {
	_, workersEach := m.top()
	w := m.wideTree()
	w.moved = int64(w.steps) * m.bytes // The replicas of a level copy side by side.
	return m.local.time(m.binomial(workersEach)) + withinWorker(m.bytes).time(w)
}

// ascent is the price of combining every rank's buffer at the top.
func (m *model) ascent() nanoseconds {
	_, workersEach := m.top()
	return m.descent() + workerLink.time(work{combined: int64(m.wideTree().messages+ceilLog2(workersEach)) * m.bytes})
}

func (m *model) leadersAllReduce() nanoseconds {
	members, _ := m.top()
	c := cubeOf(members)
	doubling := m.binomial(c.corners)
	doubling.combined = doubling.moved
	return m.favoured(m.ascent() + m.pairing(c) + m.slowest().time(doubling) + m.descent())
}

func (m *model) leadersBarrier() nanoseconds {
	members, _ := m.top()
	return m.favoured(m.ascent() + m.slowest().time(m.binomial(members)) + m.descent())
}

func (m *model) leadersBroadcast() nanoseconds {
	members, _ := m.top()
	return m.favoured(m.slowest().time(m.binomial(members)) + m.descent())
}

func (m *model) hierarchicalBroadcast() nanoseconds {
	members, _ := m.top()
	return m.favoured(m.slowest().time(m.chain(members)) + m.descent())
}

func (m *model) hierarchicalAllReduce() nanoseconds {
	columns := newGrid(m.places).columns
	slice := *m
	slice.bytes /= int64(columns)
	// The columns combine side by side, but their messages share the same links.
	allColumns := func(w work) work {
		w.messages *= columns
		w.moved *= int64(columns)
		return w
	}
	row := m.scatterGather(columns, 2*min(columns-1, 1))
	row.messages = 2 * columns * (columns - 1) // Every one of them may have to wake a replica.

	members, workersEach := m.top()
	amongTop := slice.scatterGather(members, 2*(members-1))
	if halvesEvenly(members) {
		amongTop = slice.scatterGather(members, 2*ceilLog2(members))
		amongTop.moved += amongTop.combined / 8 // As in halvingAllReduce.
	}
	replicas := withinWorker(slice.bytes)
	return m.favoured(replicas.time(row) +
		replicas.time(slice.upAndDown(m.ranksPerWorker/columns)) +
		m.local.time(allColumns(slice.upAndDown(workersEach))) +
		m.slowest().time(allColumns(amongTop)))
}
