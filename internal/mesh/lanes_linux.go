package mesh

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// laneWatch knows which lanes are open, without asking the hub that owns them,
// which may be busy in a user's op when the answer is needed.
//
// A second descriptor would keep a lane open after its owner had closed it. An
// epoll set does not: the kernel drops an entry with the socket's last descriptor,
// and disarms a one-shot entry when the other end hangs up. So the armed entries,
// which /proc lists, are the open lanes. If any of this fails, as it may in a
// sandbox, lanes show nothing. The zero value is ready, and safe for concurrent use.
type laneWatch struct {
	mu      sync.Mutex
	epoll   int
	created bool
	closed  bool
}

func (w *laneWatch) watch(lane *LaneConn) {
	w.mu.Lock()
	defer w.mu.Unlock()
	conn, isSocket := lane.Conn.(syscall.Conn)
	if !isSocket || w.closed {
		return
	}
	if !w.created {
		epoll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
		if err != nil {
			return
		}
		w.epoll = epoll
		w.created = true
	}
	// Fd and Pad are the halves of the entry's data, the low one first on every
	// little-endian machine.
	event := unix.EpollEvent{Events: unix.EPOLLRDHUP | unix.EPOLLONESHOT, Fd: int32(lane.Worker), Pad: int32(lane.Worker >> 32)}
	_ = control(conn, func(fd int) error { return unix.EpollCtl(w.epoll, unix.EPOLL_CTL_ADD, fd, &event) })
}

// open reports whether neither end has closed some lane with a worker.
func (w *laneWatch) open(worker uint64) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.created {
		return false
	}
	w.disarmHungUp()
	entries, _ := os.ReadFile(fmt.Sprint("/proc/self/fdinfo/", w.epoll))
	for line := range strings.Lines(string(entries)) {
		// An entry reads "tfd: 5 events: 40002018 data: 1f3c", and goes on.
		if fields := strings.Fields(line); len(fields) >= 6 && fields[0] == "tfd:" {
			events, _ := strconv.ParseUint(fields[3], 16, 32)
			data, _ := strconv.ParseUint(fields[5], 16, 64)
			if data == worker && events&unix.EPOLLRDHUP != 0 {
				return true
			}
		}
	}
	return false
}

func (w *laneWatch) disarmHungUp() {
	var events [64]unix.EpollEvent
	for {
		if n, _ := unix.EpollWait(w.epoll, events[:], 0); n < len(events) {
			return
		}
	}
}

func (w *laneWatch) close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.created {
		_ = unix.Close(w.epoll) // Nothing was written to it.
	}
	w.created = false
	w.closed = true
}
