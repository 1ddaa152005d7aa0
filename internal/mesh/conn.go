package mesh

import (
	"context"
	"crypto/tls"
	"net"
	"os"
	"sync"
	"time"

	"github.com/rondo-go/rondo/messages"
)

// authenticated is a connection just past its handshake.
type authenticated struct {
	LaneConn
	terms terms
}

// shake runs one end of a handshake within the given context and the node's
// patience. It closes the connection if that fails.
func (n *node) shake(ctx context.Context, conn net.Conn, side func(net.Conn, *tls.Config) *tls.Conn, stall time.Duration, run func() (terms, error)) (*authenticated, error) {
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	var agreed terms
	err := n.prepare(conn, stall)
	if err == nil {
		agreed, err = run()
	}
	if !stop() && err == nil {
		err = ctx.Err()
	}
	if err == nil {
		err = conn.SetDeadline(time.Time{})
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	a := &authenticated{LaneConn{Worker: agreed.worker, Stripe: agreed.purpose == messages.Hello_PURPOSE_STRIPE, Conn: conn}, agreed}
	if agreed.tls {
		a.Secure = func(c net.Conn) *tls.Conn { return side(c, n.keys.tls) }
	}
	return a, nil
}

func (n *node) prepare(conn net.Conn, stall time.Duration) error {
	switch c := conn.(type) {
	case *net.UnixConn:
		if err := checkUser(c, os.Geteuid()); err != nil {
			return err
		}
	case *net.TCPConn:
		detectBlackHole(c, stall)
	}
	return conn.SetDeadline(time.Now().Add(n.config.patience()))
}

// detectBlackHole ends a connection that the peer's kernel has left unanswered
// for stall. The kernel answers for a stopped or starved process too, where
// gRPC's pings would take that for broken.
func detectBlackHole(conn *net.TCPConn, stall time.Duration) {
	keepAlive := net.KeepAliveConfig{Enable: true, Idle: stall / 2, Interval: stall / 8, Count: 4}
	// Some sandboxes lack these options, and the connection works without.
	_ = conn.SetKeepAliveConfig(keepAlive)
	_ = limitRetransmission(conn, stall)
}

func (n *node) wantsTLS(conn net.Conn) bool {
	_, isTCP := conn.(*net.TCPConn)
	return isTCP && !n.config.Plaintext && (n.config.ForceTLS || leavesHost(conn))
}

// stream is an authenticated connection for a library to own, under TLS if
// that was agreed.
type stream struct {
	net.Conn
	close func() error
}

// stream closes when ctx ends. It calls closed, if not nil, once it is closed.
func (a *authenticated) stream(ctx context.Context, closed func()) net.Conn {
	// The socket is closed directly: TLS's farewell, like gRPC's, would wait
	// for a frozen peer to make room.
	stop := context.AfterFunc(ctx, func() { a.Conn.Close() })
	s := &stream{Conn: a.Conn, close: sync.OnceValue(func() error {
		stop()
		if closed != nil {
			defer closed()
		}
		return a.Conn.Close()
	})}
	if a.Secure != nil {
		s.Conn = a.Secure(a.Conn)
	}
	return s
}

func (s *stream) Close() error { return s.close() }
