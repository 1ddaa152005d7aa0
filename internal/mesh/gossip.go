package mesh

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"log/slog"
	"net/netip"
	"time"

	"github.com/hashicorp/memberlist"
	"google.golang.org/protobuf/proto"

	"github.com/rondo-go/rondo/messages"
)

// gossip finds workers and suspects them, with memberlist. It never calls
// Leave: memberlist reports leaving and dying alike, so workers part through
// their own protocol.
type gossip struct {
	node      *node
	meta      []byte
	transport *gossipTransport
	list      *memberlist.Memberlist
}

func newGossip(n *node, address netip.AddrPort) (*gossip, error) {
	meta, err := proto.Marshal(n.self)
	if err != nil {
		return nil, fmt.Errorf("cannot encode the worker's description: %w", err)
	}
	// memberlist would panic.
	if len(meta) > memberlist.MetaMaxSize {
		return nil, fmt.Errorf("the worker's description has %d bytes and gossip carries %d: shorten its settings", len(meta), memberlist.MetaMaxSize)
	}
	g := &gossip{node: n, meta: meta, transport: newGossipTransport(n, address)}
	if g.list, err = memberlist.Create(g.config()); err != nil {
		return nil, fmt.Errorf("cannot start gossip: %w", err)
	}
	return g, nil
}

// config suspects a frozen worker of a small job after about the failure timeout. A
// quicker pace would wake an idle worker more, and the protocol's own pings come first.
func (g *gossip) config() *memberlist.Config {
	n := g.node
	beat := max(n.config.Timeout/5, 20*time.Millisecond) * n.config.leisure()
	label := sha256.Sum256([]byte(n.config.Job))
	c := memberlist.DefaultLANConfig()
	c.Name = workerName(n.self.Id)
	c.Transport = g.transport // so the default of 0.0.0.0:7946 is never bound
	c.Label = hex.EncodeToString(label[:4])
	c.SecretKey = n.keys.gossip
	c.Delegate, c.Events = g, g
	c.Logger = slog.NewLogLogger(libraryLogger(n.config.Logger, "memberlist").Handler(), slog.LevelDebug)
	c.ProbeInterval, c.ProbeTimeout, c.GossipInterval = beat, beat/2, beat/2
	c.SuspicionMult, c.SuspicionMaxTimeoutMult = 3, 1
	// A probe cannot be interrupted, and this keeps it from outliving Close
	// by more than a beat.
	c.AwarenessMaxMultiplier = 1
	c.TCPTimeout = n.config.patience()
	c.EnableCompression = false // It allocates 64 KiB for every packet.
	return c
}

func (g *gossip) close() {
	_ = g.list.Shutdown() // It always returns nil.
}

// NotifyJoin, like the other notifications, runs under memberlist's lock and
// is lent a live node. So it copies what it needs and never calls back.
func (g *gossip) NotifyJoin(member *memberlist.Node) {
	w := new(messages.Worker)
	if proto.Unmarshal(member.Meta, w) != nil || w.Id == g.node.self.Id || workerName(w.Id) != member.Name {
		return
	}
	g.node.peers.learn(w)
	g.node.peers.update(w.Id, func(p *peer) { p.gossiping = true })
	g.node.listener().Found(w)
}

func (g *gossip) NotifyLeave(member *memberlist.Node) {
	if worker, ok := parseWorkerName(member.Name); ok && worker != g.node.self.Id {
		g.node.peers.update(worker, func(p *peer) { p.gossiping = false })
		g.node.listener().Suspected(worker)
	}
}

func (g *gossip) NodeMeta(int) []byte { return g.meta }

func (*gossip) NotifyUpdate(*memberlist.Node)   {}
func (*gossip) GetBroadcasts(int, int) [][]byte { return nil }
func (*gossip) LocalState(bool) []byte          { return nil }
func (*gossip) MergeRemoteState([]byte, bool)   {}
