package mesh

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"syscall"

	"github.com/rondo-go/rondo/internal/forks"
)

// freePortTries bounds the search for a port that is free for TCP and UDP.
const freePortTries = 100

// port is a worker's one public port.
type port struct {
	tcp *net.TCPListener
	udp *net.UDPConn
}

func openPort(bind netip.AddrPort) (port, error) {
	return openPortWith(bind, net.ListenUDP)
}

func openPortWith(bind netip.AddrPort, listenUDP func(string, *net.UDPAddr) (*net.UDPConn, error)) (port, error) {
	for try := 1; ; try++ {
		p, err := bindTwins(bind, listenUDP)
		switch {
		case err == nil:
			return p, nil
		case !errors.Is(err, syscall.EADDRINUSE):
			return port{}, fmt.Errorf("cannot listen on %v: set RONDO_BIND to an address of this host: %w", bind, err)
		case bind.Port() != 0 || try == freePortTries:
			return port{}, fmt.Errorf("cannot listen on %v: stop the process that has the port, or set RONDO_BIND to a free one: %w", bind, err)
		}
	}
}

// bindTwins relies on Go setting SO_REUSEADDR on listeners, which lets a
// launcher reserve the port with a bound socket that does not listen.
func bindTwins(bind netip.AddrPort, listenUDP func(string, *net.UDPAddr) (*net.UDPConn, error)) (port, error) {
	tcp, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(bind))
	if err != nil {
		return port{}, err
	}
	p := port{tcp: tcp}
	p.udp, err = listenUDP("udp", net.UDPAddrFromAddrPort(netip.AddrPortFrom(bind.Addr(), p.number())))
	if err != nil {
		tcp.Close()
		return port{}, err
	}
	forks.NoteConn(p.tcp)
	forks.NoteConn(p.udp)
	return p, nil
}

func (p port) number() uint16 {
	return p.tcp.Addr().(*net.TCPAddr).AddrPort().Port()
}

func (p port) close() {
	p.udp.Close()
	p.tcp.Close()
}
