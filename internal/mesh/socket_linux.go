package mesh

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"os"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rondo-go/rondo/internal/forks"
)

// localName is abstract, so that it vanishes with the process however that ends.
func localName(worker uint64) string {
	return "@rondo-" + workerName(worker)
}

func listenLocal(worker uint64) (net.Listener, error) {
	config := net.ListenConfig{Control: forks.Control}
	return config.Listen(context.Background(), "unix", localName(worker))
}

func dialLocal(ctx context.Context, worker uint64) (net.Conn, error) {
	dialer := net.Dialer{Control: forks.Control}
	return dialer.DialContext(ctx, "unix", localName(worker))
}

// checkUser stands in for the file permissions that abstract sockets lack.
func checkUser(conn *net.UnixConn, uid int) error {
	return control(conn, func(fd int) error {
		peer, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
		if err == nil && int(peer.Uid) != uid {
			return fmt.Errorf("the other end runs as user %d and this one as %d: only workers of one user share memory", peer.Uid, uid)
		}
		return err
	})
}

// limitRetransmission ends a connection whose data stays unacknowledged,
// which keepalives do not cover.
func limitRetransmission(conn *net.TCPConn, limit time.Duration) error {
	return control(conn, func(fd int) error {
		return unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, int(min(limit.Milliseconds(), math.MaxInt32)))
	})
}

// endPromptly has the other end see a lane close while its lease still runs, since
// until then the lane keeps a death from being proven.
//
// An orderly close waits behind unsent data, for as long as the other end's loop is
// too busy to read. A reset does not, and a closed lane's calls are redone anyway.
// But a reset is sent only once, so a lane that has been idle asks for another. That
// ends no lane sooner, since limitRetransmission replaces the count of keepalives.
func endPromptly(conn *net.TCPConn, idle time.Duration) error {
	return errors.Join(conn.SetLinger(0), conn.SetKeepAlivePeriod(idle))
}

// defaultInterface names the interface of the default route, if there is one.
func defaultInterface() string {
	const name, destination, mask, anywhere = 0, 1, 7, "00000000"
	table, _ := os.ReadFile("/proc/net/route")
	for line := range strings.Lines(string(table)) {
		if route := strings.Fields(line); len(route) > mask && route[destination] == anywhere && route[mask] == anywhere {
			return route[name]
		}
	}
	return ""
}

func control(conn syscall.Conn, use func(fd int) error) error {
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	var useErr error
	err = raw.Control(func(fd uintptr) { useErr = use(int(fd)) })
	return errors.Join(err, useErr)
}
