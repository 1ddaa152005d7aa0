package link

import (
	"math"
	"time"

	"golang.org/x/sys/unix"
)

// measureRoundTrip returns the shortest that a TCP socket has seen, or 0. The kernel's own figure does not grow when
// the processes are busy.
func measureRoundTrip(fd int) time.Duration {
	info, err := unix.GetsockoptTCPInfo(fd, unix.IPPROTO_TCP, unix.TCP_INFO)
	if err != nil || info.Min_rtt == math.MaxUint32 {
		return 0
	}
	return time.Duration(info.Min_rtt) * time.Microsecond
}

func (t *traffic) add(fd int) {
	if info, err := unix.GetsockoptTCPInfo(fd, unix.IPPROTO_TCP, unix.TCP_INFO); err == nil {
		t.streams++
		t.delivered += info.Bytes_acked
		t.packets += uint64(info.Data_segs_out)
		t.resent += uint64(info.Total_retrans)
		t.roundTrip = max(t.roundTrip, time.Duration(info.Rtt)*time.Microsecond)
	}
}

const (
	// maxUnsent is how much a long link's socket takes beyond what it can send at once. With less it runs dry before the
	// worker gets round to it. With more, small frames wait longer, and a slow stripe ends long after the others.
	maxUnsent = 1 << 20
	// resendMargin is the least that TCP waits beyond a round trip before it takes a last packet for lost. Its default of
	// 200 ms would hold up every member, since each call ends with last packets.
	resendMargin = 20 * time.Millisecond
	// optionResendMargin is TCP_RTO_MIN_US, which Linux has from 6.15 on.
	optionResendMargin = 45
)

// tuneLong suits a socket to a long link. The lane works without, as on a kernel that lacks an option.
func tuneLong(fd int) {
	_ = unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NOTSENT_LOWAT, maxUnsent)
	_ = unix.SetsockoptInt(fd, unix.IPPROTO_TCP, optionResendMargin, int(resendMargin.Microseconds()))
	// A low-water mark makes the kernel grow the receive buffer at once. Left to grow by itself it would hold back a
	// new stream, whose sender would take that for the link's rate. SO_RCVBUF would stop it from growing further.
	_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVLOWAT, streamMemory/2)
	_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVLOWAT, 1)
}
