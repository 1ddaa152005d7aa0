package reducers

import (
	"slices"

	"github.com/rondo-go/rondo/internal/link"
	"github.com/rondo-go/rondo/internal/pool"
	"github.com/rondo-go/rondo/internal/vector"
	"github.com/rondo-go/rondo/topology"
)

// block is one pass of a run's schedule, over one block of every buffer.
type block struct {
	index   int
	round   int
	steps   []topology.Step // Those of the round.
	begun   []bool          // For each step. One that has begun is done, unless it waits for a user's op.
	waiting int             // How many steps are not done.

	lent   []*link.Loan // Parts that replicas of this worker are to read.
	placed []*link.Loan // Parts that lanes fill.

	inputs, outputs []vector.Block
	scratch         [][]byte
	pooledScratch   bool
	relay           relay
	late            lateSave
	own             []byte
}

func (b *block) open(r *Run, index int, p *pool.Pool) {
	b.index = index
	scratchSize := 0
	inPlace := r.schedule.InPlace && len(r.Inputs) == 1 && len(r.Outputs) <= 1
	for i := range r.Inputs {
		offset, size := r.extent(&r.Inputs[i], index)
		if in := &r.Inputs[i]; r.late {
			b.inputs = append(b.inputs, vector.Block{Bytes: in.Data[offset:][:size]})
			b.late.open(b.inputs[i].Bytes, in.Reserve(offset, size, p), r.schedule.Parts)
		} else {
			b.inputs = append(b.inputs, in.OpenInput(offset, size, inPlace, p))
		}
		scratchSize = size
	}
	for i := range r.Outputs {
		offset, size := r.extent(&r.Outputs[i], index)
		b.outputs = append(b.outputs, r.Outputs[i].OpenOutput(offset, size, p))
		scratchSize = size
	}
	b.takeScratch(r.schedule.Scratch, scratchSize, p)
	b.relay.open(&r.Plan, index, p)
	b.enter(r, 0)
}

// maxOwnScratch is the most scratch memory that a block has of its own, which spares small calls the pool's lock.
const maxOwnScratch = 16 << 10

func (b *block) takeScratch(count, size int, p *pool.Pool) {
	stride := (size + 63) &^ 63
	b.pooledScratch = count*stride > maxOwnScratch
	if !b.pooledScratch && len(b.own) < count*stride {
		b.own = make([]byte, count*stride)
	}
	for i := range count {
		if b.pooledScratch {
			b.scratch = append(b.scratch, p.Get(size))
		} else {
			b.scratch = append(b.scratch, b.own[i*stride:][:size])
		}
	}
}

func (b *block) enter(r *Run, round int) {
	b.round = round
	b.steps = nil
	if round < len(r.schedule.Rounds) {
		b.steps = r.schedule.Rounds[round]
	}
	b.waiting = len(b.steps)
	b.begun = slices.Grow(b.begun[:0], b.waiting)[:b.waiting]
	clear(b.begun)
}

// mark notes that a step is done.
func (b *block) mark(step int) {
	b.begun[step] = true
	b.waiting--
}

// awaits returns the step of the present round that waits for a frame, or -1.
func (b *block) awaits(r *Run, h *link.Header) int {
	for i := range b.steps {
		if s := &b.steps[i]; !b.begun[i] && s.Seq == seqOf(h) && s.Receives() && r.peers[s.Peer].Replica == h.From {
			return i
		}
	}
	return -1
}

// vacate comes before a write. A schedule may overwrite what it has sent, which a borrower may have yet to read.
func (b *block) vacate(dst []byte, p *pool.Pool) {
	for _, loan := range b.lent {
		loan.Vacate(dst, p)
	}
}

// awaitsLoans reports whether a part is still lent. If so, its borrower will send word.
func (b *block) awaitsLoans() bool {
	for len(b.lent) > 0 {
		if b.lent[len(b.lent)-1].Await() {
			return true
		}
		b.lent = slices.Delete(b.lent, len(b.lent)-1, len(b.lent))
	}
	return false
}

func (b *block) revokeLoans() {
	for _, loan := range slices.Concat(b.lent, b.placed) {
		loan.Revoke()
	}
}

// span returns the bytes that a reference names.
func (b *block) span(r *Run, ref *topology.Ref) []byte {
	var whole []byte
	switch ref.Buffer {
	case topology.Input:
		whole = b.inputs[ref.Index].Bytes
	case topology.Output:
		whole = b.outputs[ref.Index].Bytes
	case topology.Relay:
		return b.relay.span(ref)
	default:
		whole = b.scratch[ref.Index]
	}
	if r.schedule.Parts == 1 {
		return whole
	}
	return r.cut(whole, ref.Lo, ref.Hi)
}

func (b *block) operand(r *Run, ref *topology.Ref, incoming []byte) []byte {
	if ref.Buffer == topology.Incoming {
		return incoming
	}
	return b.span(r, ref)
}

// finish brings a complete block into the caller's memory.
func (b *block) finish(r *Run, p *pool.Pool) {
	for i, out := range b.outputs {
		offset, _ := r.extent(&r.Outputs[i], b.index)
		r.Outputs[i].Finish(offset, out, p)
	}
}

// release lets go of all memory, so that the block can be opened again.
func (b *block) release(p *pool.Pool) {
	b.inputs = releaseAll(b.inputs, p)
	b.outputs = releaseAll(b.outputs, p)
	if b.pooledScratch {
		for _, buf := range b.scratch {
			p.Put(buf)
		}
		clear(b.scratch)
	}
	b.scratch = b.scratch[:0]
	b.relay.release(p)
	b.lent = nil
	b.placed = nil
}

func releaseAll(open []vector.Block, p *pool.Pool) []vector.Block {
	for i := range open {
		if open[i].Pooled {
			p.Put(open[i].Bytes)
		}
		open[i].Bytes = nil
	}
	return open[:0]
}
