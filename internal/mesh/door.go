package mesh

import (
	"container/list"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/netip"
	"sync"
	"syscall"
	"time"

	"github.com/rondo-go/rondo/internal/forks"
	"github.com/rondo-go/rondo/messages"
)

const (
	// maxPending bounds the connections that have not finished their handshake.
	maxPending = 512
	// acceptPause lets a shortage of descriptors pass.
	acceptPause = 10 * time.Millisecond
	// warningInterval spaces out the warnings of one kind.
	warningInterval = 10 * time.Second
)

// door admits incoming connections and hands each to the part of the node
// that serves its purpose.
type door struct {
	node *node
	// services own the connections that they are given.
	services map[messages.Hello_Purpose]func(*authenticated)

	mu      sync.Mutex
	pending list.List // of net.Conn, oldest first
	warned  map[messages.Welcome_Refusal]time.Time
}

func newDoor(n *node) *door {
	return &door{
		node:   n,
		warned: make(map[messages.Welcome_Refusal]time.Time),
		services: map[messages.Hello_Purpose]func(*authenticated){
			messages.Hello_PURPOSE_PROBE:    func(a *authenticated) { a.Conn.Close() },
			messages.Hello_PURPOSE_GOSSIP:   n.gossip.transport.accept,
			messages.Hello_PURPOSE_REMOTING: n.remoting.accept,
			messages.Hello_PURPOSE_LANE:     n.acceptLane,
			messages.Hello_PURPOSE_STRIPE:   n.acceptLane,
		},
	}
}

// serve accepts until ctx ends and the listener is woken.
func (d *door) serve(ctx context.Context, listener net.Listener) {
	for ctx.Err() == nil {
		conn, err := listener.Accept()
		if err != nil {
			d.node.attempts.noteShortage(err)
			sleep(ctx, acceptPause)
			continue
		}
		if socket, ok := conn.(syscall.Conn); ok {
			forks.NoteConn(socket)
		}
		place := d.enqueue(conn)
		if !d.node.tasks.Start(func(ctx context.Context) { d.admit(ctx, conn, place) }) {
			conn.Close()
		}
	}
}

// enqueue makes room by closing the oldest pending connection. Turning new
// ones away instead would let a few idle sockets shut the job's workers out.
func (d *door) enqueue(conn net.Conn) *list.Element {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.pending.Len() == maxPending {
		d.pending.Remove(d.pending.Front()).(net.Conn).Close()
	}
	return d.pending.PushBack(conn)
}

func (d *door) dequeue(place *list.Element) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.pending.Remove(place)
}

func (d *door) admit(ctx context.Context, conn net.Conn, place *list.Element) {
	n := d.node
	a, err := n.shake(ctx, conn, tls.Server, n.config.patience(), func() (terms, error) {
		return n.identity.answer(conn, n.wantsTLS(conn), d.serves, n.gate())
	})
	d.dequeue(place)
	if err != nil {
		d.warn(conn.RemoteAddr(), err)
		return
	}
	if a.terms.purpose == messages.Hello_PURPOSE_EVICTION {
		n.receiveEviction(ctx, a)
		return
	}
	if isVisit(a.terms.purpose) {
		n.receiveVisitor(ctx, a)
		return
	}
	dialler := a.terms.dialler
	isNew := n.peers.learn(dialler)
	if reachableAsAdvertised(dialler, conn) {
		n.peers.update(dialler.Id, (*peer).meet)
	}
	if isNew {
		n.listener().Found(dialler)
	}
	d.services[a.terms.purpose](a)
}

func (d *door) serves(purpose messages.Hello_Purpose) bool {
	return d.services[purpose] != nil || isVisit(purpose) || purpose == messages.Hello_PURPOSE_EVICTION
}

// reachableAsAdvertised is false for a worker on another host that gives a
// loopback address. This host would refuse there, and that is no proof.
func reachableAsAdvertised(dialler *messages.Worker, conn net.Conn) bool {
	address, err := netip.ParseAddrPort(dialler.Address)
	return err == nil && (!address.Addr().IsLoopback() || !leavesHost(conn))
}

// warn passes over connections that merely end, as abandoned probes do.
func (d *door) warn(from net.Addr, err error) {
	kind := messages.Welcome_REFUSAL_NONE
	if refused, ok := errors.AsType[*refusal](err); ok {
		kind = refused.reason
		d.node.attempts.noteTurnedAway(from, err)
	} else if !errors.Is(err, errMalformed) {
		d.node.config.Logger.Debug("a handshake was abandoned", "from", from.String(), "error", err)
		return
	}
	if d.warningDue(kind) {
		d.node.config.Logger.Warn("rondo: refused a connection", "from", from.String(), "error", err)
	}
}

func (d *door) warningDue(kind messages.Welcome_Refusal) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if time.Since(d.warned[kind]) < warningInterval {
		return false
	}
	d.warned[kind] = time.Now()
	return true
}
