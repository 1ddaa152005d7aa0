package link

import (
	"errors"

	"github.com/asynkron/protoactor-go/actor"

	pb "github.com/rondo-go/rondo/messages"
)

var errRemoting = errors.New("the remoting connection was lost")

// RemotingBroken reports that remoting may have lost chunks sent to a worker.
func (b *Board) RemotingBroken(worker uint64) {
	if l := b.links[worker]; l != nil && l.remote != nil {
		l.fail(errRemoting)
	}
}

// remoteInbox is the actor.Process to which other boards send over remoting.
type remoteInbox struct{ *Board }

func (b remoteInbox) SendUserMessage(_ *actor.PID, message any) {
	switch msg := message.(type) {
	case *pb.Chunk:
		b.Loop.Do(func() { b.receiveChunk(msg) })
	case *pb.LaneRequest:
		b.Loop.Do(func() {
			if msg.GetFrom() <= b.self || b.Transport == Remoting {
				return
			}
			if l := b.link(msg.GetFrom()); l.lane == nil && !l.opening {
				l.dial()
			}
		})
	}
}

func (b remoteInbox) SendSystemMessage(*actor.PID, any) {}
func (b remoteInbox) Stop(*actor.PID)                   {}

func (b *Board) receiveChunk(chunk *pb.Chunk) {
	f := frameOf(chunk)
	b.deliver(&f)
}
