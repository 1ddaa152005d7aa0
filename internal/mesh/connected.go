package mesh

import (
	"context"
	"net"
)

// The kernel closes all of a process's connections when it dies. So while one is
// open, a refusal comes from a firewall. A connection whose other end went without
// a word is ended by its keepalives, or by the answer to what is next sent on it.

func (n *node) Connected(worker uint64) bool {
	p, _ := n.peers.get(worker)
	return p.streams > 0 || n.lanes.open(worker)
}

// countedStream is [authenticated.stream] for a connection that lasts, and so
// shows that its other end lives. It no longer counts when closed is called.
func (n *node) countedStream(ctx context.Context, a *authenticated, closed func()) net.Conn {
	n.peers.update(a.Worker, func(p *peer) { p.streams++ })
	return a.stream(ctx, func() {
		n.peers.update(a.Worker, func(p *peer) { p.streams-- })
		closed()
	})
}
