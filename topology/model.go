package topology

import "math"

// nanoseconds is an estimated time. It is an integer, because floating point
// may round differently from one processor to the next.
type nanoseconds int64

// never is the estimate of an algorithm that must not be chosen.
const never nanoseconds = math.MaxInt64

// ages caps the price of moving bytes, so that a sum of prices cannot overflow.
const ages = never >> 6

// link is the price of one kind of connection.
type link struct {
	latency  nanoseconds // per message in flight; messages sent together overlap
	overhead nanoseconds // per message sent and received; these add up
	perKiB   nanoseconds
}

// The cost model's constants. Raising a latency or an overhead favours fewer,
// larger messages; raising a price per KiB favours moving fewer bytes.
var (
	workerLink  = link{latency: 300, overhead: 300, perKiB: 40}
	lendingLink = link{latency: 300, overhead: 300, perKiB: 20}
	memoryLink  = link{latency: 300, overhead: 1_700, perKiB: 60}
	socketLink  = link{latency: 3_000, overhead: 7_000, perKiB: 350}
	networkLink = link{latency: 25_000, overhead: 7_000, perKiB: 850}
	farLink     = link{latency: 10_000_000, overhead: 7_000, perKiB: 8_000}
)

const (
	combinePerKiB   nanoseconds = 50
	minLentBytes                = 32 << 10 // from here on, a replica reads a message in its sender's buffer
	largestBytes                = 4 << 30  // larger buffers are priced as this, so that nothing overflows
	maxPricedBlocks             = 1 << 24  // likewise
)

// The limits within which [oneShot] may be chosen, and the price of each of its messages but the first.
const (
	maxOneShotRanks             = 8
	maxOneShotBytes             = 1 << 10
	burstOverhead   nanoseconds = 300
)

// work is what lies on an algorithm's critical path.
type work struct {
	steps           int
	messages        int64
	moved, combined int64 // bytes
}

func (l link) time(w work) nanoseconds {
	return l.latency*nanoseconds(w.steps) + l.overhead*nanoseconds(w.messages) +
		l.perKiB*min(nanoseconds(w.moved>>10), ages/l.perKiB) + combinePerKiB*nanoseconds(w.combined>>10)
}

// withinWorker is the link between a worker's replicas for messages of a given
// size. A small one is copied for its receiver, and a large one is only lent.
func withinWorker(messageBytes int64) link {
	if messageBytes >= minLentBytes {
		return lendingLink
	}
	return workerLink
}

// model is the group and the buffer that algorithms are priced for.
type model struct {
	*census
	bytes  int64
	local  link // between the workers of a host
	chunk  int
	nearby bool

	// How the algorithm that is being priced cuts the buffer.
	widest int
	block  int64
	blocks int
}

func newModel(layout Layout, ranks int, bytes int64) *model {
	m := &model{census: newCensus(layout, ranks), bytes: min(max(bytes, 0), largestBytes), local: memoryLink, chunk: layout.Chunk}
	m.nearby = m.hosts == 1 && !layout.Sockets
	if layout.Sockets {
		m.local = socketLink
	}
	return m
}

// price returns the estimate of a method, for the blocks that the executor would cut.
func (m *model) price(candidate method) nanoseconds {
	cut := candidate.shape(m.census)
	size := int64(cut.block(m.chunk, m.nearby))
	m.widest = cut.widest
	m.block = min(size, m.bytes)
	m.blocks = int(min(max((m.bytes+size-1)/size, 1), maxPricedBlocks))
	return candidate.estimate(m)
}

// everyBlock counts the messages of a call in which each block takes so many.
func (m *model) everyBlock(messages int) int64 { return int64(messages) * int64(m.blocks) }

// direct rules out an algorithm that gives a rank a link to every worker, if those are many.
func (m *model) direct(time nanoseconds) nanoseconds {
	if m.workers > maxDirect {
		return never
	}
	return time
}

// slowest is the slowest link in the group, for an algorithm that sends one
// stream out of each host or zone.
func (m *model) slowest() link {
	switch {
	case m.zones > 1:
		return farLink
	case m.hosts > 1:
		return networkLink
	case m.workersPerHost > 1:
		return m.local
	default:
		return withinWorker(m.bytes / int64(m.ranks))
	}
}

// crowded is like slowest, when all of a host's or a zone's ranks share its link.
func (m *model) crowded() link {
	switch {
	case m.zones > 1:
		return farLink.sharedBy(m.ranksPerZone)
	case m.hosts > 1:
		return networkLink.sharedBy(m.ranksPerHost)
	default:
		return m.slowest()
	}
}

func (l link) sharedBy(ranks int) link {
	l.perKiB *= nanoseconds(ranks)
	return l
}

// across is the slowest link between corners of a cube that differ in bit d.
func (m *model) across(c cube, d int) link {
	var hosts, workers bool
	for corner := range c.corners {
		a, b := &m.places[c.rank(corner)], &m.places[c.rank(corner^d)]
		if a.zone != b.zone || a.host != b.host && m.zones == 1 {
			return m.crowded()
		}
		hosts = hosts || a.host != b.host
		workers = workers || a.worker != b.worker
	}
	switch {
	case hosts:
		return networkLink.sharedBy(m.ranksPerHost)
	case workers:
		return m.local
	default:
		return withinWorker(m.bytes)
	}
}
