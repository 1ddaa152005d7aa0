package link

import (
	"errors"
	"fmt"
	"net"

	"golang.org/x/sys/unix"
)

// shareMemory gives both ends of conn the same segment. It has no name, so
// nothing of it outlives the two processes, and it does not count against
// /dev/shm. It is sealed, so neither can shrink it under the other.
func shareMemory(conn *net.UnixConn, dialed bool) ([]byte, error) {
	obtain := receiveSegment
	if dialed {
		obtain = offerSegment
	}
	fd, err := obtain(conn)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	segment, err := unix.Mmap(fd, 0, segmentSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err == nil {
		// A forked child must not keep the rings alive. Some sandboxes lack this advice, and the lane works without.
		_ = unix.Madvise(segment, unix.MADV_DONTFORK)
	}
	return segment, err
}

func offerSegment(conn *net.UnixConn) (int, error) {
	fd, err := unix.MemfdCreate("rondo", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return 0, fmt.Errorf("creating shared memory: %w", err)
	}
	if err = unix.Ftruncate(fd, segmentSize); err == nil {
		_, err = unix.FcntlInt(uintptr(fd), unix.F_ADD_SEALS, unix.F_SEAL_SHRINK|unix.F_SEAL_GROW|unix.F_SEAL_SEAL)
	}
	if err == nil {
		_, _, err = conn.WriteMsgUnix([]byte{0}, unix.UnixRights(fd), nil)
	}
	if err != nil {
		_ = unix.Close(fd)
		return 0, fmt.Errorf("offering shared memory: %w", err)
	}
	return fd, nil
}

func receiveSegment(conn *net.UnixConn) (int, error) {
	control := make([]byte, unix.CmsgLen(4)) // room for one descriptor only
	_, n, _, _, err := conn.ReadMsgUnix(make([]byte, 1), control)
	if err != nil {
		return 0, err
	}
	var fds []int
	if messages, _ := unix.ParseSocketControlMessage(control[:n]); len(messages) == 1 {
		fds, _ = unix.ParseUnixRights(&messages[0])
	}
	if len(fds) != 1 {
		return 0, errors.New("the peer sent no shared memory")
	}
	var stat unix.Stat_t
	seals, err := unix.FcntlInt(uintptr(fds[0]), unix.F_GET_SEALS, 0)
	if err != nil || seals&unix.F_SEAL_SHRINK == 0 || unix.Fstat(fds[0], &stat) != nil || stat.Size != segmentSize {
		_ = unix.Close(fds[0])
		return 0, errors.New("the peer's shared memory is not sealed at the right size")
	}
	return fds[0], nil
}
