package link

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rondo-go/rondo/internal/forks"
	"github.com/rondo-go/rondo/internal/mesh"
)

// The functions here block, so they run on goroutines of their own.

// dial opens the fastest lane to a worker that the transport allows.
func (h *Hub) dial(worker uint64) (lane, error) {
	ctx, cancel := context.WithTimeout(h.tasks.Context(), 2*h.Timeout)
	defer cancel()
	if h.Transport != TCP {
		l, err := h.dialOne(ctx, worker, mesh.LocalLane)
		if err == nil {
			return l, nil
		}
		if h.Transport == SHM {
			return nil, fmt.Errorf("no shared memory with that worker (on several hosts, use RONDO_TRANSPORT=auto): %w", err)
		}
	}
	return h.dialOne(ctx, worker, mesh.TCPLane)
}

func (h *Hub) dialStripe(worker uint64) (lane, error) {
	ctx, cancel := context.WithTimeout(h.tasks.Context(), 2*h.Timeout)
	defer cancel()
	return h.dialOne(ctx, worker, mesh.Stripe)
}

func (h *Hub) dialOne(ctx context.Context, worker uint64, kind mesh.LaneKind) (lane, error) {
	conn, err := h.Network.DialLane(ctx, worker, kind)
	if err != nil {
		return nil, err
	}
	return h.establish(conn, true)
}

// establish turns an authenticated connection into a lane.
func (h *Hub) establish(conn *mesh.LaneConn, dialed bool) (lane, error) {
	defer conn.Conn.Close() // The lane has a descriptor of its own.
	defer context.AfterFunc(h.tasks.Context(), func() { _ = conn.Conn.Close() })()
	if err := conn.Conn.SetDeadline(time.Now().Add(2 * h.Timeout)); err != nil {
		return nil, err
	}
	if local, ok := conn.Conn.(*net.UnixConn); ok {
		return establishShm(local, dialed)
	}
	under := &underTLS{Conn: conn.Conn}
	var secure *tlsStream
	if conn.Secure != nil {
		secure = &tlsStream{conn: conn.Secure(under)}
		if err := secure.conn.Handshake(); err != nil {
			return nil, err
		}
	}
	fd, err := detach(conn.Conn)
	if err != nil {
		return nil, err
	}
	under.socket = &socket{fd: fd}
	if secure == nil {
		return newTCPLane(under.socket, fd, h.Pool), nil
	}
	secure.socket = under.socket
	return newTCPLane(secure, fd, h.Pool), nil
}

func establishShm(conn *net.UnixConn, dialed bool) (lane, error) {
	segment, err := shareMemory(conn, dialed)
	if err != nil {
		return nil, err
	}
	// The dialler waits to hear that the other end has mapped the segment,
	// because it can still fall back on TCP.
	if dialed {
		_, err = io.ReadFull(conn, make([]byte, 1))
	} else {
		_, err = conn.Write([]byte{0})
	}
	fd := -1
	if err == nil {
		fd, err = detach(conn)
	}
	if err != nil {
		_ = unix.Munmap(segment)
		return nil, err
	}
	return newShmLane(segment, fd, dialed), nil
}

// detach returns a second descriptor for a connection, non-blocking like the first.
func detach(conn net.Conn) (fd int, err error) {
	sys, ok := conn.(syscall.Conn)
	if !ok {
		return 0, errors.New("the connection has no descriptor")
	}
	raw, err := sys.SyscallConn()
	if err != nil {
		return 0, err
	}
	controlErr := raw.Control(func(old uintptr) { fd, err = unix.FcntlInt(old, unix.F_DUPFD_CLOEXEC, 0) })
	if err = errors.Join(controlErr, err); err == nil {
		forks.Note(fd)
	}
	return fd, err
}
