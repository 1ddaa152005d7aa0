package actors

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/rondo-go/rondo/internal/harness"
	"github.com/rondo-go/rondo/reducers"
)

// crash makes the worker or the membership actor panic.
type crash struct{}

// A fault is what a test does to a replica.
type fault interface{ isFault() }

type (
	crashReplica struct{}
	crashReducer struct{}
	stopReducer  struct{}
	// freeze keeps an actor from its mail until thaw closes. frozen has room for word that it has begun.
	freeze struct {
		frozen chan<- struct{}
		thaw   <-chan struct{}
	}
)

func (crashReplica) isFault() {}
func (crashReducer) isFault() {}
func (stopReducer) isFault()  {}
func (freeze) isFault()       {}

func (f freeze) hold() {
	f.frozen <- struct{}{}
	<-f.thaw
}

func (r *replicaActor) suffer(f fault) {
	switch f := f.(type) {
	case crashReplica:
		panic("the replica was told to crash")
	case crashReducer:
		r.reducer.Pass(reducers.Crash{})
	case stopReducer:
		r.context.Stop(r.reducer.PID())
	case freeze:
		f.hold()
	}
}

// Strike makes one of the worker's actors panic, or else stops it. replica counts among this worker's own.
func (w *Worker) Strike(target harness.Actor, replica int, panics bool) {
	switch {
	case target == harness.Reducer && panics:
		w.replicas[replica].address.Send(crashReducer{})
	case target == harness.Reducer:
		w.replicas[replica].address.Send(stopReducer{})
	case target == harness.Replica && panics:
		w.replicas[replica].address.Send(crashReplica{})
	case target == harness.Replica:
		w.root.Stop(w.replicas[replica].address.PID())
	case target == harness.Membership:
		w.strike(w.membership.pid, panics)
	default:
		w.strike(w.pid, panics)
	}
}

func (w *Worker) strike(pid *actor.PID, panics bool) {
	if panics {
		w.root.Send(pid, crash{})
	} else {
		w.root.Stop(pid)
	}
}

// Freeze holds up all the worker's actors, as stopping its process would, until thaw closes. It returns once the replicas
// are held.
func (w *Worker) Freeze(thaw <-chan struct{}) {
	w.root.Send(w.membership.pid, hold(thaw))
	w.root.Send(w.pid, freeze{make(chan struct{}, 1), thaw})
	for _, r := range w.replicas {
		frozen := make(chan struct{}, 1)
		r.address.Send(freeze{frozen, thaw})
		select {
		case <-frozen:
		case <-r.ctx.Done():
		}
	}
}
