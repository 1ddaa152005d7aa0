// Package forks tells a host program which sockets are Rondo's, so that it can take them away from a child that it forks.
//
// A child that does not exec keeps its parent's sockets open. The parent's death then looks like silence, and costs the
// job a failure timeout. Go programs never fork like that, so only the C library watches.
package forks

import "syscall"

// Watcher is given each descriptor as soon as it is opened, unless it is nil. Set it before any worker starts.
var Watcher func(fd int)

// Note reports a socket's descriptor.
func Note(fd int) {
	if Watcher != nil {
		Watcher(fd)
	}
}

// NoteConn reports a listener or a connection.
func NoteConn(conn syscall.Conn) {
	if Watcher == nil {
		return
	}
	if raw, err := conn.SyscallConn(); err == nil {
		_ = Control("", "", raw) // It fails only if the socket is closed already.
	}
}

// Control is for a [net.Dialer] or a [net.ListenConfig], and reports the socket before it connects or listens.
func Control(_, _ string, raw syscall.RawConn) error {
	return raw.Control(func(fd uintptr) { Note(int(fd)) })
}
