//go:build unix

package mesh

import (
	"errors"
	"net"
	"net/netip"
	"syscall"
	"time"
)

// processorTime returns how long this process's threads have run in all, or 0 if the system does not say.
func processorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// sendDatagram goes around the lock that package net takes for a write. In a starved process, a goroutine that loses its
// processor during the system call keeps that lock for a whole turn of the run queue, which would silence every beat.
// If the socket's buffer is full the datagram is lost.
func sendDatagram(conn *net.UDPConn, datagram []byte, to netip.AddrPort) error {
	raw, err := conn.SyscallConn()
	if err != nil || to.Addr().Zone() != "" {
		_, err = conn.WriteToUDPAddrPort(datagram, to)
		return err
	}
	var address syscall.Sockaddr = &syscall.SockaddrInet6{Addr: to.Addr().As16(), Port: int(to.Port())}
	// A socket of IPv6 wants an IPv4 address in its mapped form.
	if ip := to.Addr().Unmap(); ip.Is4() && len(conn.LocalAddr().(*net.UDPAddr).IP) == net.IPv4len {
		address = &syscall.SockaddrInet4{Addr: ip.As4(), Port: int(to.Port())}
	}
	var sendErr error
	err = raw.Control(func(fd uintptr) { sendErr = syscall.Sendto(int(fd), datagram, 0, address) })
	return errors.Join(err, sendErr)
}
