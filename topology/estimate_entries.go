package topology

// These price the collectives that have an entry for each rank. The copies into and out of a [Relay] count as combining.

// minRelaying is the smallest group in which ranks of one zone relay. Smaller ones have all their links open anyway, and
// lose more by a further step than they gain by fewer messages.
const minRelaying = 9

// entries is the size of so many entries.
func (m *model) entries(count int) int64 { return int64(count) * m.bytes }

// bundled is the work of passing on so many entries in so many steps, and of copying some.
func (m *model) bundled(steps, moved, copied int) work {
	return work{
		steps: steps, messages: m.everyBlock(steps + moved/m.widest),
		moved: m.entries(moved), combined: m.entries(copied),
	}
}

func (m *model) relaying(time nanoseconds) nanoseconds {
	if m.ranks < minRelaying && m.zones == 1 {
		return never
	}
	return time
}

func (m *model) directGather() nanoseconds { return m.direct(m.slowest().time(m.allAtOnce(m.ranks))) }

func (m *model) directAllToAll() nanoseconds { return m.crowded().time(m.allAtOnce(m.ranks)) }

// treeGather is not for a few workers of one host. All its ranks must learn the lengths first, and there that
// round costs more than the root's messages do.
func (m *model) treeGather() nanoseconds {
	if m.hosts == 1 && m.workers <= maxDirect {
		return never
	}
	return m.relaying(m.slowest().time(m.bundled(ceilLog2(m.ranks), m.ranks-1, m.ranks)))
}

func (m *model) ringOfEntries() nanoseconds {
	w := m.allAtOnce(m.ranks)
	w.steps = m.ranks - 1
	return m.slowest().time(w)
}

func (m *model) doublingOfEntries() nanoseconds {
	return m.relaying(m.crowded().time(m.bundled(ceilLog2(m.ranks), m.ranks-1, m.ranks)))
}

func (m *model) doublingAllToAll() nanoseconds {
	steps := ceilLog2(m.ranks)
	moved := steps * (m.ranks / 2)
	return m.relaying(m.crowded().time(m.bundled(steps, moved, 2*(m.ranks+moved))))
}

func (m *model) halvingOfEntries() nanoseconds {
	c := cubeOf(m.ranks)
	time := workerLink.time(work{combined: m.entries(m.ranks)})
	if c.pairs > 0 {
		time += m.slowest().time(m.bundled(2, m.ranks, 0))
	}
	for d := 1; d < c.corners; d *= 2 {
		time += m.across(c, d).time(m.bundled(1, m.ranks/(2*d), 0))
	}
	return m.relaying(time)
}

// betweenZones is the price of one step in which a zone's leader exchanges so many entries with the others.
func (m *model) betweenZones(moved int) nanoseconds {
	if !m.flatTop() || m.zones == m.ranks {
		return never
	}
	return farLink.time(work{steps: 1, messages: m.everyBlock(m.zones - 1), moved: m.entries(moved)})
}

func (m *model) leadersGather() nanoseconds { return m.betweenZones(m.ranks - 1) }

// leadersOfEntries counts what an average zone takes in, since no schedule can bring it less.
func (m *model) leadersOfEntries() nanoseconds { return m.betweenZones(m.ranks - m.ranks/m.zones) }
