package reducers

import (
	"slices"
	"time"

	"github.com/rondo-go/rondo/internal/kernel"
	"github.com/rondo-go/rondo/topology"
)

// advance takes every open block as far as it goes.
func (a *reducer) advance(r *Run) {
	if len(r.grants.unsent) > 0 {
		a.grant(r) // Data would fill the link again, and keep the other end waiting.
	}
	for _, b := range a.byUrgency(r) {
		if b != nil {
			a.push(r, b)
		}
	}
	a.refill(r)
}

// refill opens blocks while the window has room, and ends a run that is done. A run that never has to wait opens one
// window's worth, and then lets other messages be handled.
func (a *reducer) refill(r *Run) {
	for opened := 0; r.Err == nil; opened++ {
		for len(r.window) > 0 && r.window[0] == nil {
			r.window = append(r.window[:0], r.window[1:]...)
			r.first++
		}
		if r.blocks > 1 || len(r.grants.unsent) > 0 {
			a.grant(r)
		}
		if r.blocks > r.depth && a.widen(r) {
			a.grant(r)
		}
		next := r.first + len(r.window)
		if next == r.blocks || len(r.window) == r.limit() {
			break
		}
		if opened == r.depth {
			a.resumeLater(r)
			break
		}
		b := a.newBlock()
		r.window = append(r.window, b)
		b.open(r, next, a.Pool)
		a.push(r, b)
	}
	if r.Err != nil || r.first == r.blocks {
		a.finish(r)
	} else if a.Meter != nil {
		r.idleSince = time.Now()
	}
}

// push takes an open block through as many rounds as it can, and closes it after the last.
func (a *reducer) push(r *Run, b *block) {
	for ; b.round < len(r.schedule.Rounds); b.enter(r, b.round+1) {
		for i := 0; i < len(b.steps) && b.waiting > 0 && r.Err == nil; i++ {
			if !b.begun[i] {
				a.try(r, b, i)
			}
		}
		if b.waiting > 0 || r.Err != nil {
			return
		}
	}
	if b.awaitsLoans() {
		return
	}
	b.late.close(r)
	b.finish(r, a.Pool)
	r.window[b.index-r.first] = nil
	a.recycle(b)
}

// try takes a step if it can. Empty messages travel only for block 0, which is enough to compare signatures.
func (a *reducer) try(r *Run, b *block, step int) {
	switch s := &b.steps[step]; {
	case s.Action == topology.Send:
		if payload := b.span(r, &s.A); len(payload) == 0 && b.index > 0 || a.sendData(r, b, s, payload) {
			b.mark(step)
		}
	case !s.Receives():
		a.execute(r, b, step, nil)
	case b.index > 0 && len(b.span(r, &s.Dst)) == 0:
		b.mark(step)
	default:
		for i := range r.parked {
			if f := &r.parked[i]; int(f.Block) == b.index && seqOf(&f.Header) == s.Seq && f.From == r.peers[s.Peer].Replica {
				a.consume(r, b, step, f)
				f.Free(a.Pool)
				r.parked = slices.Delete(r.parked, i, i+1)
				return
			}
		}
	}
}

// execute copies or combines.
func (a *reducer) execute(r *Run, b *block, step int, incoming []byte) {
	s := &b.steps[step]
	dst, first := b.span(r, &s.Dst), b.operand(r, &s.A, incoming)
	if s.Receives() && len(incoming) != len(dst) {
		r.Err = errMismatch
		return
	}
	b.vacate(dst, a.Pool)
	switch {
	case len(dst) == 0:
	case s.Action == topology.Combine && r.UserOp != nil:
		b.begun[step] = true
		a.submit(r, b, step, first, b.operand(r, &s.B, incoming))
		return
	case s.Action == topology.Combine:
		if old := b.late.leaveToKernel(r, &s.Dst); old != nil {
			r.Saving(dst, first, b.operand(r, &s.B, incoming), old)
		} else {
			r.Combine(dst, first, b.operand(r, &s.B, incoming))
		}
	case r.streams && b.round == len(r.schedule.Rounds)-1 && len(dst) == len(first):
		kernel.Stream(dst, first)
	default:
		b.late.save(r, &s.Dst)
		copy(dst, first)
	}
	b.mark(step)
}
