package mesh

import (
	"net"
	"os"
	"runtime/debug"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestLocalLaneIsAPlainUnixSocket(t *testing.T) {
	l, c := startPair(t, forceTLS)
	lane := must(l.DialLane(testContext(t), c.self.Id, LocalLane))
	defer lane.Conn.Close()
	if lane.Secure != nil || lane.Worker != c.self.Id {
		t.Errorf("got %+v", lane)
	}
	wantEcho(t, lane.Conn)
	wantError(t, checkUser(lane.Conn.(*net.UnixConn), os.Geteuid()+1), "only workers of one user")
}

func TestBlackHoleEndsAConnectionAfterTwoTimeouts(t *testing.T) {
	l, c := startPair(t, func(c *Config) { c.Timeout = 8 * time.Second })
	lane := must(l.DialLane(testContext(t), c.self.Id, TCPLane))
	defer lane.Conn.Close()
	check(t, control(lane.Conn.(*net.TCPConn), func(fd int) error {
		got := [3]int{
			must(unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_KEEPALIVE)),
			must(unix.GetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_KEEPIDLE)),
			must(unix.GetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT)),
		}
		if want := [3]int{1, 1, 16000}; got != want {
			t.Errorf("keepalive, idle and user timeout are %v, want %v", got, want)
		}
		return nil
	}))
}

func TestCloseLeavesNoDescriptor(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // Finalizers would hide a leak.
	c := startChild(t, testConfig(0, 1))
	descriptors := func() int { return len(must(os.ReadDir("/proc/self/fd"))) }
	before := descriptors()
	bind := ""
	for range 3 {
		config := testConfig(-1, 0, c.self.Address)
		config.Bind = bind
		l := startLocal(t, config)
		l.await(t, found(c.self.Id))
		l.roundTrip(t, c, ControlPath)
		l.roundTrip(t, c, BulkPath)
		l.Close()
		bind = l.Self().Address
	}
	until(t, "the descriptors are closed", func() bool { return descriptors() <= before })
}
