package topology

import "math/bits"

func ceilLog2(n int) int { return bits.Len(uint(n - 1)) }

// allButOne is the size of all but one of a buffer's n parts.
func (m *model) allButOne(n int) int64 { return m.bytes - m.bytes/int64(n) }

// scatterGather is a reduce-scatter and an all-gather among n, in so many steps.
func (m *model) scatterGather(n, steps int) work {
	return work{steps: steps, messages: m.everyBlock(steps), moved: 2 * m.allButOne(n), combined: m.allButOne(n)}
}

// upAndDown is a binomial reduction among n, overlapped with a broadcast.
func (m *model) upAndDown(n int) work {
	depth := ceilLog2(n)
	return work{
		steps: 2 * depth, messages: int64(depth) + m.everyBlock(depth),
		moved: int64(depth) * (m.bytes + m.block), combined: int64(depth) * m.bytes,
	}
}

// pairing is the price of folding the ranks beyond a power of two in and out.
// The rank that stands for a pair receives one more buffer and sends one more.
func (m *model) pairing(c cube) nanoseconds {
	if c.pairs == 0 {
		return 0
	}
	return m.slowest().time(work{steps: 2, messages: m.everyBlock(1), moved: m.bytes, combined: m.bytes})
}

func (m *model) doublingAllReduce() nanoseconds {
	c := cubeOf(m.ranks)
	time := m.pairing(c)
	for d := 1; d < c.corners; d *= 2 {
		time += m.across(c, d).time(work{steps: 1, messages: m.everyBlock(1), moved: m.bytes, combined: m.bytes})
	}
	return time
}

func (m *model) halvingAllReduce() nanoseconds {
	c := cubeOf(m.ranks)
	time := m.pairing(c)
	for d := 1; d < c.corners; d *= 2 {
		half := m.bytes / int64(2*d)
		// Pairs keep in step, where a ring's ranks run ahead, so its bytes cost a little more.
		time += m.across(c, d).time(work{steps: 2, messages: m.everyBlock(2), moved: 2*half + half/8, combined: half})
	}
	return time
}

func (m *model) halvingWork(n int) work {
	w := m.scatterGather(n, 2*ceilLog2(n))
	w.moved += w.combined / 8 // As in halvingAllReduce.
	return w
}

func (m *model) ringWork(n int) work { return m.scatterGather(n, 2*(n-1)) }

func (m *model) ringAllReduce() nanoseconds { return m.slowest().time(m.ringWork(m.ranks)) }

func (m *model) treeAllReduce() nanoseconds { return m.crowded().time(m.upAndDown(m.ranks)) }

// doubleTreeWork has a member send four halves of each block. The first block also has to go up and down.
func (m *model) doubleTreeWork(n int) work {
	depth := bits.Len(uint(n)) - 1
	return work{
		steps: 2 * depth, messages: int64(4*depth-4) + m.everyBlock(4),
		moved: 2*m.bytes + int64(depth)*m.block, combined: m.bytes,
	}
}

func (m *model) doubleTreeAllReduce() nanoseconds {
	w := m.doubleTreeWork(m.ranks)
	if m.hosts == 1 {
		// Only two blocks are open there, so each waits for the trip that the one before the last makes.
		w.moved = max(w.moved, int64(w.steps)*m.bytes/minDepth*3/4)
	}
	return m.crowded().time(w)
}

// allAtOnce is one step in which each of n members sends the whole buffer to all the others.
func (m *model) allAtOnce(n int) work {
	return work{steps: 1, messages: m.everyBlock(n - 1), moved: int64(n-1) * m.bytes}
}

// oneShot is considered between zones, where each step is dear, and where it was made for: a few workers that share
// memory, and a buffer of a few cache lines. There a worker writes all its
// messages in one turn on a core, and each further round would cost another turn.
func (m *model) oneShot() nanoseconds {
	if m.zones > 1 {
		return m.star()
	}
	if m.slowest() != memoryLink || m.ranksPerWorker > 1 || m.ranks > maxOneShotRanks || m.bytes > maxOneShotBytes {
		return never
	}
	incoming := int64(m.ranks-1) * m.bytes
	first := memoryLink.time(work{steps: 1, messages: 1, moved: incoming, combined: incoming})
	return first + burstOverhead*nanoseconds(m.ranks-2)
}

func (m *model) directWork(n int) work {
	w := m.ringWork(n)
	w.steps = 2
	return w
}

func (m *model) directAllReduce() nanoseconds {
	w := m.directWork(m.ranks)
	if m.zones == 1 {
		// Operands that arrive before their turn are copied, which is nothing beside a link between zones.
		w.moved += m.allButOne(m.ranks)
	}
	return m.direct(m.crowded().time(w))
}

// The other collectives' algorithms differ in how they move data, so their
// estimates leave combining out.

// binomial is one pass through a binomial tree of n.
func (m *model) binomial(n int) work {
	depth := ceilLog2(n)
	return work{steps: depth, messages: m.everyBlock(depth), moved: int64(depth) * m.bytes}
}

func (m *model) tree() nanoseconds { return m.crowded().time(m.binomial(m.ranks)) }

func (m *model) star() nanoseconds { return m.direct(m.crowded().time(m.allAtOnce(m.ranks))) }

func (m *model) chain(n int) work {
	hops := n - 1
	if hops == 0 {
		return work{}
	}
	return work{steps: hops, messages: int64(hops-1) + m.everyBlock(1), moved: m.bytes + int64(hops-1)*m.block}
}

func (m *model) neighbourChain() nanoseconds { return m.slowest().time(m.chain(m.ranks)) }
func (m *model) rankChain() nanoseconds      { return m.crowded().time(m.chain(m.ranks)) }

// downDoubleTree is one pass through a double tree of n, in which a member sends a half to each of two children.
func (m *model) downDoubleTree(n int) work {
	depth := bits.Len(uint(n - 1))
	return work{steps: depth, messages: int64(2*depth-2) + m.everyBlock(2), moved: m.bytes + int64(depth-1)*m.block}
}

// doubleTree spares the hosts' links. Within one host it moves as much through memory as the others do.
func (m *model) doubleTree() nanoseconds {
	if m.hosts <= 2 {
		return never
	}
	return m.crowded().time(m.downDoubleTree(m.ranks))
}
