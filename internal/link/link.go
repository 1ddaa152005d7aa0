package link

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/rondo-go/rondo/internal/mesh"
	pb "github.com/rondo-go/rondo/messages"
)

// creditLimit is how many bytes may be sent on a link to replicas that have not asked for them.
const creditLimit = 4 << 20

// A Link is the way to one worker, which may be this one. It is safe for concurrent use.
type Link struct {
	hub    *Hub
	worker uint64
	remote *actor.PID // The other worker's hub, if frames go by remoting.

	conn    atomic.Pointer[conn]    // Nil while there is no lane.
	stripes atomic.Pointer[[]*conn] // Its further lanes. The slice is replaced, never changed.
	turn    atomic.Uint32           // Counts the frames that take the lanes in turn.
	charged atomic.Int64            // The credit in use.
	wanted  atomic.Bool             // waiting is not empty.

	mu       sync.Mutex
	waiting  []*Port // Those that were refused a frame.
	opening  bool    // A lane was dialled or asked for.
	down     bool    // The link has failed in this epoch.
	dropped  bool    // The worker has left the view.
	striping striping
}

// Local reports whether the link leads to this worker's own replicas.
func (l *Link) Local() bool { return l.worker == l.hub.self }

// Polled reports whether the link's frames move only while somebody polls.
func (l *Link) Polled() bool { return !l.Local() && l.remote == nil }

// Charge takes credit for a payload that its receiver has not asked for, and reports whether there was enough.
func (l *Link) Charge(size int) bool {
	if l.charged.Add(int64(size)) > creditLimit {
		l.Refund(size)
		return false
	}
	return true
}

// Refund gives back credit, once the receiver is known to have used or dropped the payload.
func (l *Link) Refund(size int) { l.charged.Add(-int64(size)) }

// Send takes a frame whole or not at all, and keeps no reference to it. After a refusal, the sender's port is told when
// to try again.
func (l *Link) Send(from *Port, h *Header, payload []byte) (taken bool) {
	h.size = uint32(len(payload))
	switch c := l.conn.Load(); {
	case c != nil && l.sendOnLanes(c, h, payload):
		from.onLanes = true
	case l.Local():
		l.hub.forward(&Frame{Header: *h, Payload: payload})
	case l.remote != nil:
		// Remoting serializes later, so it gets a copy. Credit and grants bound its queue.
		l.hub.Network.System().Root.Send(l.remote, h.chunk(bytes.Clone(payload)))
	default:
		l.await(from)
		return false
	}
	return true
}

// Lend sends a frame on a local link without copying its payload.
func (l *Link) Lend(h *Header, payload []byte) *Loan {
	loan := NewLoan(payload)
	l.hub.forward(&Frame{Header: *h, Loan: loan})
	return loan
}

func (l *Link) await(p *Port) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !slices.Contains(l.waiting, p) {
		l.waiting = append(l.waiting, p)
	}
	l.wanted.Store(true)
	l.open()
	if c := l.conn.Load(); c != nil && c.long() {
		l.considerStripes(c)
	}
}

// offerRoom tells the ports that were refused to try again.
func (l *Link) offerRoom() {
	l.mu.Lock()
	waiting := l.waiting
	l.waiting = nil
	l.wanted.Store(false)
	l.mu.Unlock()
	for _, p := range waiting {
		p.notifyRoom(l)
	}
}

// open sees to it that a lane comes, unless one has failed in this epoch. Of two workers, the one with the lower ID
// dials. The caller holds mu.
func (l *Link) open() {
	if l.conn.Load() != nil || l.opening || l.down || l.dropped {
		return
	}
	if l.hub.self < l.worker {
		l.dial()
		return
	}
	l.opening = true
	l.request()
}

func (l *Link) request() {
	network := l.hub.Network
	network.System().Root.Send(network.PID(l.worker, mesh.ControlPath, hubName), &pb.LaneRequest{From: l.hub.self})
}

// dial opens a lane in the background. The caller holds mu.
func (l *Link) dial() {
	l.opening = true
	l.hub.tasks.Start(func(context.Context) {
		lane, err := l.hub.dial(l.worker)
		if err == nil {
			l.attach(lane)
			return
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		l.opening = false
		l.fail(err)
	})
}

// requested answers the other worker's wish for a lane.
func (l *Link) requested() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.conn.Load() == nil && !l.opening {
		l.dial()
	}
}

var errReplaced = errors.New("the peer opened a new lane")

func (l *Link) attach(lane lane) {
	c := newConn(l, lane)
	l.mu.Lock()
	l.opening = false
	if l.dropped {
		l.mu.Unlock()
		lane.close()
		return
	}
	old := l.swapLanes(c)
	if old != nil {
		l.fail(errReplaced)
	}
	l.mu.Unlock()
	l.hub.replaceConns(old, c)
	l.offerRoom()
}

// swapLanes gives the link a new first lane, or none, and returns all that it had. The caller holds mu.
func (l *Link) swapLanes(first *conn) []*conn {
	old := l.conn.Swap(first)
	if old == nil {
		return nil
	}
	defer l.stripes.Store(nil)
	l.striping.sampled = time.Time{}
	l.striping.last = traffic{}
	return append([]*conn{old}, l.stripeList()...)
}

// lose closes the link's lanes since one has failed, unless others have taken their place.
func (l *Link) lose(c *conn, cause error) {
	var old []*conn
	l.mu.Lock()
	if l.conn.Load() == c || slices.Contains(l.stripeList(), c) {
		old = l.swapLanes(nil)
		l.fail(cause)
	}
	l.mu.Unlock()
	if old != nil {
		l.hub.replaceConns(old, nil)
	}
}

// fail reports that frames may have been lost. The caller holds mu.
func (l *Link) fail(cause error) {
	l.down = true
	if !l.dropped {
		l.hub.Broken(l.worker, cause)
	}
}

// renew gives the link a fresh chance in a new epoch. If eager, it opens a lane before one is needed.
func (l *Link) renew(eager bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.down = false
	l.striping.refused = false
	if len(l.waiting) > 0 || eager {
		l.open()
	}
}

// repeatRequest asks for a lane again, since remoting may lose a request.
func (l *Link) repeatRequest() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.opening && l.hub.self > l.worker {
		l.request()
	}
}

// drop closes the link for good.
func (l *Link) drop() {
	l.mu.Lock()
	l.dropped = true
	old := l.swapLanes(nil)
	l.mu.Unlock()
	if old != nil {
		l.hub.replaceConns(old, nil)
	}
}
