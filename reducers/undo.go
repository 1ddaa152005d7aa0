package reducers

import (
	"slices"

	"github.com/rondo-go/rondo/internal/kernel"
	"github.com/rondo-go/rondo/topology"
)

// A large all-reduce in place saves each part of a block only as it is first overwritten. Where a kernel does that, the
// undo copy is written in the same pass, and the part is fetched from memory once.

// minLateSave is the smallest buffer for which that pays. The copy is written past the cache, which a smaller one fits.
const minLateSave = 2 << 20

// savesLate reports whether a plan's one buffer can be saved in this way.
func (p *Plan) savesLate() bool {
	if p.Saving == nil || !p.schedule.InPlace || len(p.Inputs) != 1 || len(p.Outputs) != 1 {
		return false
	}
	in := &p.Inputs[0]
	return in.Saves && in.Stored == in.Wire && len(in.Data) >= minLateSave
}

// lateSave is the undo copy of one block, while some of it is still missing.
type lateSave struct {
	original, backup []byte // Nil unless the block is saved late.
	saved            []bool // By part.
}

func (l *lateSave) open(original, backup []byte, parts int) {
	l.original = original
	l.backup = backup
	l.saved = slices.Grow(l.saved[:0], parts)[:parts]
	clear(l.saved)
}

// save comes before a write to dst.
func (l *lateSave) save(r *Run, dst *topology.Ref) {
	if l.backup == nil || dst.Buffer != topology.Output {
		return
	}
	for part := dst.Lo; part < dst.Hi; part++ {
		if !l.saved[part] {
			l.saved[part] = true
			kernel.Stream(r.cut(l.backup, part, part+1), r.cut(l.original, part, part+1))
		}
	}
}

// leaveToKernel returns where a kernel that writes dst must save it, or nil if dst has been saved already.
func (l *lateSave) leaveToKernel(r *Run, dst *topology.Ref) []byte {
	if l.backup == nil || dst.Buffer != topology.Output || slices.Contains(l.saved[dst.Lo:dst.Hi], true) {
		l.save(r, dst)
		return nil
	}
	for part := dst.Lo; part < dst.Hi; part++ {
		l.saved[part] = true
	}
	return r.cut(l.backup, dst.Lo, dst.Hi)
}

// close completes the copy of a block that was dropped halfway, since an undo restores whole blocks.
func (l *lateSave) close(r *Run) {
	if l.backup != nil {
		l.save(r, &topology.Ref{Buffer: topology.Output, Hi: len(l.saved)})
		l.original = nil
		l.backup = nil
	}
}
