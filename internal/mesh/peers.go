package mesh

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/rondo-go/rondo/messages"
)

// peer is what a node knows of another worker.
type peer struct {
	id uint64
	// address is an IP and port, so that proof never depends on a name. It is
	// empty until the worker is introduced, and then never changes.
	address string
	founder int32
	// unranked: it expects to found the job, with others that have no index either.
	unranked bool
	// met: the worker has completed a handshake with this one.
	met bool
	// gossiping: gossip counts the worker as a member.
	gossiping bool
	// dead: its port has refused, and it has not been met since.
	dead bool
	// streams counts remoting's open connections with it, in both directions.
	streams int
	// probing: a probe runs. reprobe: another was asked for since it began.
	probing, reprobe bool
}

func (p *peer) undead() bool { return p.address != "" && !p.dead }

func (p *peer) meet() {
	p.met = true
	p.dead = false
}

// peers keeps a few dozen bytes for every worker ever heard of, since proof
// of its death may be asked for at any time.
type peers struct {
	mu   sync.Mutex
	byID map[uint64]*peer
	// addresses holds those of the undead, for a reader that cannot wait for the lock. It is replaced or added to.
	addresses atomic.Pointer[[]netip.AddrPort]
}

// learn records a worker's address and reports whether it was news.
func (ps *peers) learn(w *messages.Worker) (isNew bool) {
	if _, err := netip.ParseAddrPort(w.GetAddress()); err != nil || w.GetId() == 0 {
		return false
	}
	ps.update(w.Id, func(p *peer) {
		if isNew = p.address == ""; isNew {
			p.address = w.Address
			p.founder = w.Founder
			p.unranked = w.Founder < 0 && w.Founders > 0
		}
	})
	return isNew
}

// update calls change under the lock.
func (ps *peers) update(worker uint64, change func(*peer)) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if ps.byID == nil {
		ps.byID = make(map[uint64]*peer)
	}
	if ps.byID[worker] == nil {
		ps.byID[worker] = &peer{id: worker}
	}
	p := ps.byID[worker]
	wasUndead := p.undead()
	change(p)
	if p.undead() != wasUndead {
		ps.publishAddress(p)
	}
}

// publishAddress adds a worker's address to those of the undead, or takes it out once.
// Two workers may have had the same.
func (ps *peers) publishAddress(p *peer) {
	address, err := netip.ParseAddrPort(p.address)
	if err != nil {
		return
	}
	addresses := ps.undeadAddresses()
	if p.undead() {
		addresses = append(addresses, address) // No reader's slice reaches this far.
	} else if i := slices.Index(addresses, address); i >= 0 {
		addresses = slices.Concat(addresses[:i], addresses[i+1:])
	}
	ps.addresses.Store(&addresses)
}

// undeadAddresses takes no lock. The caller must not change the result.
func (ps *peers) undeadAddresses() []netip.AddrPort {
	if addresses := ps.addresses.Load(); addresses != nil {
		return *addresses
	}
	return nil
}

// get returns a copy of a worker's record, if its address is known.
func (ps *peers) get(worker uint64) (peer, bool) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if p := ps.byID[worker]; p != nil && p.address != "" {
		return *p, true
	}
	return peer{}, false
}

// undead returns the workers with an address that are not proven dead.
func (ps *peers) undead() []peer {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	var found []peer
	for _, p := range ps.byID {
		if p.undead() {
			found = append(found, *p)
		}
	}
	return found
}

// workerName is unique to one start of a worker, as its ID is. Gossip ignores
// a process that comes back under a name it knows.
func workerName(worker uint64) string { return fmt.Sprintf("%016x", worker) }

func parseWorkerName(name string) (uint64, bool) {
	worker, err := strconv.ParseUint(name, 16, 64)
	return worker, err == nil
}
