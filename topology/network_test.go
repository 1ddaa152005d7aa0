package topology

import (
	"math/bits"
	"slices"
	"time"
)

// The modelled network. Each host has one full-duplex link of 10 Gbit/s to a switch that never blocks, and each rank has
// a core of its own.
const (
	wireBytesPerSecond   = 1.25e9
	memoryBytesPerSecond = 10e9 // for a copy, a combination, or a message within a host
	wireLatency          = 25 * time.Microsecond
	endOverhead          = 3500 * time.Nanosecond // of a message on the wire, at each end
)

func timeFor(bytes int64, perSecond float64) time.Duration {
	return time.Duration(float64(bytes) / perSecond * float64(time.Second))
}

// A modelledRank runs its schedule as a reducer does: several blocks at a time, each sent only once it has been granted.
type modelledRank struct {
	host    *modelledHost
	rounds  []modelledRound
	sources []*edge
	window  []openBlock // by index modulo depth
	first   int         // the lowest block that is not complete
	opened  int
	granted int
	coreAt  time.Duration // when its core is next free
}

// modelledHost has the times at which its link is next free.
type modelledHost struct{ out, in time.Duration }

// modelledRound counts bytes in parts.
type modelledRound struct {
	sends    []modelledSend
	receives int
	written  int
}

type modelledSend struct {
	edge  *edge
	round int32 // in which the receiver waits for it
	parts int32
}

// An edge is the way from one rank to another.
type edge struct {
	from, to *modelledRank
	limit    int // the first block that may not go
	rounds   []int32
}

type openBlock struct {
	round, sent int
	arrived     []int32 // by round
}

// An event is the arrival of a message, or else of a grant up to block.
type event struct {
	at    time.Duration
	edge  *edge
	block int32
	round int32 // -1 for a grant
	wire  time.Duration
}

// events is a radix heap, which takes less time than a binary one does for tens of millions of them. No
// event may be earlier than the last one taken.
type events struct {
	now     time.Duration
	buckets [64][]event // by the highest bit in which the time differs from now
	count   int
}

func (q *events) put(e event) {
	q.file(e)
	q.count++
}

func (q *events) file(e event) {
	i := bits.Len64(uint64(e.at ^ q.now))
	q.buckets[i] = append(q.buckets[i], e)
}

func (q *events) take() event {
	if len(q.buckets[0]) == 0 {
		i := slices.IndexFunc(q.buckets[:], func(b []event) bool { return len(b) > 0 })
		soonest := q.buckets[i]
		q.buckets[i] = soonest[:0]
		q.now = soonest[0].at
		for k := range soonest {
			q.now = min(q.now, soonest[k].at)
		}
		for _, e := range soonest {
			q.file(e)
		}
	}
	e := q.buckets[0][0]
	q.buckets[0] = q.buckets[0][1:]
	q.count--
	return e
}

// modelledCall is one call of all ranks on the modelled network.
type modelledCall struct {
	ranks         []modelledRank
	edges         map[[2]int]*edge
	bytes         int64
	parts         int
	block, blocks int
	queue         events

	messages, sent int64
}

func newModelledCall(layout Layout, bytes int64) *modelledCall {
	c := &modelledCall{ranks: make([]modelledRank, len(layout.Host)), edges: map[[2]int]*edge{}, bytes: bytes}
	hosts := make([]modelledHost, len(c.ranks))
	for r := range c.ranks {
		c.ranks[r].host = &hosts[layout.Host[r]]
		c.ranks[r].granted = 1
	}
	return c
}

func (c *modelledCall) edge(from, to int) *edge {
	e := c.edges[[2]int{from, to}]
	if e == nil {
		e = &edge{from: &c.ranks[from], to: &c.ranks[to], limit: 1}
		e.to.sources = append(e.to.sources, e)
		c.edges[[2]int{from, to}] = e
	}
	return e
}

// add keeps what the model needs of a rank's schedule, since those of all ranks may not fit in memory. Its peers
// are taken to be so many ranks further round the circle.
func (c *modelledCall) add(spec Spec, rank int, s *Schedule, turn int) {
	inputs, outputs := spec.buffers(rank)
	block, depth := s.Blocks(0, 64, max(inputs, outputs), false)
	c.parts = s.Parts
	c.block = block
	c.blocks = max(int((c.bytes+int64(block)-1)/int64(block)), 1)
	r := &c.ranks[rank]
	r.rounds = make([]modelledRound, len(s.Rounds))
	for i, steps := range s.Rounds {
		round := &r.rounds[i]
		for k := range steps {
			step := &steps[k]
			if step.Action == Send {
				round.sends = append(round.sends, modelledSend{c.edge(rank, (step.Peer+turn)%spec.Ranks), int32(step.Seq), int32(step.A.width())})
			} else if step.Receives() {
				e := c.edge((step.Peer+turn)%spec.Ranks, rank)
				e.rounds = append(e.rounds, int32(i))
				round.receives++
			}
			// A message that is only copied is read straight into place.
			if step.Action == Combine || !step.Receives() {
				round.written += step.Dst.width()
			}
		}
	}
	r.window = make([]openBlock, min(depth, c.blocks))
	for i := range r.window {
		r.window[i].arrived = make([]int32, len(r.rounds))
	}
}

// run returns when the last rank ends, and whether all did.
func (c *modelledCall) run() (took time.Duration, ended bool) {
	for r := range c.ranks {
		for _, round := range c.ranks[r].rounds {
			for i := range round.sends {
				send := &round.sends[i]
				send.round = send.edge.rounds[send.round] // Until now it was the message's Seq.
			}
		}
	}
	for r := range c.ranks {
		c.refill(&c.ranks[r])
	}
	for c.queue.count > 0 {
		c.deliver(c.queue.take())
	}
	for r := range c.ranks {
		took = max(took, c.ranks[r].coreAt)
	}
	return took, !slices.ContainsFunc(c.ranks, func(r modelledRank) bool { return r.first < c.blocks })
}

func (c *modelledCall) deliver(e event) {
	if e.round < 0 {
		r := e.edge.from
		e.edge.limit = max(e.edge.limit, int(e.block))
		r.coreAt = max(r.coreAt, e.at)
		for block := r.first; block < r.opened; block++ {
			c.push(r, block)
		}
		c.refill(r)
		return
	}
	r := e.edge.to
	if e.wire > 0 {
		// Messages from several hosts queue for the link into this one.
		r.host.in = max(r.host.in+e.wire, e.at)
		if r.host.in > e.at {
			c.queue.put(event{at: r.host.in, edge: e.edge, block: e.block, round: e.round})
			return
		}
	}
	r.coreAt = max(r.coreAt, e.at) + e.edge.overhead()
	r.window[int(e.block)%len(r.window)].arrived[e.round]++
	c.push(r, int(e.block))
	c.refill(r)
}

func (e *edge) overhead() time.Duration {
	if e.from.host == e.to.host {
		return endOverhead / 4
	}
	return endOverhead
}

func (e *edge) latency() time.Duration {
	if e.from.host == e.to.host {
		return 0
	}
	return wireLatency
}

func (c *modelledCall) refill(r *modelledRank) {
	depth := len(r.window)
	for {
		for r.first < r.opened && r.window[r.first%depth].round == len(r.rounds) {
			r.first++
		}
		limit := min(r.first+depth, c.blocks)
		if limit > r.granted && (limit == c.blocks || limit-r.granted >= depth/2) {
			r.granted = limit
			for _, e := range r.sources {
				r.coreAt += e.overhead()
				c.queue.put(event{at: r.coreAt + e.latency(), edge: e, block: int32(limit), round: -1})
			}
		}
		if r.opened == limit {
			return
		}
		b := &r.window[r.opened%depth]
		b.round = 0
		clear(b.arrived)
		r.opened++
		c.push(r, r.opened-1)
	}
}

// size is that of so many parts of a block.
func (c *modelledCall) size(block, parts int) int64 {
	return min(int64(c.block), c.bytes-int64(block)*int64(c.block)) * int64(parts) / int64(c.parts)
}

func (c *modelledCall) push(r *modelledRank, block int) {
	for b := &r.window[block%len(r.window)]; b.round < len(r.rounds); b.round++ {
		round := &r.rounds[b.round]
		for ; b.sent < len(round.sends); b.sent++ {
			if block >= round.sends[b.sent].edge.limit {
				return
			}
			c.send(round.sends[b.sent], block)
		}
		if int(b.arrived[b.round]) < round.receives {
			return
		}
		r.coreAt += timeFor(c.size(block, round.written), memoryBytesPerSecond)
		b.sent = 0
	}
}

func (c *modelledCall) send(s modelledSend, block int) {
	from, size := s.edge.from, c.size(block, int(s.parts))
	c.messages++
	c.sent += size
	from.coreAt += s.edge.overhead()
	e := event{edge: s.edge, block: int32(block), round: s.round}
	if from.host == s.edge.to.host {
		from.coreAt += timeFor(size, memoryBytesPerSecond)
		e.at = from.coreAt
	} else {
		e.wire = timeFor(size, wireBytesPerSecond)
		from.host.out = max(from.host.out, from.coreAt) + e.wire
		e.at = from.host.out + wireLatency
	}
	c.queue.put(e)
}

// mostPeers is the most ranks that any rank exchanges messages with.
func (c *modelledCall) mostPeers() int {
	peers := make([]int, len(c.ranks))
	for ends := range c.edges {
		if ends[0] < ends[1] || c.edges[[2]int{ends[1], ends[0]}] == nil {
			peers[ends[0]]++
			peers[ends[1]]++
		}
	}
	return slices.Max(peers)
}
