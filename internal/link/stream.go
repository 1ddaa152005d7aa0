package link

import (
	"errors"
	"io"
	"sync"

	"golang.org/x/sys/unix"
)

// stream is a byte stream that never blocks.
type stream interface {
	// read fills first and then second. It returns 0 if nothing has come, and
	// reports whether another read might return more without a signal.
	read(first, second []byte) (n int, more bool, err error)
	// write takes all of both, and keeps a copy of what it cannot send yet.
	write(first, second []byte) error
	flush() (progress bool, err error)
	unsent() bool
}

// socket is a stream on a non-blocking descriptor that Go's network poller
// does not know, since that would wake a thread for every packet.
type socket struct {
	fd int

	// TLS may write while it reads, so the sending side's lock is not enough for the backlog.
	mu      sync.Mutex
	backlog []byte
	sent    int // how much of backlog has gone
}

func wouldBlock(err error) bool { return errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EINTR) }

func (s *socket) read(first, second []byte) (int, bool, error) {
	n, err := readTwo(s.fd, first, second)
	switch {
	case err == nil && n == 0:
		return 0, false, io.EOF
	case err == nil:
		return n, n == len(first)+len(second), nil
	case wouldBlock(err):
		return 0, false, nil
	}
	return 0, false, err
}

func (s *socket) tryWrite(first, second []byte) (int, error) {
	n, err := writeTwo(s.fd, first, second)
	if err != nil && wouldBlock(err) {
		return 0, nil
	}
	return max(n, 0), err
}

func (s *socket) write(first, second []byte) error {
	n, err := s.tryWrite(first, second)
	if n < len(first)+len(second) {
		s.queue(first[min(n, len(first)):])
		s.queue(second[max(n-len(first), 0):])
	}
	return err
}

func (s *socket) queue(data []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.backlog = append(s.backlog, data...)
}

func (s *socket) flush() (bool, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	n, err := s.tryWrite(s.backlog[s.sent:], nil)
	if s.sent += n; s.sent == len(s.backlog) {
		s.backlog, s.sent = s.backlog[:0], 0
	}
	return n > 0, err
}

func (s *socket) unsent() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.backlog) > 0
}
