package topology

import "math/bits"

func ceilLog2(n int) int { return bits.Len(uint(n - 1)) }

// allButOne is the size of all but one of a buffer's n parts.
func (m *model) allButOne(n int) int64 { return m.bytes - m.bytes/int64(n) }

// scatterGather is a reduce-scatter and an all-gather among n, in so many steps.
func (m *model) scatterGather(n, steps int) work {
	return work{steps: steps, messages: steps, moved: 2 * m.allButOne(n), combined: m.allButOne(n)}
}

// upAndDown is a binomial reduction among n, overlapped with a broadcast.
func (m *model) upAndDown(n int) work {
	depth := ceilLog2(n)
	return work{
		steps: 2 * depth, messages: 2 * depth,
		moved: int64(depth) * (m.bytes + m.block()), combined: int64(depth) * m.bytes,
	}
}

// pairing is the price of folding the ranks beyond a power of two in and out.
// The rank that stands for a pair receives one more buffer and sends one more.
func (m *model) pairing(c cube) nanoseconds {
	if c.pairs == 0 {
		return 0
	}
	return m.slowest().time(work{steps: 2, messages: 1, moved: m.bytes, combined: m.bytes})
}

func (m *model) doublingAllReduce() nanoseconds {
	c := cubeOf(m.ranks)
	time := m.pairing(c)
	for d := 1; d < c.corners; d *= 2 {
		time += m.across(c, d).time(work{steps: 1, messages: 1, moved: m.bytes, combined: m.bytes})
	}
	return time
}

func (m *model) halvingAllReduce() nanoseconds {
	c := cubeOf(m.ranks)
	time := m.pairing(c)
	for d := 1; d < c.corners; d *= 2 {
		half := m.bytes / int64(2*d)
		// Pairs keep in step, where a ring's ranks run ahead, so its bytes cost a little more.
		time += m.across(c, d).time(work{steps: 2, messages: 2, moved: 2*half + half/8, combined: half})
	}
	return time
}

func (m *model) ringAllReduce() nanoseconds {
	return m.slowest().time(m.scatterGather(m.ranks, 2*(m.ranks-1)))
}

func (m *model) treeAllReduce() nanoseconds { return m.crowded().time(m.upAndDown(m.ranks)) }

func (m *model) doubleTreeAllReduce() nanoseconds {
	depth := bits.Len(uint(m.ranks)) - 1
	return m.crowded().time(work{
		steps: 2 * depth, messages: 4 * depth,
		moved: 2*m.bytes + int64(depth)*m.block(), combined: m.bytes,
	})
}

// oneShot is considered only where it was made for: a few workers that share
// memory, and a buffer of a few cache lines. There a worker writes all its
// messages in one turn on a core, and each further round would cost another turn.
func (m *model) oneShot() nanoseconds {
	if m.slowest() != memoryLink || m.ranksPerWorker > 1 || m.ranks > maxOneShotRanks || m.bytes > maxOneShotBytes {
		return never
	}
	incoming := int64(m.ranks-1) * m.bytes
	first := memoryLink.time(work{steps: 1, messages: 1, moved: incoming, combined: incoming})
	return first + burstOverhead*nanoseconds(m.ranks-2)
}

func (m *model) directAllReduce() nanoseconds {
	w := m.scatterGather(m.ranks, 2*(m.ranks-1))
	w.steps = 2
	w.moved += m.allButOne(m.ranks) // Operands that arrive before their turn are copied.
	return m.crowded().time(w)
}

// The other collectives' algorithms differ in how they move data, so their
// estimates leave combining out.

// binomial is one pass through a binomial tree of n.
func (m *model) binomial(n int) work {
	depth := ceilLog2(n)
	return work{steps: depth, messages: depth, moved: int64(depth) * m.bytes}
}

func (m *model) tree() nanoseconds { return m.crowded().time(m.binomial(m.ranks)) }

func (m *model) star() nanoseconds {
	others := m.ranks - 1
	return m.crowded().time(work{steps: 1, messages: others, moved: int64(others) * m.bytes})
}

func (m *model) ringAllGather() nanoseconds {
	hops := m.ranks - 1
	return m.slowest().time(work{steps: hops, messages: hops, moved: int64(hops) * m.bytes})
}

func (m *model) chain(n int) work {
	hops := n - 1
	if hops == 0 {
		return work{}
	}
	return work{steps: hops, messages: hops, moved: m.bytes + int64(hops-1)*m.block()}
}

func (m *model) neighbourChain() nanoseconds { return m.slowest().time(m.chain(m.ranks)) }
func (m *model) rankChain() nanoseconds      { return m.crowded().time(m.chain(m.ranks)) }
