package link

import (
	"crypto/tls"
	"errors"
	"net"
	"os"
)

// recordSize is the most that one TLS record holds.
const recordSize = 16 << 10

const readAheadTLS = 256 << 10

// tlsStream is a stream under TLS. crypto/tls cannot resume a write, so it
// writes to the socket's backlog, which always has room. It can resume a read
// that timed out, so that is how it is told that nothing has come.
type tlsStream struct {
	*socket
	conn   *tls.Conn
	joined []byte
}

// underTLS is what a tls.Conn takes for its connection: the real one for the
// handshake, and the socket from then on.
type underTLS struct {
	net.Conn
	socket *socket
	// crypto/tls asks for a record or two at a time, and a system call for each would cost more than to decrypt it.
	buffer, ahead []byte
}

func (u *underTLS) Read(p []byte) (int, error) {
	if u.socket == nil {
		return u.Conn.Read(p)
	}
	if len(u.ahead) > 0 {
		n := copy(p, u.ahead)
		u.ahead = u.ahead[n:]
		return n, nil
	}
	n, _, err := u.socket.read(p, u.buffer)
	if n == 0 && err == nil {
		return 0, os.ErrDeadlineExceeded
	}
	if n < len(p) {
		return n, err
	}
	u.ahead = u.buffer[:n-len(p)]
	if u.buffer == nil {
		u.buffer = make([]byte, readAheadTLS) // A lane that carries only small frames does without.
	}
	return len(p), nil
}

func (u *underTLS) Write(p []byte) (int, error) {
	if u.socket == nil {
		return u.Conn.Write(p)
	}
	u.socket.queue(p)
	return len(p), nil
}

func (s *tlsStream) read(first, second []byte) (int, bool, error) {
	if len(first) == 0 {
		first = second
	}
	n, err := s.conn.Read(first)
	if n > 0 || errors.Is(err, os.ErrDeadlineExceeded) {
		return n, n > 0, nil // Any other error comes again with the next read.
	}
	return 0, false, err
}

func (s *tlsStream) write(first, second []byte) error {
	// The header shares a record with the start of its payload.
	n := min(len(second), recordSize-len(first))
	s.joined = append(append(s.joined[:0], first...), second[:n]...)
	for _, part := range [...][]byte{s.joined, second[n:]} {
		if _, err := s.conn.Write(part); err != nil {
			return err
		}
	}
	_, err := s.flush()
	return err
}
