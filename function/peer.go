package function

import (
	"context"
	"sync/atomic"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/rondo-go/rondo/internal/mesh"
)

// peer is all that a runtime keeps about one device, which may be its own.
// Dropping it frees whatever that device has instantiated or left unfetched.
type peer struct {
	device
	rt  *Runtime
	pid *actor.PID
	// life ends when either device leaves the job.
	life    context.Context
	end     context.CancelFunc
	numbers atomic.Uint64 // the last that was given to a handle or an offer

	slots    slots              // requests to the device
	answers  map[uint32]*answer // to its requests, by slot; only the actor uses it
	programs table[program]     // what it has instantiated here

	offers   table[[]byte] // elements that it may pull
	pullTurn chan struct{} // holds a token while a piece is being pulled
}

func newPeer(rt *Runtime, dev device) *peer {
	p := &peer{
		device: dev, rt: rt, answers: map[uint32]*answer{}, slots: slots{taken: make(chan struct{}, maxSlots)},
		pullTurn: make(chan struct{}, 1),
	}
	p.life, p.end = context.WithCancel(rt.replica.Context())
	if p.local() {
		p.pid = rt.system().NewLocalPID(actorName(dev.replica))
	} else {
		p.pid = rt.replica.Worker().Network.PID(dev.worker, mesh.BulkPath, actorName(dev.replica))
	}
	return p
}

// local reports whether the device is in this process, so that messages to it
// are passed by reference.
func (p *peer) local() bool { return p.worker == p.rt.self.worker }

// gone says why life has ended.
func (p *peer) gone() error {
	if err := context.Cause(p.rt.replica.Context()); err != nil {
		return err
	}
	return p.rt.devices().lost(p.device)
}

// enter puts a token into a semaphore.
func (p *peer) enter(ctx context.Context, semaphore chan<- struct{}) error {
	if ctx.Err() != nil {
		return cancelled(ctx)
	}
	select {
	case semaphore <- struct{}{}:
		return nil
	case <-ctx.Done():
		return cancelled(ctx)
	case <-p.life.Done():
		return p.gone()
	}
}
