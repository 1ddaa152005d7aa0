package actors

import (
	"fmt"
	"slices"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/rondo-go/rondo/internal/agree"
	"github.com/rondo-go/rondo/internal/mesh"
	pb "github.com/rondo-go/rondo/messages"
)

const (
	workerName     = "worker"
	membershipName = "membership"

	// trimInterval is how long a worker keeps buffers that it does not use.
	trimInterval = 10 * time.Second
)

// What the worker actor is told by membership, the clock and the network. It passes some of these on to its replicas.
type (
	tick       struct{}
	pause      struct{}
	started    struct{ joiner bool }
	bulkBroken struct{ worker uint64 }
	install    struct {
		*pb.Decision
		buried []uint64 // Workers that were proven dead.
	}
)

// A workerInput is what a replica tells the worker actor.
type workerInput interface{ isWorkerInput() }

type (
	// replicaPaused answers a pause. The report is nil before the replica is admitted.
	replicaPaused struct {
		index  int
		report *pb.ReplicaReport
	}
	// replicaWaits says that its program is ready to be admitted.
	replicaWaits struct{ index int }
	replicaEnded struct{ index int }
)

func (replicaPaused) isWorkerInput() {}
func (replicaWaits) isWorkerInput()  {}
func (replicaEnded) isWorkerInput()  {}

// workerActor supervises the membership actor and the replicas, and carries messages between them, so that membership
// never waits for a replica. It also tends the links.
type workerActor struct {
	*Worker
	spawned chan struct{}

	roster   *roster
	children []child // By the replicas' index.
	pauses   []*pauseRound
	evicted  map[uint32]string // Why the latest decision told replicas to end.
	trimmed  time.Duration     // When the pool was last trimmed.
}

// child is what the worker actor has heard from a replica.
type child struct{ waits, ended bool }

// spawnWorkerActor returns once the worker's actors exist.
func spawnWorkerActor(w *Worker) {
	a := &workerActor{Worker: w, spawned: make(chan struct{}), children: make([]child, len(w.replicas))}
	guardian := actor.NewOneForOneStrategy(0, 0, func(reason any) actor.Directive {
		w.Stop(fmt.Errorf("%w: the worker actor crashed: %v", agree.ErrEvicted, reason))
		return actor.StopDirective
	})
	// The name is free, since the actor system is the worker's own.
	_, _ = mesh.SpawnNamed(w.root.Copy().WithGuardian(guardian), actor.PropsFromProducer(func() actor.Actor { return a }), workerName)
	<-a.spawned
}

func (a *workerActor) Receive(ctx actor.Context) {
	switch msg := ctx.Message().(type) {
	case *actor.Started:
		a.spawnMembership(ctx)
		for _, r := range a.replicas {
			r.spawn(ctx)
		}
		close(a.spawned)
	case tick:
		a.tick()
	case leave:
		a.tellReplicas(msg)
	case pause:
		a.pause()
	case replicaPaused:
		a.paused(msg)
	case install:
		a.install(msg.Decision, msg.buried)
	case started:
		a.joiner = msg.joiner
		close(a.started)
	case replicaWaits:
		a.children[msg.index].waits = true
		a.reportReplicas()
	case replicaEnded:
		a.children[msg.index].ended = true
		a.excuse(msg.index)
		a.reportReplicas()
	case bulkBroken:
		a.hub.RemotingBroken(msg.worker)
	case linkBroken:
		a.linkBroken(msg)
	case *pb.Inquiry:
		a.forward(msg)
	case *pb.Begun:
		a.forward(msg)
	case describeWork:
		msg.reply <- a.describeWork()
	case freeze:
		msg.hold()
	case crash:
		panic("the worker was told to crash")
	case *actor.Terminated:
		if msg.GetWho().GetId() == a.membership.pid.GetId() && !a.isStopping() {
			a.spawnMembership(ctx)
		}
	case *actor.Stopping:
		a.Stop(fmt.Errorf("%w: the worker actor was stopped", agree.ErrEvicted))
	}
}

func (a *workerActor) spawnMembership(ctx actor.Context) {
	_, _ = mesh.SpawnNamed(ctx, actor.PropsFromFunc(a.membership.receive), membershipName) // Its predecessor has freed the name.
}

// HandleFailure restarts the membership actor, whose state outlives it, and stops a replica, whose record of calls can no
// longer be trusted.
func (a *workerActor) HandleFailure(_ *actor.ActorSystem, parent actor.Supervisor, child *actor.PID, _ *actor.RestartStatistics, reason, _ any) {
	a.Logger.Warn("rondo: an actor crashed", "actor", child.GetId(), "reason", reason)
	switch {
	case child.GetId() != a.membership.pid.GetId():
		parent.StopChildren(child)
	case a.membership.midStep.Load():
		a.Stop(fmt.Errorf("%w: the membership protocol crashed: %v", agree.ErrEvicted, reason))
		parent.StopChildren(child)
	default:
		parent.RestartChildren(child)
	}
}

// tellReplicas sends a message to each replica that has not ended.
func (a *workerActor) tellReplicas(message any) {
	for i, r := range a.replicas {
		if !a.children[i].ended {
			r.address.Send(message)
		}
	}
}

// forward passes another worker's message to the replica that it is for.
func (a *workerActor) forward(msg addressed) {
	if a.roster == nil {
		return
	}
	if i := msg.GetTo() - a.roster.self.GetFirstReplica(); i < uint32(len(a.replicas)) && !a.children[i].ended {
		a.replicas[i].address.Send(msg)
	}
}

// tick wakes only the replicas that have a call to time.
func (a *workerActor) tick() {
	a.ticking.Store(false)
	a.hub.Tick()
	timing := false
	for _, r := range a.replicas {
		if r.wantsTick.Swap(false) {
			timing = true
			r.address.Send(tick{})
		}
	}
	a.clock.setHurried(timing)
	if now := a.clock.now(); now-a.trimmed >= trimInterval {
		a.trimmed = now
		a.pool.Trim()
	}
}

func (a *workerActor) linkBroken(msg linkBroken) {
	a.Logger.Debug("rondo: link broken", "peer", a.roster.address(msg.worker), "cause", msg.cause)
	a.hub.Hush()
	a.membership.broken(msg.worker, msg.cause)
	a.tellReplicas(msg)
}

// reportReplicas tells membership what follows from the replicas' states. A member needs a view without those that have
// ended. A joiner may be admitted once all that live are in Sync.
func (a *workerActor) reportReplicas() {
	switch {
	case a.roster != nil:
		first := a.roster.self.GetFirstReplica()
		if slices.ContainsFunc(a.roster.self.GetReplicas(), func(id uint32) bool { return a.children[id-first].ended }) {
			a.membership.upset(a.roster.view.GetEpoch())
		}
	case !slices.ContainsFunc(a.children, func(c child) bool { return !c.ended }):
		a.Stop(nil)
	case !slices.ContainsFunc(a.children, func(c child) bool { return !c.ended && !c.waits }):
		a.membership.ready()
	}
}
