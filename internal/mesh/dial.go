package mesh

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"syscall"
	"time"

	"github.com/rondo-go/rondo/internal/forks"
	"github.com/rondo-go/rondo/messages"
)

var (
	// errProvenDead marks the failure of a dial that met every sign of a death.
	errProvenDead = errors.New("the worker is dead")
	// errNeverMet marks a refusal that is no proof, since the address may be a wrong one.
	errNeverMet = errors.New("the worker has never answered at its address")
)

// dial connects to a known worker over TCP. The connection ends, also as it
// opens, if the worker's host leaves it unanswered for stall.
func (n *node) dial(ctx context.Context, worker uint64, purpose messages.Hello_Purpose, stall time.Duration) (*authenticated, error) {
	// What counts is whether the worker had answered before this dial began:
	// a refusal may be older than a handshake that completes meanwhile.
	p, known := n.peers.get(worker)
	if !known {
		return nil, fmt.Errorf("worker %s has no known address", workerName(worker))
	}
	conn, err := n.dialAddress(ctx, p.address, terms{worker: worker, purpose: purpose}, stall)
	refused := errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, errOtherWorker)
	if !refused || n.Connected(worker) {
		return conn, err
	}
	if !p.met {
		return nil, fmt.Errorf("%w: %w", errNeverMet, err)
	}
	n.peers.update(worker, func(p *peer) { p.dead = true })
	// Gossip dials workers with which the job needs no connection, and only suspects.
	if purpose != messages.Hello_PURPOSE_GOSSIP {
		n.listener().Dead(worker)
	}
	return nil, fmt.Errorf("%w: %w", errProvenDead, err)
}

func (n *node) dialAddress(ctx context.Context, address string, ask terms, stall time.Duration) (a *authenticated, err error) {
	n.attempts.begin(address)
	defer func() { n.attempts.end(address, err) }()
	dialer := net.Dialer{Timeout: stall, KeepAlive: -1, Control: forks.Control}
	conn, err := dialer.DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	return n.introduce(ctx, conn, ask, stall)
}

func (n *node) introduce(ctx context.Context, conn net.Conn, ask terms, stall time.Duration) (*authenticated, error) {
	ask.tls = n.wantsTLS(conn)
	ask.founding = n.gate().Founding()
	a, err := n.shake(ctx, conn, tls.Client, stall, func() (terms, error) { return n.identity.introduce(conn, ask) })
	if err != nil {
		return nil, fmt.Errorf("cannot connect to the worker at %v: %w", conn.RemoteAddr(), err)
	}
	n.peers.update(a.Worker, (*peer).meet)
	return a, nil
}

func (n *node) DialLane(ctx context.Context, worker uint64, kind LaneKind) (*LaneConn, error) {
	if n.tasks.Context().Err() != nil {
		return nil, net.ErrClosed
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(n.tasks.Context(), cancel)()
	a, err := n.dialLane(ctx, worker, kind)
	if err != nil {
		n.attempts.noteShortage(err)
		return nil, fmt.Errorf("cannot open a lane: %w", errors.Join(ctx.Err(), err))
	}
	n.watchLane(&a.LaneConn)
	return &a.LaneConn, nil
}

func (n *node) watchLane(lane *LaneConn) {
	if conn, isTCP := lane.Conn.(*net.TCPConn); isTCP {
		_ = endPromptly(conn, n.config.Timeout/8) // Some sandboxes lack these options.
	}
	n.lanes.watch(lane)
}

func (n *node) acceptLane(a *authenticated) {
	n.watchLane(&a.LaneConn)
	n.listener().LaneAccepted(&a.LaneConn)
}

func (n *node) dialLane(ctx context.Context, worker uint64, kind LaneKind) (*authenticated, error) {
	if kind == TCPLane {
		return n.dial(ctx, worker, messages.Hello_PURPOSE_LANE, n.config.patience())
	}
	if kind == Stripe {
		return n.dial(ctx, worker, messages.Hello_PURPOSE_STRIPE, n.config.patience())
	}
	// A failure here proves nothing: the worker may be on another host.
	conn, err := dialLocal(ctx, worker)
	if err != nil {
		return nil, err
	}
	return n.introduce(ctx, conn, terms{worker: worker, purpose: messages.Hello_PURPOSE_LANE}, n.config.patience())
}
