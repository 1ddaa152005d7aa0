package reducers

import (
	"github.com/rondo-go/rondo/internal/kernel"
	"github.com/rondo-go/rondo/internal/link"
	"github.com/rondo-go/rondo/internal/vector"
	"github.com/rondo-go/rondo/topology"
)

// minStreamed is the size of all ranks' outputs that a cache is taken not to hold.
const minStreamed = 16 << 20

// Peer is the replica at one rank.
type Peer struct {
	Replica uint32
	Link    *link.Link
}

// A Plan is a schedule with the data to run it on. Its maker fills in the exported fields and then calls Route.
type Plan struct {
	Inputs, Outputs []vector.Vector
	// Combine is needed only by a schedule that combines.
	Combine kernel.Func
	// Saving, if set, is Combine for a destination that has to be saved.
	Saving kernel.SavingFunc
	// UserOp is set if Combine is the user's code.
	UserOp *UserOp
	// Unit is the size of the pieces that must not be cut.
	Unit int
	// Entries has the size of each rank's entry, for a schedule that relays them. It is the same on every rank.
	Entries []int
	// Padded says that an entry may be shorter than that.
	Padded bool
	// Algorithm and Bytes are only for the record of calls.
	Algorithm topology.Algorithm
	Bytes     int

	schedule      *topology.Schedule
	peers         []Peer // By rank.
	rank          int
	polled        bool // Some of its frames travel on lanes.
	nearby        bool // All peers may share memory.
	blockSize     int
	blocks, depth int
	late          bool // The buffer is saved as it is overwritten.
	streams       bool // The last round copies past the cache.
}

// Route gives a plan its schedule and peers. It cuts the buffers into blocks, alike on every rank, so that the longest
// message is about one chunk. A chunk of 0 suits it to the links: nearby says that all peers may share memory.
func (p *Plan) Route(schedule *topology.Schedule, peers []Peer, rank int, nearby bool, chunk int) {
	p.schedule = schedule
	p.peers = peers
	p.rank = rank
	p.polled = p.usesLanes()
	p.nearby = nearby
	p.blockSize, p.depth = schedule.Blocks(chunk, p.Unit, max(len(p.Inputs), len(p.Outputs)), nearby)
	p.blocks = max((p.longest()+p.blockSize-1)/p.blockSize, 1)
	p.late = p.savesLate()
	p.streams = p.blocks > 1 && p.outgrowsCache()
}

// longest returns the size of the longest buffer that this rank reads, writes or relays.
func (p *Plan) longest() (size int) {
	for _, vectors := range [...][]vector.Vector{p.Inputs, p.Outputs} {
		for i := range vectors {
			size = max(size, vectors[i].Size())
		}
	}
	for _, rank := range p.schedule.Slots {
		size = max(size, p.Entries[rank])
	}
	return size
}

// Silent reports whether this rank neither sends nor receives.
func (p *Plan) Silent() bool { return len(p.schedule.Rounds) == 0 }

func (p *Plan) usesLanes() bool {
	for _, round := range p.schedule.Rounds {
		for i := range round {
			if s := &round[i]; (s.Action == topology.Send || s.Receives()) && p.peers[s.Peer].Link.Polled() {
				return true
			}
		}
	}
	return false
}

// outgrowsCache reports whether the outputs are large, and are not brought into the cache anyway.
func (p *Plan) outgrowsCache() bool {
	if len(p.Outputs) == 1 && len(p.Inputs) == 1 && p.Inputs[0].Saves {
		return false
	}
	total := 0
	for i := range p.Outputs {
		if p.Outputs[i].WriteOnly() {
			total += p.Outputs[i].Size()
		}
	}
	return total*len(p.peers) >= minStreamed
}

// extent returns where a block lies in a vector, which may have ended before it.
func (p *Plan) extent(v *vector.Vector, index int) (offset, size int) {
	length := v.Size()
	offset = min(index*p.blockSize, length)
	return offset, min(p.blockSize, length-offset)
}

// cut returns the parts lo to hi-1 of a block.
func (p *Plan) cut(whole []byte, lo, hi int) []byte {
	parts := p.schedule.Parts
	units := (len(whole) + p.Unit - 1) / p.Unit
	edge := func(part int) int { return min(units*part/parts*p.Unit, len(whole)) }
	return whole[edge(lo):edge(hi)]
}
