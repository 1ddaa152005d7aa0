package reducers

import (
	"runtime"
	"slices"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/rondo-go/rondo/internal/link"
	"github.com/rondo-go/rondo/internal/pool"
	"github.com/rondo-go/rondo/internal/scheduler"
)

// Config sets up a reducer. It does not change afterwards.
type Config struct {
	// Self and Parent are on one scheduler.
	Self, Parent *scheduler.Address
	Port         *link.Port
	Pool         *pool.Pool
	Ops          *OpQueue
	// Window is how many bytes all runs together may have open beyond their plans' depths.
	Window int
	// Meter may be nil.
	Meter Meter
}

// Meter measures reducers. It is safe for concurrent use.
type Meter interface {
	// Sent counts payload.
	Sent(bytes int)
	// Waited is given the time from a run's last step to the frame that let it go on.
	Waited(replica uint32, d time.Duration)
}

// reducer is the actor.
type reducer struct {
	*Config
	runs     runs
	blocked  map[*link.Link][]link.Key // The runs that wait for room, in turn.
	resumed  []link.Key                // The runs that could go on at once.
	applying int                       // How many steps wait for a user's op.
	widened  int                       // How much of Window the runs have taken.
	spare    []*block
	order    []*block
	news     [4]byte
	out      link.Header
	early    []link.Frame

	polling   bool // A poll message is on its way.
	listening bool
	arrived   bool // It listens, and has stashed a frame.
	ended     bool // A run has ended since this was last cleared.
}

// New returns a reducer with no runs. Any earlier one of the same port must have stopped.
func New(cfg *Config) actor.Actor {
	a := &reducer{Config: cfg, blocked: map[*link.Link][]link.Key{}}
	cfg.Port.Attach(receiver{a})
	return a
}

func (a *reducer) Receive(ctx actor.Context) {
	switch msg := ctx.Message().(type) {
	case *Start:
		a.start((*Run)(msg))
	case poll:
		a.polling = false
		if asleep := a.poll(); asleep {
			return
		}
	case wake:
		if !a.polling && a.poll() {
			return
		}
	case *application:
		a.applied(msg)
	case Halt:
		a.halt(msg)
	case Listen:
		a.listening = bool(msg)
		a.arrived = a.listening // A frame may have been stashed since the parent looked.
	case Crash:
		panic("the reducer was told to crash")
	case *actor.Restarting:
		defer a.Parent.Pass(Restarted{})
		a.dropAll()
	case *actor.Stopping:
		a.dropAll()
	default:
		return
	}
	a.carryOn()
}

// carryOn ends the handling of a message. A reducer that waits for anything sends itself a poll.
func (a *reducer) carryOn() {
	if a.arrived {
		a.arrived = false
		a.Parent.Pass(Arrived{})
	}
	if !a.Busy() {
		a.Port.Rest()
		return
	}
	if !a.needsLanes() {
		a.Port.LeaveLanes()
	}
	if !a.polling {
		a.polling = true
		a.Self.Pass(poll{})
	}
}

// Busy implements [link.Receiver].
func (a *reducer) Busy() bool { return !a.runs.empty() || a.listening }

// Wake implements [link.Receiver].
func (a *reducer) Wake() { a.Self.Send(wake{}) }

func (a *reducer) needsLanes() bool { return a.runs.polled > 0 || a.listening && a.Port.HasLanes() }

func (a *reducer) start(r *Run) {
	r.Err = nil
	r.first = 0
	r.resuming = false
	r.grants.reset(&r.Plan)
	a.runs.add(r)
	a.early = a.Port.Early.Take(r.Key, a.early[:0])
	for i := range a.early {
		a.file(r, &a.early[i])
		a.early[i].Free(a.Pool)
		a.early[i] = link.Frame{}
	}
	a.refill(r)
	// The answer to a small message may be here sooner than a poll message would.
	if a.Busy() && !a.polling {
		a.Port.Burst(a.needsLanes())
	}
}

// poll does a bounded amount of whatever can be done, and reports whether the reducer has gone to sleep.
func (a *reducer) poll() (asleep bool) {
	if !a.Busy() {
		return false
	}
	progress := len(a.resumed) > 0
	if progress {
		a.resume()
		a.Port.Poll(a.needsLanes())
	} else {
		progress = a.Port.Burst(a.needsLanes())
	}
	if progress || a.arrived || len(a.resumed) > 0 {
		return false
	}
	if a.applying > 0 {
		runtime.Gosched() // The op's goroutine is most likely waiting for this processor.
	}
	return !a.Port.Idle(a.needsLanes())
}

func (a *reducer) resumeLater(r *Run) {
	if !r.resuming {
		r.resuming = true
		a.resumed = append(a.resumed, r.Key)
	}
}

func (a *reducer) resume() {
	key := a.resumed[0]
	a.resumed = a.resumed[1:]
	if r := a.runs.find(key); r != nil {
		r.resuming = false
		a.refill(r)
	}
}

// finish gives a run back to the parent.
func (a *reducer) finish(r *Run) {
	a.drop(r)
	a.ended = true
	a.Parent.Pass((*Finished)(r))
}

func (a *reducer) halt(h Halt) {
	a.runs.each(func(r *Run) {
		if h.Groups[r.Group] {
			a.drop(r)
		}
	})
	for l, keys := range a.blocked {
		// A link that has been dropped never has room again.
		if !slices.ContainsFunc(keys, func(key link.Key) bool { return a.runs.find(key) != nil }) {
			delete(a.blocked, l)
		}
	}
	a.Parent.Pass(Halted{h.Serial})
}

func (a *reducer) dropAll() {
	a.listening = false
	a.runs.each(a.drop)
}

// drop lets go of a run. Nothing touches its buffers afterwards.
func (a *reducer) drop(r *Run) {
	a.runs.remove(r)
	a.narrow(r)
	for _, b := range r.window {
		if b != nil {
			b.revokeLoans()
			b.late.close(r)
			a.recycle(b)
		}
	}
	r.window = r.window[:0]
	for i := range r.parked {
		r.parked[i].Free(a.Pool)
	}
	clear(r.parked)
	r.parked = r.parked[:0]
	r.blockedOn = r.blockedOn[:0]
	if len(r.applications) > 0 {
		a.withdraw(r)
	}
}

// maxSpare bounds the blocks that are kept after many runs were open at once.
const maxSpare = 256

func (a *reducer) newBlock() *block {
	if len(a.spare) == 0 {
		return &block{}
	}
	b := a.spare[len(a.spare)-1]
	a.spare = a.spare[:len(a.spare)-1]
	return b
}

func (a *reducer) recycle(b *block) {
	b.release(a.Pool)
	if len(a.spare) < maxSpare {
		a.spare = append(a.spare, b)
	}
}
