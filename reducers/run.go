// Package reducers holds the reducer actor: one executor that carries out any
// schedule by exchanging chunks.
//
// It serves package rondo, and programs have no use for it.
package reducers

import (
	"cmp"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/rondo-go/rondo/internal/kernel"
	"github.com/rondo-go/rondo/internal/link"
	"github.com/rondo-go/rondo/internal/vector"
	"github.com/rondo-go/rondo/topology"
)

const (
	// maxBlock caps a block, and so what may arrive for a call before it begins.
	maxBlock = 2 << 20
	// The default sizes of a chunk: large enough to make system calls few, or
	// small enough to stay in cache.
	defaultChunk, defaultChunkNearby = 512 << 10, 256 << 10
	// About so much of its buffers a run has under way at a time, within the
	// limits on depth: enough to fill a network, or little enough to stay in cache.
	inFlight, inFlightNearby = 2 << 20, 1 << 20
	minDepth, maxDepth       = 2, 16
	// minStreamed is the size of all ranks' outputs that a cache is taken not to hold.
	minStreamed = 16 << 20

	stageShift = 24
	grantSeq   = 1<<stageShift - 1
)

// Peer is the replica at one rank.
type Peer struct {
	Replica uint32
	Link    *actor.PID
}

// Plan is a schedule with the data to run it on.
type Plan struct {
	Schedule *topology.Schedule
	Peers    []Peer // by rank
	// Nearby says that all peers are on one host, and may share memory. It must
	// be the same on every rank.
	Nearby          bool
	Inputs, Outputs []vector.Vector
	// Combine is needed only by a schedule that combines.
	Combine kernel.Func
	// Unit is the size of the pieces that must not be cut.
	Unit int
}

// Run is one stage of one attempt at a call. Sent to a reducer, it is carried
// out, and then comes back to the reducer's parent as a *Finished. It can be
// used again once it has come back or was abandoned.
type Run struct {
	Plan
	// Header holds what all the run's frames have in common.
	Header link.Header
	Stage  uint8
	// Owner is for the sender's use.
	Owner Owner

	state     runState
	err       error
	idleSince time.Time // only for a meter

	blockSize     int
	blocks, depth int
	streams       bool     // the last round copies past the cache
	first         int      // the lowest block that is not complete
	window        []*block // the open blocks, from first on; nil where complete
	parked        []parked // frames that came before their step
	grants        grants   // unused for a single block
}

// Blank returns a zero run that takes over the memory of one that has come back.
func (r *Run) Blank() Run { return Run{window: r.window, parked: r.parked, grants: r.grants} }

// Owner is told how a run ended.
type Owner interface {
	// Finished gets nil, a *PanicError, or an error that spoils the epoch.
	Finished(error)
}

type runState uint8

const (
	idle runState = iota
	posted
	running
	finished
)

// Finished is the message that reports the end of a run.
type Finished Run

// Report tells the run's owner, unless the run was abandoned meanwhile.
func (f *Finished) Report() {
	if f.state == finished {
		f.state = idle
		f.Owner.Finished(f.err)
	}
}

// parked is a frame whose payload belongs to the reducer.
type parked struct {
	link.Header
	payload []byte
}

func stageOf(h *link.Header) uint8 { return uint8(h.Slot >> stageShift) }
func seqOf(h *link.Header) int     { return int(h.Slot & grantSeq) }

func (r *Run) owns(h *link.Header) bool {
	return h.Call == r.Header.Call && h.Group == r.Header.Group && h.Epoch == r.Header.Epoch && stageOf(h) == r.Stage
}

// cut chooses the size of blocks, alike on every rank, so that the longest
// message is about one chunk.
func (r *Run) cut(chunk int) {
	usual, window := defaultChunk, inFlight
	if r.Nearby {
		usual, window = defaultChunkNearby, inFlightNearby
	}
	size := min(cmp.Or(chunk, usual)*r.Schedule.Parts/max(r.Schedule.Widest, 1), maxBlock)
	r.blockSize = max(size/r.Unit, 1) * r.Unit
	longest := 0
	for _, vectors := range [...][]vector.Vector{r.Inputs, r.Outputs} {
		for i := range vectors {
			longest = max(longest, vectors[i].Size())
		}
	}
	r.blocks = max((longest+r.blockSize-1)/r.blockSize, 1)
	r.depth = min(max(window/r.blockSize/max(len(r.Inputs), len(r.Outputs), 1), minDepth), maxDepth)
	r.first, r.streams = 0, r.blocks > 1 && r.outgrowsCache()
}

// outgrowsCache reports whether the outputs are large, and are not brought into
// the cache anyway.
func (r *Run) outgrowsCache() bool {
	if len(r.Outputs) == 1 && len(r.Inputs) == 1 && r.Inputs[0].Saves {
		return false
	}
	total := 0
	for i := range r.Outputs {
		if r.Outputs[i].WriteOnly() {
			total += r.Outputs[i].Size()
		}
	}
	return total*len(r.Peers) >= minStreamed
}

// extent returns where a block lies in a vector, which may have ended before it.
func (r *Run) extent(v *vector.Vector, index int) (offset, size int) {
	offset = min(index*r.blockSize, v.Size())
	return offset, min(r.blockSize, v.Size()-offset)
}
