package reducers

import (
	"errors"
	"time"

	"github.com/rondo-go/rondo/internal/link"
	"github.com/rondo-go/rondo/topology"
)

var errMismatch = errors.New("a member is making a different call")

// receiver is the reducer as its port sees it. The name Receive is taken on the actor.
type receiver struct{ *reducer }

// Receive implements [link.Receiver]. It ends the poll when a run ends: that may end a call, and the next call's frames
// are better left where they are than stashed.
func (a receiver) Receive(f *link.Frame) (goOn bool) {
	r := a.runs.find(f.Key())
	if r == nil {
		a.Port.Early.Put(f)
		a.arrived = a.listening
		return true
	}
	a.ended = false
	b, step := r.awaiting(&f.Header)
	switch {
	case f.Signature != r.Signature || step < 0:
		if a.file(r, f) || r.Err != nil {
			a.advance(r)
		}
	default:
		if a.Meter != nil {
			a.Meter.Waited(f.From, time.Since(r.idleSince))
		}
		a.consume(r, b, step, f)
		a.push(r, b)
		a.refill(r)
	}
	return !a.ended
}

// file takes note of a frame that no step waits for, and reports whether the run may now get further.
func (a *reducer) file(r *Run, f *link.Frame) bool {
	switch seq := seqOf(&f.Header); {
	case f.Signature != r.Signature, seq == requestSeq && int(f.Block) >= len(r.peers):
		r.Err = errMismatch
	case seq == grantSeq:
		r.grants.receive(f.From, int(f.Block))
		r.width.hear(f)
	case seq == requestSeq:
		r.grants.unsent = append(r.grants.unsent, int(f.Block))
	case seq != returnSeq:
		r.parked = append(r.parked, f.Keep(a.Pool))
		return false
	}
	return true
}

// Place implements [link.Receiver]. A payload that would only be copied is read straight into its destination.
func (a receiver) Place(h *link.Header, size int) *link.Loan {
	r := a.runs.find(h.Key())
	if r == nil || h.Signature != r.Signature {
		return nil
	}
	b, i := r.awaiting(h)
	if i < 0 {
		return nil
	}
	s := &b.steps[i]
	dst := b.span(r, &s.Dst)
	if s.Action != topology.Copy || len(dst) != size {
		return nil
	}
	b.vacate(dst, a.Pool)
	b.late.save(r, &s.Dst)
	loan := link.NewLoan(dst)
	b.placed = append(b.placed, loan)
	return loan
}

// consume takes a step with the frame that it waited for.
func (a *reducer) consume(r *Run, b *block, step int, f *link.Frame) {
	switch {
	case f.Placed:
		b.mark(step)
	case f.Loan == nil:
		a.execute(r, b, step, f.Payload)
	default:
		// Two replicas may each be borrowing from the other, so neither may wait for a loan of its own while it does.
		b.vacate(b.span(r, &b.steps[step].Dst), a.Pool)
		payload := f.Loan.Borrow()
		defer a.returnLoan(r, b, step, f.Loan)
		// A revoked loan means that the group is about to get a new epoch. The step then waits until the run is halted.
		if payload != nil {
			a.execute(r, b, step, payload)
		}
	}
}

func (a *reducer) returnLoan(r *Run, b *block, step int, loan *link.Loan) {
	if loan.Return(a.Pool) {
		a.send(r, b.steps[step].Peer, returnSeq, b.index, nil)
	}
}
