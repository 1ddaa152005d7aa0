//go:build !unix

package mesh

import (
	"net"
	"net/netip"
	"time"
)

func processorTime() time.Duration { return 0 }

func sendDatagram(conn *net.UDPConn, datagram []byte, to netip.AddrPort) error {
	_, err := conn.WriteToUDPAddrPort(datagram, to)
	return err
}
