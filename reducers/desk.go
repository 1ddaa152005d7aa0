package reducers

import (
	"slices"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/rondo-go/rondo/internal/link"
	"github.com/rondo-go/rondo/internal/loop"
	"github.com/rondo-go/rondo/internal/pool"
	"github.com/rondo-go/rondo/topology"
)

// Desk is what a replica shares with its reducer, and what outlives a reducer
// that dies: the runs under way, and the frames that came before theirs. It is
// the replica's [link.Sink], and is used only in the turns of its loop.
type Desk struct {
	Loop  *loop.Loop
	Pool  *pool.Pool
	Board *link.Board
	// Chunk is the size that messages aim for, or 0 to suit it to the links.
	Chunk int
	// Stale reports whether no run will ever want a frame.
	Stale func(*link.Header) bool
	// Crashed is called when the reducer has failed, and no run can be trusted.
	Crashed func()
	// Meter may be nil.
	Meter Meter

	root    *actor.RootContext
	reducer *actor.PID
	runs    []*Run
	stash   []parked // bounded, since only a run's first block comes without a grant
	spare   []*block
}

// Meter measures a reducer.
type Meter interface {
	// Sent counts payload.
	Sent(bytes int)
	// Waited is given the time from a run's last step to the frame that let it go on.
	Waited(replica uint32, d time.Duration)
}

// Hire spawns a reducer as a child of the calling actor.
func (d *Desk) Hire(ctx actor.Context) {
	d.root = ctx.ActorSystem().Root
	d.reducer = ctx.Spawn(actor.PropsFromProducer(func() actor.Actor { return &reducer{Desk: d} }, d.Loop.Mailbox()))
}

// Start sends a run to the reducer.
func (d *Desk) Start(r *Run) {
	r.state, r.err = posted, nil
	d.root.Send(d.reducer, r)
}

// Abandon stops a run. Nothing touches its buffers afterwards.
func (d *Desk) Abandon(r *Run) {
	if r.state == running {
		i := slices.Index(d.runs, r)
		d.runs = slices.Delete(d.runs, i, i+1)
	}
	if len(r.window) > 0 {
		d.Board.Divert()
	}
	for _, b := range r.window {
		if b != nil {
			d.recycle(b)
		}
	}
	for _, p := range r.parked {
		d.Pool.Put(p.payload)
	}
	clear(r.parked)
	r.state, r.window, r.parked = idle, r.window[:0], r.parked[:0]
}

// AbandonAll stops every run.
func (d *Desk) AbandonAll() {
	for len(d.runs) > 0 {
		d.Abandon(d.runs[0])
	}
}

// Strike makes the reducer panic, or else stops it, to test its supervision.
func (d *Desk) Strike(panics bool) {
	if panics {
		d.root.Send(d.reducer, crash{})
	} else {
		d.root.Stop(d.reducer)
	}
}

// Busy implements [link.Sink].
func (d *Desk) Busy() bool { return len(d.runs) > 0 }

// Writable implements [link.Sink].
func (d *Desk) Writable() {
	if d.Busy() {
		d.root.Send(d.reducer, writable{})
	}
}

// Place implements [link.Sink].
func (d *Desk) Place(h *link.Header, size int) []byte {
	r := d.find(h)
	if r == nil || h.Signature != r.Header.Signature {
		return nil
	}
	b, i := r.awaiting(h)
	if i < 0 {
		return nil
	}
	if s := &r.Schedule.Rounds[b.round][i]; s.Action == topology.Copy && len(b.span(r, &s.Dst)) == size {
		return b.span(r, &s.Dst)
	}
	return nil
}

// Deliver implements [link.Sink].
func (d *Desk) Deliver(f *link.Frame) {
	if d.Busy() {
		d.root.Send(d.reducer, f)
	}
	if !f.Taken && !d.Stale(&f.Header) {
		d.stash = append(d.stash, parked{f.Header, f.Keep(d.Pool)})
	}
}

// Sweep drops the stashed frames that have gone stale.
func (d *Desk) Sweep() {
	d.stash = slices.DeleteFunc(d.stash, func(p parked) bool {
		stale := d.Stale(&p.Header)
		if stale {
			d.Pool.Put(p.payload)
		}
		return stale
	})
}

// claim moves a run's frames from the stash to the run.
func (d *Desk) claim(r *Run) (err error) {
	if len(d.stash) == 0 {
		return nil
	}
	d.stash = slices.DeleteFunc(d.stash, func(p parked) bool {
		if !r.owns(&p.Header) {
			return false
		}
		if p.Signature != r.Header.Signature {
			err = errMismatch
		}
		if seqOf(&p.Header) == grantSeq {
			r.granted(&p.Header)
		} else {
			r.parked = append(r.parked, p)
		}
		return true
	})
	d.Sweep()
	return err
}

func (d *Desk) find(h *link.Header) *Run {
	for _, r := range d.runs {
		if r.owns(h) {
			return r
		}
	}
	return nil
}

func (d *Desk) newBlock() *block {
	if len(d.spare) == 0 {
		return &block{}
	}
	b := d.spare[len(d.spare)-1]
	d.spare = d.spare[:len(d.spare)-1]
	return b
}

func (d *Desk) recycle(b *block) {
	b.release(d.Pool)
	d.spare = append(d.spare, b)
}
