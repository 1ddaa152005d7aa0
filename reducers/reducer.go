package reducers

import (
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/rondo-go/rondo/internal/kernel"
	"github.com/rondo-go/rondo/internal/link"
	"github.com/rondo-go/rondo/topology"
)

var errMismatch = errors.New("a member is making a different call")

// PanicError is how a run ends when its op panics.
type PanicError struct {
	value string
	stack []byte
}

func (e *PanicError) Error() string { return fmt.Sprintf("the op panicked: %s\n%s", e.value, e.stack) }

// writable tells the reducer to offer its refused frames again.
type writable struct{}

// crash makes the reducer panic.
type crash struct{}

// reducer is the actor. It has no state of its own, so a restart loses only
// the step that it was taking.
type reducer struct {
	*Desk
	ctx actor.Context
	out link.Frame
}

func (a *reducer) Receive(ctx actor.Context) {
	a.ctx = ctx
	switch msg := ctx.Message().(type) {
	case *link.Frame:
		a.receive(msg)
	case *Run:
		a.start(msg)
	case writable:
		for _, r := range slices.Backward(a.runs) { // A run that ends removes itself.
			a.advance(r)
		}
	case crash:
		panic("the reducer was told to crash")
	case *actor.Restarting:
		a.Crashed()
	}
}

func (a *reducer) start(r *Run) {
	if r.state != posted {
		return
	}
	r.state = running
	a.runs = append(a.runs, r)
	r.cut(a.Chunk)
	if r.blocks > 1 {
		r.grants.reset(r.Schedule)
	}
	if err := a.claim(r); err != nil {
		a.end(r, err)
		return
	}
	a.advance(r)
}

func (a *reducer) receive(f *link.Frame) {
	r := a.find(&f.Header)
	if r == nil {
		return
	}
	f.Taken = true
	if f.Signature != r.Header.Signature {
		a.end(r, errMismatch)
		return
	}
	b, step := r.awaiting(&f.Header)
	if a.Meter != nil && step >= 0 {
		a.Meter.Waited(f.From, time.Since(r.idleSince))
	}
	switch {
	case seqOf(&f.Header) == grantSeq:
		r.granted(&f.Header)
		a.advance(r)
	case step < 0:
		r.parked = append(r.parked, parked{f.Header, f.Keep(a.Pool)})
	default:
		if !f.Placed {
			r.err = b.execute(r, &r.Schedule.Rounds[b.round][step], f.Payload)
		}
		b.mark(step)
		a.push(r, int(f.Block)-r.first)
		a.refill(r)
	}
}

func (r *Run) granted(h *link.Header) {
	if g := &r.grants; r.blocks > 1 {
		g.received[h.From] = max(g.received[h.From], int(h.Block))
	}
}

// awaiting returns the block and step that wait for a frame. The step is -1 if
// none does.
func (r *Run) awaiting(h *link.Header) (*block, int) {
	if i := int(h.Block) - r.first; i >= 0 && i < len(r.window) && r.window[i] != nil {
		return r.window[i], r.window[i].awaits(r, h)
	}
	return nil, -1
}

// advance takes every open block as far as it goes.
func (a *reducer) advance(r *Run) {
	for i := range r.window {
		a.push(r, i)
	}
	a.refill(r)
}

// refill opens blocks while the window has room, and ends a run that is done.
func (a *reducer) refill(r *Run) {
	for r.err == nil {
		for len(r.window) > 0 && r.window[0] == nil {
			r.window, r.first = slices.Delete(r.window, 0, 1), r.first+1
		}
		if r.blocks > 1 {
			a.grant(r)
		}
		next := r.first + len(r.window)
		if next == r.blocks || len(r.window) == r.depth {
			break
		}
		r.window = append(r.window, a.newBlock())
		r.window[len(r.window)-1].open(r, next, a.Pool)
		a.push(r, len(r.window)-1)
	}
	if r.err != nil || r.first == r.blocks {
		a.end(r, r.err)
	} else if a.Meter != nil {
		r.idleSince = time.Now()
	}
}

// push takes one block of the window through as many rounds as it can.
func (a *reducer) push(r *Run, slot int) {
	b := r.window[slot]
	if b == nil {
		return
	}
	for ; !b.complete(r); b.enter(r, b.round+1) {
		steps := r.Schedule.Rounds[b.round]
		for i := 0; i < len(steps) && r.err == nil; i++ {
			if !b.done[i] && a.try(r, b, &steps[i]) {
				b.mark(i)
			}
		}
		if b.waiting > 0 || r.err != nil {
			return
		}
	}
	b.finish(r, a.Pool)
	a.recycle(b)
	r.window[slot] = nil
}

// try takes a step if it can. Empty messages travel only for block 0, which is
// enough to compare signatures.
func (a *reducer) try(r *Run, b *block, s *topology.Step) bool {
	switch {
	case s.Action == topology.Send:
		payload := b.span(r, &s.A)
		if len(payload) == 0 && b.index > 0 {
			return true
		}
		return r.grants.allows(r.Peers[s.Peer].Replica, b.index) && a.send(r, s.Peer, s.Seq, b.index, payload)
	case !s.Receives():
		r.err = b.execute(r, s, nil)
		return true
	case b.index > 0 && len(b.span(r, &s.Dst)) == 0:
		return true
	}
	for i := range r.parked {
		if p := &r.parked[i]; int(p.Block) == b.index && seqOf(&p.Header) == s.Seq && p.From == r.Peers[s.Peer].Replica {
			r.err = b.execute(r, s, p.payload)
			a.Pool.Put(p.payload)
			r.parked = slices.Delete(r.parked, i, i+1)
			return true
		}
	}
	return false
}

func (a *reducer) send(r *Run, rank, seq, block int, payload []byte) bool {
	peer := &r.Peers[rank]
	a.out = link.Frame{Header: r.Header, Payload: payload}
	a.out.To, a.out.Slot, a.out.Block = peer.Replica, uint32(r.Stage)<<stageShift|uint32(seq), uint32(block)
	a.ctx.Send(peer.Link, &a.out)
	a.out.Payload = nil
	if a.Meter != nil && a.out.Taken {
		a.Meter.Sent(len(payload))
	}
	return a.out.Taken
}

// execute copies or combines.
func (b *block) execute(r *Run, s *topology.Step, incoming []byte) error {
	dst, first := b.span(r, &s.Dst), b.operand(r, &s.A, incoming)
	if s.Receives() && len(incoming) != len(dst) {
		return errMismatch
	}
	switch {
	case s.Action != topology.Copy:
		return combine(r, dst, first, b.operand(r, &s.B, incoming))
	case r.streams && b.round == len(r.Schedule.Rounds)-1 && len(dst) == len(first):
		kernel.Stream(dst, first)
	default:
		copy(dst, first)
	}
	return nil
}

func combine(r *Run, dst, a, b []byte) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = &PanicError{fmt.Sprint(value), debug.Stack()}
		}
	}()
	if len(dst) > 0 {
		r.Combine(dst, a, b)
	}
	return nil
}

func (a *reducer) end(r *Run, err error) {
	a.Abandon(r)
	r.state, r.err = finished, err
	a.ctx.Send(a.ctx.Parent(), (*Finished)(r))
}
