package link

import (
	"errors"

	"github.com/asynkron/protoactor-go/actor"

	pb "github.com/rondo-go/rondo/messages"
)

var errRemoting = errors.New("the remoting connection was lost")

// RemotingBroken reports that remoting may have lost chunks sent to a worker.
func (h *Hub) RemotingBroken(worker uint64) {
	h.mu.Lock()
	l := h.links[worker]
	h.mu.Unlock()
	if l != nil && l.remote != nil {
		h.Broken(worker, errRemoting)
	}
}

// remoteInbox is the actor.Process to which other hubs send over remoting.
type remoteInbox struct{ *Hub }

func (h remoteInbox) SendUserMessage(_ *actor.PID, message any) {
	switch msg := message.(type) {
	case *pb.Chunk:
		f := frameOf(msg)
		h.forward(&f)
	case *pb.LaneRequest:
		if msg.GetFrom() > h.self && h.Transport != Remoting {
			h.Link(msg.GetFrom()).requested()
		}
	}
}

func (h remoteInbox) SendSystemMessage(*actor.PID, any) {}
func (h remoteInbox) Stop(*actor.PID)                   {}
