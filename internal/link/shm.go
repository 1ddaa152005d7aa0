package link

import (
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// shmLane carries frames through a ring in each direction, and lends each
// payload to its receiver where it lies. Its socket carries only wake-ups, and
// closes when the peer dies.
type shmLane struct {
	segment []byte
	in, out ring
	bell    socket
	frame   Frame
	refused int // the payload size that last found no room, or -1
	scratch [64]byte
}

// chime is the byte that wakes a peer.
var chime = []byte{0}

func newShmLane(segment []byte, fd int, dialed bool) *shmLane {
	s := &shmLane{segment: segment, in: newRing(segment, 0), out: newRing(segment, 1), bell: socket{fd: fd}, refused: -1}
	if dialed {
		s.in, s.out = s.out, s.in
	}
	return s
}

func (s *shmLane) send(h *Header, payload []byte) (bool, error) {
	if !s.out.write(h, payload) {
		s.refused = len(payload)
		return false, nil
	}
	s.wake(&s.out.readerDozing)
	return true, nil
}

// wake rings the bell if the peer asked for it. A bell that cannot be rung is
// either ringing already or closed, which poll finds out.
func (s *shmLane) wake(dozing *atomic.Bool) {
	if dozing.Load() && dozing.Swap(false) {
		_, _ = s.bell.tryWrite(chime, nil)
	}
}

func (s *shmLane) receive(to receiver, signalled bool) (progress bool, err error) {
	for !s.in.empty() {
		if err := s.in.peek(&s.frame); err != nil {
			return false, err
		}
		size := len(s.frame.Payload)
		goOn := to.deliver(&s.frame)
		s.in.release(size)
		s.wake(&s.in.writerDozing)
		progress = true
		if !goOn {
			return true, nil
		}
	}
	if signalled {
		_, _, err = s.bell.read(s.scratch[:], nil)
	}
	return progress, err
}

func (s *shmLane) writable() bool {
	if s.refused >= 0 {
		if _, fits := s.out.reserve(s.refused); !fits {
			return false
		}
	}
	s.refused = -1
	return true
}

func (s *shmLane) doze() bool {
	s.in.readerDozing.Store(true)
	if s.refused >= 0 {
		s.out.writerDozing.Store(true)
		if _, fits := s.out.reserve(s.refused); fits {
			return false
		}
	}
	return s.in.empty()
}

func (s *shmLane) unsent() bool            { return false }
func (s *shmLane) descriptor() (int, bool) { return s.bell.fd, false }
func (s *shmLane) flush() (bool, error)    { return false, nil }

func (s *shmLane) close() {
	_ = unix.Munmap(s.segment)
	_ = unix.Close(s.bell.fd)
}
