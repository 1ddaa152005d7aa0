package mesh

import (
	"cmp"
	"context"
	"io"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/rondo-go/rondo/internal/tasks"
	"github.com/rondo-go/rondo/messages"
)

// node is a Network over sockets.
type node struct {
	*host
	config   Config
	keys     keys
	identity identity
	port     port
	local    net.Listener // nil where local lanes are not to be had
	peers    peers
	lanes    laneWatch
	tasks    *tasks.Group
	gossip   *gossip
	remoting *remoting
	pulse    *pulse
	attempts *attempts
	claim    io.Closer // nil if the worker has no rank to claim

	starting, closing sync.Once
}

// Listen opens a worker's port. Nothing is accepted or dialled before Start.
//
// It replaces gRPC's global logger with a silent one, as proto.actor remoting
// insists on doing. That races with any use of gRPC under way in the process,
// another open Network included.
func Listen(config Config) (Network, error) {
	return ListenContext(context.Background(), config)
}

// ListenContext is Listen for a worker that may wait to learn its address. See Config.LearnFor.
func ListenContext(ctx context.Context, config Config) (Network, error) {
	n, err := listen(ctx, config.withDefaults())
	if err != nil {
		return nil, err
	}
	return n, nil
}

func listen(ctx context.Context, config Config) (*node, error) {
	if err := config.validate(); err != nil {
		return nil, err
	}
	keys, err := deriveKeys(config.Secret, config.Job)
	if err != nil {
		return nil, err
	}
	if err := checkAncestors(config, keys); err != nil {
		return nil, err
	}
	place, err := thisHost.place(context.WithoutCancel(ctx), config)
	if err != nil {
		return nil, err
	}
	port, err := openPort(place.bind)
	if err != nil {
		return nil, err
	}
	n := &node{
		config:   config,
		keys:     keys,
		identity: identity{config.Self, WireVersion, config.Job, keys.handshake, config.Plaintext},
		port:     port,
		tasks:    tasks.New(),
		attempts: newAttempts(),
	}
	ip := place.advertise.Addr()
	if place.guessed {
		ip, err = n.learnAddress(ctx, ip)
	}
	if err == nil {
		address := netip.AddrPortFrom(ip, cmp.Or(place.advertise.Port(), port.number()))
		config.Self.Address = address.String()
		err = n.assemble(address)
	}
	if err != nil {
		port.close()
		return nil, err
	}
	n.claim = claimRank(config, keys)
	return n, nil
}

func (n *node) assemble(address netip.AddrPort) (err error) {
	n.host = newHost(n.config.Self, n.config.Logger, func(to link, m parcel) { n.remoting.send(to, m) })
	if n.gossip, err = newGossip(n, address); err != nil {
		return err
	}
	n.pulse = newPulse(n.config.Timeout, n.gossip.announceStarved)
	if n.remoting, err = newRemoting(n); err != nil {
		n.gossip.close()
		return err
	}
	if n.local, err = listenLocal(n.self.Id); err != nil {
		n.config.Logger.Debug("other workers cannot open local lanes to this one", "error", err)
	}
	return nil
}

func (n *node) Start(listener Listener) {
	n.starting.Do(func() {
		n.listen(listener)
		door := newDoor(n)
		n.tasks.Start(func(ctx context.Context) { door.serve(ctx, n.port.tcp) })
		if n.local != nil {
			n.tasks.Start(func(ctx context.Context) { door.serve(ctx, n.local) })
		}
		n.tasks.Start(n.gossip.transport.receivePackets)
		n.tasks.Start(newSeeker(n).run)
		n.pulse.start(n.tasks)
	})
}

func (n *node) Learn(w *messages.Worker) {
	if w.GetId() != n.self.Id {
		n.peers.learn(w)
	}
}

func (n *node) Pulse() { n.pulse.beat() }

func (n *node) Forget(worker uint64) { n.remoting.forget(worker) }

// Close stops answering before it closes connections. Otherwise the probes
// that those set off could find the worker alive, and none would follow.
func (n *node) Close() {
	n.closing.Do(func() {
		n.silence()
		n.remoting.flush()
		n.tasks.Stop()
		_ = n.port.tcp.SetDeadline(time.Unix(1, 0)) // Wakes Accept; the port is open.
		_ = n.port.udp.SetDeadline(time.Unix(1, 0))
		if n.local != nil {
			n.local.Close()
		}
		n.remoting.close()
		n.gossip.close()
		n.tasks.Wait()
		n.lanes.close()
		if n.claim != nil {
			n.claim.Close()
		}
		n.port.close()
	})
}
