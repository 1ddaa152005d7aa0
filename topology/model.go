package topology

import "math"

// nanoseconds is an estimated time. It is an integer, because floating point
// may round differently from one processor to the next.
type nanoseconds int64

// never is the estimate of an algorithm that must not be chosen.
const never nanoseconds = math.MaxInt64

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
)

const (
	combinePerKiB nanoseconds = 50
	blockBytes                = 256 << 10 // how much crosses one hop before the next hop can start
	minLentBytes              = 32 << 10  // from here on, a replica reads a message in its sender's buffer
	largestBytes              = 4 << 30   // larger buffers are priced as this, so that nothing overflows
)

// The limits within which [oneShot] may be chosen, and the price of each of its messages but the first.
const (
	maxOneShotRanks             = 8
	maxOneShotBytes             = 1 << 10
	burstOverhead   nanoseconds = 300
)

// work is what lies on an algorithm's critical path.
type work struct {
	steps, messages int
	moved, combined int64 // bytes
}

func (l link) time(w work) nanoseconds {
	return l.latency*nanoseconds(w.steps) + l.overhead*nanoseconds(w.messages) +
		l.perKiB*nanoseconds(w.moved>>10) + combinePerKiB*nanoseconds(w.combined>>10)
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
	places []place
	ranks  int
	bytes  int64
	local  link // between the workers of a host

	hosts, workers                               int
	ranksPerWorker, workersPerHost, ranksPerHost int // the most of each
}

func newModel(places []place, bytes int64, sockets bool) *model {
	m := &model{places: places, ranks: len(places), bytes: min(max(bytes, 0), largestBytes), local: memoryLink}
	if sockets {
		m.local = socketLink
	}
	led := make([]struct{ workerRanks, hostRanks, hostWorkers int }, m.ranks)
	for r, p := range places {
		led[p.worker].workerRanks++
		led[p.host].hostRanks++
		if p.worker == r {
			led[p.host].hostWorkers++
			m.workers++
		}
		if p.host == r {
			m.hosts++
		}
		m.ranksPerWorker = max(m.ranksPerWorker, led[p.worker].workerRanks)
		m.ranksPerHost = max(m.ranksPerHost, led[p.host].hostRanks)
		m.workersPerHost = max(m.workersPerHost, led[p.host].hostWorkers)
	}
	return m
}

// slowest is the slowest link in the group, for an algorithm that sends one
// stream out of each host.
func (m *model) slowest() link {
	switch {
	case m.hosts > 1:
		return networkLink
	case m.workersPerHost > 1:
		return m.local
	default:
		return withinWorker(m.bytes / int64(m.ranks))
	}
}

// crowded is like slowest, when all of a host's ranks share its network.
func (m *model) crowded() link {
	l := m.slowest()
	if m.hosts > 1 {
		l.perKiB *= nanoseconds(m.ranksPerHost)
	}
	return l
}

// across is the slowest link between corners of a cube that differ in bit d.
func (m *model) across(c cube, d int) link {
	l := withinWorker(m.bytes)
	for corner := range c.corners {
		switch a, b := m.places[c.rank(corner)], m.places[c.rank(corner^d)]; {
		case a.host != b.host:
			return m.crowded()
		case a.worker != b.worker:
			l = m.local
		}
	}
	return l
}

// block is what each further hop of a pipeline adds to the bytes moved.
func (m *model) block() int64 { return min(m.bytes, blockBytes) }
