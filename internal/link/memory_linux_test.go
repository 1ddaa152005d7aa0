package link

import (
	"net"
	"testing"

	"golang.org/x/sys/unix"
)

// A segment that is short, or may yet shrink, would end its reader with SIGBUS.
func TestOnlySealedMemoryOfTheRightSizeIsMapped(t *testing.T) {
	for _, c := range []struct {
		name        string
		size, seals int
		mapped      bool
	}{
		{"sound", segmentSize, unix.F_SEAL_SHRINK, true},
		{"short", segmentSize - 1, unix.F_SEAL_SHRINK, false},
		{"free to shrink", segmentSize, unix.F_SEAL_GROW, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			fd, err := unix.MemfdCreate("test", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
			must(t, err)
			defer unix.Close(fd)
			must(t, unix.Ftruncate(fd, int64(c.size)))
			_, err = unix.FcntlInt(uintptr(fd), unix.F_ADD_SEALS, c.seals)
			must(t, err)
			ends := connectUnix(t)
			_, _, err = ends[0].Conn.(*net.UnixConn).WriteMsgUnix([]byte{0}, unix.UnixRights(fd), nil)
			must(t, err)
			segment, err := shareMemory(ends[1].Conn.(*net.UnixConn), false)
			if (err == nil) != c.mapped {
				t.Fatalf("got %d bytes and %v", len(segment), err)
			}
			if c.mapped {
				must(t, unix.Munmap(segment))
			}
		})
	}
}

func TestAPeerThatOffersNoMemoryGetsNoLane(t *testing.T) {
	ends := connectUnix(t)
	_, err := ends[0].Conn.Write([]byte{0})
	must(t, err)
	if _, err := shareMemory(ends[1].Conn.(*net.UnixConn), false); err == nil {
		t.Fatal("memory was mapped")
	}
}
