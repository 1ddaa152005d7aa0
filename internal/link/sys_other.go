//go:build !linux

package link

import (
	"errors"
	"net"
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

func readTwo(fd int, first, second []byte) (int, error) {
	return unix.Readv(fd, [][]byte{first, second})
}

func writeTwo(fd int, first, second []byte) (int, error) {
	return unix.Writev(fd, [][]byte{first, second})
}

// checkReady fills in which descriptors are ready, without waiting.
func checkReady(fds []unix.PollFd) { _, _ = unix.Poll(fds, 0) }

// Only Linux tells a socket's round trip, so elsewhere no link counts as long.
func measureRoundTrip(int) time.Duration { return 0 }
func (*traffic) add(int)                 {}
func tuneLong(int)                       {}

func yieldCore()  { runtime.Gosched() }
func changeCore() {}

func shareMemory(*net.UnixConn, bool) ([]byte, error) {
	return nil, errors.New("the shm transport needs Linux")
}
