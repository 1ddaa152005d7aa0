package netns

import (
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// openTUN makes a device in the network namespace of a process. It lasts until the file is closed.
func openTUN(pid, name string) (device *os.File, err error) {
	var inside errgroup.Group
	inside.Go(func() error {
		runtime.LockOSThread() // It stays locked, so the thread ends with the goroutine.
		namespace, err := os.Open("/proc/" + pid + "/ns/net")
		if err != nil {
			return err
		}
		defer namespace.Close()
		if err := unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET); err != nil {
			return err
		}
		device, err = createTUN(name)
		return err
	})
	if err := inside.Wait(); err != nil {
		return nil, fmt.Errorf("cannot make a TUN device: %w", err)
	}
	return device, nil
}

func createTUN(name string) (*os.File, error) {
	request, err := unix.NewIfreq(name)
	if err != nil {
		return nil, err
	}
	request.SetUint16(unix.IFF_TUN | unix.IFF_NO_PI)
	fd, err := unix.Open("/dev/net/tun", unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	if err := unix.IoctlIfreq(fd, unix.TUNSETIFF, request); err != nil {
		_ = unix.Close(fd)
		return nil, err
	}
	return os.NewFile(uintptr(fd), name), nil
}
