package function

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/actors"
	"github.com/rondo-go/rondo/cluster"
	"github.com/rondo-go/rondo/internal/collective"
	"github.com/rondo-go/rondo/internal/mesh"
	pb "github.com/rondo-go/rondo/messages"
)

// Runtime is one device's part in remote functions, as a caller and as a
// target. It lasts as long as its replica, and is safe for concurrent use.
type Runtime struct {
	group   *rondo.Group
	replica *actors.Replica
	library Library
	known   []error // the errors that keep their identity between devices
	self    device

	serving      chan struct{} // closed by Serve
	startServing func()

	mu        sync.Mutex
	directory func() directory // of the latest view; built on first use, outside the worker's actor
	peers     map[uint32]*peer // by replica ID; only members of that view
}

// Start makes the replica behind g, its world group, a caller and a target of
// the library's functions. Each replica calls it once, a joiner after
// [rondo.Sync]. It is not a collective, and waits for no other replica.
func Start(g *rondo.Group, library Library) (*Runtime, error) {
	if g.ID() < 0 {
		return nil, errors.New("function: Start needs the group of a replica that is in the job; a joiner must call rondo.Sync first")
	}
	if err := library.check(); err != nil {
		return nil, err
	}
	rt := &Runtime{
		group: g, replica: collective.Of(g).Replica(), library: maps.Clone(library), known: library.knownErrors(),
		serving: make(chan struct{}), peers: map[uint32]*peer{},
	}
	rt.startServing = sync.OnceFunc(func() { close(rt.serving) })
	stop, err := rt.watchViews()
	if err == nil {
		err = rt.spawn()
	}
	if err != nil {
		stop()
		return nil, err
	}
	context.AfterFunc(rt.replica.Context(), stop)
	return rt, nil
}

// watchViews returns once the runtime knows its own device.
func (rt *Runtime) watchViews() (stop func(), err error) {
	life, told := rt.replica.Context(), make(chan struct{})
	tell := sync.OnceFunc(func() { close(told) })
	stop = rt.replica.Worker().WatchViews(func(d *pb.Decision) {
		rt.install(d.GetView())
		tell()
	})
	select {
	case <-told:
		rt.self, _ = rt.devices().byReplica(uint32(rt.group.ID()))
	case <-life.Done():
	}
	return stop, context.Cause(life)
}

// install ends all dealings with the devices that are not in a view.
func (rt *Runtime) install(view *pb.View) {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	rt.directory = sync.OnceValue(func() directory { return newDirectory(view) })
	for id, p := range rt.peers {
		if !slices.ContainsFunc(view.GetMembers(), func(m *pb.Member) bool { return slices.Contains(m.GetReplicas(), id) }) {
			p.end()
			delete(rt.peers, id)
		}
	}
}

func actorName(replica uint32) string { return fmt.Sprintf("functions-%d", replica) }

func (rt *Runtime) system() *actor.ActorSystem { return rt.replica.Worker().Network.System() }

func (rt *Runtime) spawn() error {
	root := rt.system().Root
	pid, err := mesh.SpawnNamed(root, actor.PropsFromFunc(rt.receive), actorName(rt.self.replica))
	if err != nil {
		return fmt.Errorf("function: %v has a runtime already; call Start once for each replica, with all functions in one library", rt.self.name)
	}
	context.AfterFunc(rt.replica.Context(), func() { root.Stop(pid) })
	return nil
}

// receive is the device's actor. It ignores a sender that is not in its view:
// one that has gone needs no answer, and one that is new will ask again.
func (rt *Runtime) receive(ctx actor.Context) {
	switch msg := ctx.Message().(type) {
	case *pb.FunctionRequest:
		if p := rt.peer(msg.GetFrom()); p != nil {
			p.accept(msg)
		}
	case *pb.FunctionReply:
		if p := rt.peer(msg.GetFrom()); p != nil {
			p.slots.deliver(msg)
		}
	}
}

func (rt *Runtime) devices() directory {
	rt.mu.Lock()
	build := rt.directory
	rt.mu.Unlock()
	return build()
}

// peer returns nil for a replica that is not in the view.
func (rt *Runtime) peer(id uint32) *peer {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	if rt.peers[id] == nil {
		if dev, ok := rt.directory().byReplica(id); ok {
			rt.peers[id] = newPeer(rt, dev)
		}
	}
	return rt.peers[id]
}

// Device returns the name of this replica's device.
func (rt *Runtime) Device() cluster.Device { return rt.self.name }

// Devices returns the names of the devices that are in the job now, in rank order.
func (rt *Runtime) Devices() []cluster.Device {
	var names []cluster.Device
	for _, dev := range rt.devices() {
		names = append(names, dev.name)
	}
	return names
}

// Handles returns how many handles, of all callers, have this device as their
// target. One that keeps growing means that a caller does not release them.
func (rt *Runtime) Handles() int {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	n := 0
	for _, p := range rt.peers {
		n += p.programs.len()
	}
	return n
}
