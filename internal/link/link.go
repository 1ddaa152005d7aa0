package link

import (
	"bytes"
	"context"
	"errors"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/rondo-go/rondo/internal/mesh"
	pb "github.com/rondo-go/rondo/messages"
)

// link is the way to one worker, which may be this one.
type link struct {
	board  *Board
	worker uint64
	pid    *actor.PID
	remote *actor.PID // the other worker's board, over remoting

	lane    lane
	failure error // the lane's, until the board gets round to it
	opening bool  // a lane was dialled or asked for
	down    bool  // it has failed in this epoch
	refused bool  // a reducer waits for room
}

// SendUserMessage offers the link a *Frame.
func (l *link) SendUserMessage(_ *actor.PID, message any) {
	f, ok := message.(*Frame)
	if !ok {
		return
	}
	b := l.board
	f.size = uint32(len(f.Payload))
	switch {
	case l.worker == b.self:
		f.Taken = true
		b.passLocally(f)
	case b.Transport == Remoting:
		f.Taken = true // Remoting serializes later, so it gets a copy. Grants bound its queue.
		b.Network.System().Root.Send(l.remote, f.chunk(bytes.Clone(f.Payload)))
	case l.lane == nil:
		l.open()
	case l.failure == nil:
		if f.Taken, l.failure = l.lane.send(&f.Header, f.Payload); l.failure != nil {
			b.Loop.Do(l.reap)
		}
	}
	l.refused = l.refused || !f.Taken
}

func (l *link) SendSystemMessage(*actor.PID, any) {}
func (l *link) Stop(*actor.PID)                   {}

// open sees to it that a lane comes, unless one has failed in this epoch.
func (l *link) open() {
	if l.opening || l.down {
		return
	}
	if l.board.self < l.worker {
		l.dial()
		return
	}
	l.opening = true
	l.request()
}

func (l *link) request() {
	b := l.board
	b.Network.System().Root.Send(b.Network.PID(l.worker, mesh.ControlPath, boardName), &pb.LaneRequest{From: b.self})
}

func (l *link) dial() {
	l.opening = true
	b := l.board
	b.tasks.Start(func(context.Context) {
		lane, err := b.dial(l.worker)
		b.Loop.Do(func() {
			l.opening = false
			switch {
			case err == nil:
				l.attach(lane)
			case b.links[l.worker] == l:
				l.fail(err)
			}
		})
	})
}

var errReplaced = errors.New("the peer opened a new lane")

func (l *link) attach(lane lane) {
	if l.board.links[l.worker] != l {
		lane.close()
		return
	}
	if l.lane != nil {
		l.fail(errReplaced)
	}
	l.lane, l.opening = lane, false
	l.board.relist()
	l.offerRoom()
}

func (l *link) offerRoom() bool {
	if !l.refused || !l.lane.writable() {
		return false
	}
	l.refused = false
	for _, sink := range l.board.sinks {
		sink.Writable()
	}
	return true
}

func (l *link) poll(signalled bool) (progress bool) {
	if l.failure != nil {
		return false
	}
	progress, err := l.lane.poll(l, signalled)
	if err != nil {
		// Closing it here would change the list that the board is going through.
		l.failure = err
		l.board.Loop.Do(l.reap)
		return true
	}
	return l.offerRoom() || progress
}

func (l *link) place(h *Header) []byte {
	if sink := l.board.sink(h.To); sink != nil {
		return sink.Place(h, int(h.size))
	}
	return nil
}

// deliver stops the lane once a frame has set more work going: that may end a
// call, and the next call's frames are better left where they are than copied.
func (l *link) deliver(f *Frame) bool {
	l.board.deliver(f)
	return !l.board.Loop.Queued()
}

func (l *link) reap() {
	if l.failure != nil {
		l.fail(l.failure)
	}
}

func (l *link) closeLane() {
	if l.lane != nil {
		l.lane.close()
		l.lane, l.failure = nil, nil
		l.board.relist()
	}
}

// fail reports that frames may have been lost.
func (l *link) fail(cause error) {
	l.closeLane()
	l.down = true
	l.board.Events.Broken(l.worker, cause)
}
