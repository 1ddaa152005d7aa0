package actors

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/rondo-go/rondo/reducers"
)

// This file has the replica's supervision of its reducer, and its own end.

func (r *replicaActor) spawnReducer() {
	r.reducer = r.scheduler.NewAddress(r.w.root)
	cfg := &reducers.Config{Self: r.reducer, Parent: r.address, Port: r.port, Pool: &r.w.pool, Ops: &r.w.ops, Window: r.w.Window, Meter: r.w.Meter}
	r.reducer.Spawn(r.context, func() actor.Actor { return reducers.New(cfg) })
}

// reducerFailed has every call redone, since the reducer may have been halfway through a step of any. It also repeats
// what the reducer may have forgotten.
func (r *replicaActor) reducerFailed() {
	if r.err != nil {
		return
	}
	r.w.Logger.Warn("rondo: restarting a reducer; its calls are redone", "replica", r.id)
	r.reducer.Pass(reducers.Listen(r.unmatched.listening))
	if r.halting.decision != nil {
		r.halt(r.halting.decision)
	}
	r.handle(redoAll{})
}

func (r *replicaActor) reducerStopped() {
	if r.err != nil {
		r.release()
		return
	}
	r.spawnReducer()
	r.reducerFailed()
}

// end takes the replica out of the job. The reducer may be writing to the callers' buffers, so they are released only
// once it has stopped.
func (r *replicaActor) end(err error) {
	if r.err == nil {
		r.err = r.explainEnd(err)
		r.context.Stop(r.reducer.PID())
	}
}

// release restores the inputs of the calls that are open, and lets their callers go.
func (r *replicaActor) release() {
	if r.ctx.Err() != nil {
		return
	}
	defer r.tellWorker(replicaEnded{r.index})
	defer r.cancel(r.err)
	r.port.Close()
	if r.ledger != nil {
		r.final = r.account(RecordedCalls)
		r.ledger.Abandon()
	}
}
