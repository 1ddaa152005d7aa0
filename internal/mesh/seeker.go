package mesh

import (
	"context"
	"math/rand/v2"
	"net/netip"
	"slices"
	"sync"
	"time"
)

const (
	minSeekPause = 2 * time.Millisecond
	maxSeekPause = time.Second
	// seekPatience is how long one silent address holds up the next.
	seekPatience = 200 * time.Millisecond
)

// seeker keeps joining, since memberlist tries only once and never heals a
// partition. At first it goes through all the addresses that it misses; later
// it tries one at a time, so that idle traffic does not grow with the job.
type seeker struct {
	node *node
	// settled: the worker has found what it needs to start. It stays set.
	settled bool
	began   time.Time
	// busy holds the targets that are being tried.
	busy sync.Map
}

// target is a known worker, or anyWorker at a Join address.
type target struct {
	worker  uint64
	address string
}

func newSeeker(n *node) *seeker { return &seeker{node: n, began: time.Now()} }

func (s *seeker) run(ctx context.Context) {
	timeout := s.node.config.Timeout
	for {
		age := time.Since(s.began)
		switch missing := s.missing(); {
		case len(missing) == 0:
			s.askAround(ctx)
		case !s.settled && age < timeout:
			s.tryAll(ctx)
		default:
			s.tryOne(ctx, missing)
		}
		pause := min(max(age/8, minSeekPause)*s.node.config.leisure(), maxSeekPause)
		if s.settle() {
			pause = timeout
		}
		if !sleep(ctx, pause) {
			return
		}
	}
}

func (s *seeker) tryAll(ctx context.Context) {
	tried := make(map[target]bool)
	for ctx.Err() == nil && !s.settle() {
		// Each success changes what is missing.
		targets := slices.DeleteFunc(s.missing(), func(t target) bool { return tried[t] })
		if len(targets) == 0 {
			return
		}
		tried[targets[0]] = true
		s.try(ctx, targets[0])
	}
}

func (s *seeker) tryOne(ctx context.Context, targets []target) {
	if !s.settled && targets[0].worker != anyWorker {
		s.try(ctx, targets[0])
	}
	s.try(ctx, targets[rand.IntN(len(targets))])
}

// askAround is for a founder whose Join addresses have not led it to the first
// one. A member may know more by now, and gossip would take several beats.
func (s *seeker) askAround(ctx context.Context) {
	if members := s.members(); len(members) > 0 && s.node.self.Founder > 0 && !s.settle() {
		p := members[rand.IntN(len(members))]
		s.try(ctx, target{p.id, p.address})
	}
}

func (s *seeker) members() []peer {
	return slices.DeleteFunc(s.node.peers.undead(), func(p peer) bool { return !p.gossiping })
}

// settle reports whether the search is over. Every founder goes to the first
// one itself, which thus learns of them all without waiting for gossip.
func (s *seeker) settle() bool {
	self := s.node.self
	members := s.members()
	founders := make(map[int32]bool)
	metFirst := false
	for _, p := range members {
		if p.founder >= 0 && p.founder != self.Founder {
			founders[p.founder] = true
		}
		metFirst = metFirst || p.founder == 0 && p.met
	}
	switch {
	case s.settled:
	case self.Founder == 0:
		s.settled = len(members) > 0 && len(founders)+1 >= int(self.Founders)
	case self.Founder > 0:
		s.settled = metFirst
	case self.Founders > 0: // Enough peers have found each other, but the job may run at an address that is yet to be tried.
		s.settled = len(members)+1 >= int(self.Founders) && time.Since(s.began) >= s.node.config.Timeout
	default: // Joiners that have found only each other have not found the job.
		s.settled = len(founders) > 0 || slices.ContainsFunc(members, func(p peer) bool { return p.unranked })
	}
	return s.settled
}

// missing lists what is worth joining. Known workers come first: the first
// founder, and later those that gossip has lost. Then come the Join addresses
// at which gossip has nobody.
func (s *seeker) missing() []target {
	var targets []target
	peers := s.node.peers.undead()
	for _, p := range peers {
		needed := !s.settled && p.founder == 0 && p.gossiping && !p.met
		lost := s.settled && p.met && !p.gossiping
		if needed || lost {
			targets = append(targets, target{p.id, p.address})
		}
	}
	taken := s.taken(peers)
	for _, address := range s.node.config.Join {
		if !taken[address] {
			targets = append(targets, target{anyWorker, address})
		}
	}
	return targets
}

func (s *seeker) taken(peers []peer) map[string]bool {
	taken := map[string]bool{s.node.self.Address: true}
	for _, p := range peers {
		if p.gossiping {
			taken[p.address] = true
		}
	}
	return taken
}

func (s *seeker) try(ctx context.Context, t target) {
	if _, busy := s.busy.LoadOrStore(t, true); busy {
		return
	}
	done := make(chan struct{})
	s.node.tasks.Start(func(ctx context.Context) {
		defer close(done)
		defer s.busy.Delete(t)
		// Failures are routine, and memberlist logs them.
		_, _ = s.node.gossip.list.Join(s.resolve(ctx, t))
	})
	await(ctx, done, seekPatience*s.node.config.leisure())
}

// resolve spells a target for memberlist. It looks a name up afresh, and
// itself, because memberlist's lookup cannot be cancelled.
func (s *seeker) resolve(ctx context.Context, t target) []string {
	if t.worker != anyWorker {
		return []string{workerName(t.worker) + "/" + t.address}
	}
	taken := s.taken(s.node.peers.undead())
	addresses := s.node.resolveJoin(ctx, t.address, s.node.gossip.transport.address.Addr())
	return slices.DeleteFunc(addresses, func(address string) bool { return taken[address] })
}

// resolveJoin returns the addresses that an entry of Join stands for. own is this worker's IP, if it has one.
func (n *node) resolveJoin(ctx context.Context, entry string, own netip.Addr) []string {
	host, port, _ := splitAddress(entry)
	n.attempts.lookUp(entry)
	ips, err := thisHost.lookup(ctx, host)
	if err != nil {
		n.config.Logger.Debug("cannot resolve an address to join", "address", entry, "error", err)
	}
	if len(ips) > 0 && ownName(host, ips[0]) && own.IsValid() {
		// A worker of this host that awaits others listens where this one does.
		ips = append(ips, own)
	}
	var addresses []string
	for _, ip := range ips {
		addresses = append(addresses, netip.AddrPortFrom(ip, port).String())
	}
	n.attempts.resolved(entry, slices.Clone(addresses), err)
	return addresses
}
