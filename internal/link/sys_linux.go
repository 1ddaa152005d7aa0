package link

import (
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// None of these calls blocks, so they skip the scheduler: it would hand the
// processor to another thread during a long copy.

func vectored(trap uintptr, fd int, first, second []byte) (int, error) {
	iov := [2]unix.Iovec{{Base: unsafe.SliceData(first)}, {Base: unsafe.SliceData(second)}}
	iov[0].SetLen(len(first))
	iov[1].SetLen(len(second))
	msg := unix.Msghdr{Iov: &iov[0]}
	msg.SetIovlen(len(iov))
	n, _, errno := unix.RawSyscall(trap, uintptr(fd), uintptr(unsafe.Pointer(&msg)), unix.MSG_NOSIGNAL)
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}

func readTwo(fd int, first, second []byte) (int, error) {
	return vectored(unix.SYS_RECVMSG, fd, first, second)
}

func writeTwo(fd int, first, second []byte) (int, error) {
	return vectored(unix.SYS_SENDMSG, fd, first, second)
}

// checkReady fills in which descriptors are ready, without waiting.
func checkReady(fds []unix.PollFd) {
	var zero unix.Timespec
	_, _, _ = unix.RawSyscall6(unix.SYS_PPOLL, uintptr(unsafe.Pointer(unsafe.SliceData(fds))), uintptr(len(fds)),
		uintptr(unsafe.Pointer(&zero)), 0, 0, 0)
}

// yieldCore lets another process use this core, if one wants to.
func yieldCore() { _, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0) }

// changeCore moves the calling thread to another of the cores that it may use, and leaves it free to use them all.
// It does nothing under a seccomp filter, which may kill a process for trying.
func changeCore() {
	if mode, err := unix.PrctlRetInt(unix.PR_GET_SECCOMP, 0, 0, 0, 0); err != nil || mode != 0 {
		return
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var allowed unix.CPUSet
	var core uint32
	_, _, errno := unix.RawSyscall(unix.SYS_GETCPU, uintptr(unsafe.Pointer(&core)), 0, 0)
	if errno != 0 || unix.SchedGetaffinity(0, &allowed) != nil {
		return
	}
	others := allowed
	others.Clear(int(core))
	if unix.SchedSetaffinity(0, &others) == nil {
		_ = unix.SchedSetaffinity(0, &allowed)
	}
}
