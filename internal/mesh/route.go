package mesh

import (
	"context"
	"net"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/rondo-go/rondo/messages"
)

// After sessions that never connected, the next waits a little, so that
// answering Broken with a resend does not spin.
const (
	firstRedialDelay = time.Millisecond
	maxRedialDelay   = 100 * time.Millisecond
)

// route sends on one link, through one session after another.
type route struct {
	remoting *remoting
	to       link

	mu      sync.Mutex // also guards the sessions' mutable fields
	current *session   // nil until the next message
	delay   time.Duration
}

// session is one connection of a route, and one endpoint of remoting.
//
// Remoting files endpoints by address, and late news of a dead one kills its
// successor. So every session has an address of its own, and nothing is sent
// there once it has ended, which would bring the endpoint back.
type session struct {
	route   *route
	address string
	delay   time.Duration
	// ctx ends with the session, and takes the socket, and so the stream, with it.
	ctx    context.Context
	cancel context.CancelFunc
	// announced is closed once remoting has published the endpoint as connected.
	announced     chan struct{}
	markAnnounced func()

	queued   int // bytes in the endpoint's mailbox, which has no limit itself
	draining bool
	finish   func() // half-closes the stream; nil unless it is open
}

func newSession(r *route, address string, delay time.Duration) *session {
	s := &session{route: r, address: address, delay: delay, announced: make(chan struct{})}
	s.ctx, s.cancel = context.WithCancel(r.remoting.node.tasks.Context())
	s.markAnnounced = sync.OnceFunc(func() { close(s.announced) })
	return s
}

func (r *route) send(p parcel) {
	n := r.remoting.node
	if known, _ := n.peers.get(r.to.worker); known.dead && r.to.path == ControlPath {
		// Control messages are repeated, and a session costs many times what a probe does.
		n.Probe(r.to.worker)
		return
	}
	size, err := measure(p.message)
	if err != nil {
		warnUnsendable(n.logger, p.message, err)
	} else if r.enqueue(p, size) {
		return
	}
	r.forget()
	// The sender may hold a lock that its Listener takes.
	n.tasks.Start(func(context.Context) { n.listener().Broken(r.to.worker, r.to.path) })
}

// enqueue reports whether there was room.
func (r *route) enqueue(p parcel, size int) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.current != nil && r.current.queued+size+messageOverhead > MaxQueued {
		return false
	}
	if r.current == nil {
		r.current = r.remoting.newSession(r, r.delay)
		r.delay = min(max(2*r.delay, firstRedialDelay), maxRedialDelay)
	}
	if s := r.current; s != nil && !s.draining {
		s.queued += size + messageOverhead
		r.remoting.remote.SendMessage(actor.NewPID(s.address, p.name), nil, p.message, nil, -1)
	}
	return true
}

func (r *route) forget() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.current != nil {
		r.current.cancel()
		r.current = nil
	}
}

// end reports the loss of a session, unless it was already given up.
func (s *session) end() {
	r := s.route
	r.mu.Lock()
	lost := r.current == s
	if lost {
		r.current = nil
	}
	r.mu.Unlock()
	s.cancel()
	if lost {
		r.remoting.node.Probe(r.to.worker)
		r.remoting.node.listener().Broken(r.to.worker, r.to.path)
	}
}

func (s *session) dial() (net.Conn, error) {
	if !sleep(s.ctx, s.delay) {
		return nil, s.ctx.Err()
	}
	n := s.route.remoting.node
	stall := n.config.patience()
	if s.route.to.path == ControlPath {
		// A network that loses this one connection must not make a live worker
		// look silent for the whole failure timeout. A new one costs little.
		stall /= 4
	}
	a, err := n.dial(s.ctx, s.route.to.worker, messages.Hello_PURPOSE_REMOTING, stall)
	if err != nil {
		return nil, err
	}
	// gRPC does not wait for a transport that has failed, but closing the
	// connection is the last thing that one does.
	open := &s.route.remoting.open
	open.Add(1)
	return n.countedStream(s.ctx, a, open.Done), nil
}

// established records that the other end has answered on the stream.
func (s *session) established(finish func()) {
	s.route.mu.Lock()
	defer s.route.mu.Unlock()
	s.route.delay = 0
	s.finish = finish
}

// sent records that messages have left the mailbox.
func (s *session) sent(bytes int) {
	s.route.mu.Lock()
	defer s.route.mu.Unlock()
	s.queued -= bytes
	s.finishIfDrained()
}

// drain half-closes the stream after the last message. The other end then
// closes it, which acknowledges them all and ends the session.
func (s *session) drain() {
	s.route.mu.Lock()
	defer s.route.mu.Unlock()
	s.draining = true
	s.finishIfDrained()
}

// finishIfDrained never overlaps a send, since nothing is queued.
func (s *session) finishIfDrained() {
	if s.draining && s.queued == 0 && s.finish != nil {
		s.finish()
		s.finish = nil
	}
}
