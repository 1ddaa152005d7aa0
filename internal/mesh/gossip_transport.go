package mesh

import (
	"bytes"
	"context"
	"errors"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"

	"github.com/rondo-go/rondo/messages"
)

// maxPacket is well above the 1,400 bytes that memberlist sends.
const maxPacket = 4096

// gossipTransport gives memberlist a share of the worker's port.
type gossipTransport struct {
	node    *node
	address netip.AddrPort
	packets chan *memberlist.Packet
	streams chan net.Conn

	mu       sync.Mutex
	refusals map[string]string // the last one reported for each Join address
}

var _ memberlist.NodeAwareTransport = (*gossipTransport)(nil)

func newGossipTransport(n *node, address netip.AddrPort) *gossipTransport {
	return &gossipTransport{
		node:     n,
		address:  address,
		packets:  make(chan *memberlist.Packet),
		streams:  make(chan net.Conn),
		refusals: make(map[string]string),
	}
}

func (t *gossipTransport) receivePackets(ctx context.Context) {
	buffer := make([]byte, maxPacket)
	for ctx.Err() == nil {
		size, from, err := t.node.port.udp.ReadFromUDP(buffer)
		if err != nil || size == 0 {
			continue
		}
		select {
		case t.packets <- &memberlist.Packet{Buf: bytes.Clone(buffer[:size]), From: from, Timestamp: time.Now()}:
		case <-ctx.Done():
		}
	}
}

func (t *gossipTransport) accept(a *authenticated) {
	ctx := t.node.tasks.Context()
	conn := a.stream(ctx, nil)
	select {
	case t.streams <- conn:
	case <-ctx.Done():
		conn.Close()
	}
}

// DialAddressTimeout is given a name for a member, and none for a Join address.
func (t *gossipTransport) DialAddressTimeout(to memberlist.Address, timeout time.Duration) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(t.node.tasks.Context(), timeout)
	defer cancel()
	a, err := t.dial(ctx, to)
	if err != nil {
		return nil, err
	}
	conn := a.stream(t.node.tasks.Context(), nil)
	// memberlist writes its label, and so shakes hands for TLS, before it sets
	// a deadline, and does not close the connection if that fails.
	_ = conn.SetDeadline(time.Now().Add(timeout))
	return closeOnWriteError{conn}, nil
}

func (t *gossipTransport) dial(ctx context.Context, to memberlist.Address) (*authenticated, error) {
	if worker, ok := parseWorkerName(to.Name); ok {
		return t.node.dial(ctx, worker, messages.Hello_PURPOSE_GOSSIP, t.node.config.patience())
	}
	if t.node.gate().Shuns(anyWorker) {
		return nil, errNotYet
	}
	a, err := t.node.dialAddress(ctx, to.Addr, terms{worker: anyWorker, purpose: messages.Hello_PURPOSE_GOSSIP}, t.node.config.patience())
	// Reported from here because Join flattens errors to text.
	if _, refused := errors.AsType[*refusal](err); refused && t.isNews(to.Addr, err) {
		t.node.listener().Refused(err)
	}
	return a, err
}

func (t *gossipTransport) isNews(address string, err error) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	last := t.refusals[address]
	t.refusals[address] = err.Error()
	return last != err.Error()
}

func (t *gossipTransport) WriteTo(packet []byte, address string) (time.Time, error) {
	to, err := netip.ParseAddrPort(address)
	if err == nil {
		err = sendDatagram(t.node.port.udp, packet, to)
	}
	return time.Now(), err
}

func (t *gossipTransport) WriteToAddress(packet []byte, to memberlist.Address) (time.Time, error) {
	if worker, ok := parseWorkerName(to.Name); ok && t.node.gate().Shuns(worker) {
		return time.Now(), nil
	}
	return t.WriteTo(packet, to.Addr)
}

func (t *gossipTransport) DialTimeout(address string, timeout time.Duration) (net.Conn, error) {
	return t.DialAddressTimeout(memberlist.Address{Addr: address}, timeout)
}

func (t *gossipTransport) FinalAdvertiseAddr(string, int) (net.IP, int, error) {
	return t.address.Addr().AsSlice(), int(t.address.Port()), nil
}

func (t *gossipTransport) PacketCh() <-chan *memberlist.Packet { return t.packets }
func (t *gossipTransport) StreamCh() <-chan net.Conn           { return t.streams }

// Shutdown leaves the port open: the node closes it last.
func (t *gossipTransport) Shutdown() error { return nil }

type closeOnWriteError struct{ net.Conn }

func (c closeOnWriteError) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	if err != nil {
		c.Close()
	}
	return n, err
}
