package mesh

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/rondo-go/rondo/internal/tasks"
	"github.com/rondo-go/rondo/messages"
)

// A learner finds out at which of its host's addresses a worker is reached. A worker has one address for life, so this
// comes before it tells anybody of itself. It dials and answers, and the first handshake with another host decides:
// this end of that connection is an address that works. Workers of one host pass the answer on to each other.
type learner struct {
	node       *node // It has the worker's port and keys, and reports to nobody.
	guess      netip.Addr
	candidates []netip.Addr
	learned    chan netip.Addr

	mu         sync.Mutex
	neighbours map[uint64]bool // The founders that have been met on this host.
}

// learnAddress returns the guess if there is nothing to choose, or nobody to learn from in time.
func (n *node) learnAddress(ctx context.Context, guess netip.Addr) (netip.Addr, error) {
	l := &learner{guess: guess, candidates: outwardAddresses(), learned: make(chan netip.Addr, 1), neighbours: map[uint64]bool{}}
	if len(l.candidates) < 2 || n.config.Self.Founders == 1 || n.config.LearnFor <= 0 {
		return guess, nil
	}
	l.node = &node{
		host: &host{self: n.config.Self}, config: n.config, keys: n.keys, identity: n.identity, port: n.port,
		tasks: tasks.New(), attempts: n.attempts,
	}
	l.start()
	defer l.stop()
	limit := time.After(n.config.LearnFor)
	reminder := time.NewTicker(n.config.Timeout)
	defer reminder.Stop()
	for {
		select {
		case ip := <-l.learned:
			return ip, nil
		case <-limit:
			return guess, nil
		case <-reminder.C:
			n.config.Logger.Warn("rondo: waiting for founders or a job on another host, to learn which address of this one they reach",
				"network", l.node.Explain())
		case <-ctx.Done():
			return guess, fmt.Errorf("gave up waiting for the job: %w; %s", context.Cause(ctx), l.node.Explain())
		}
	}
}

func (l *learner) start() {
	n := l.node
	d := &door{node: n, warned: map[messages.Welcome_Refusal]time.Time{}, services: map[messages.Hello_Purpose]func(*authenticated){
		messages.Hello_PURPOSE_PROBE:  l.answered,
		messages.Hello_PURPOSE_GOSSIP: l.answered,
	}}
	n.tasks.Start(func(ctx context.Context) { d.serve(ctx, n.port.tcp) })
	// Each of a few goroutines goes through its share of the entries, so that a silent one holds up few others.
	const diallers = 16
	for entries := range slices.Chunk(n.config.Join, len(n.config.Join)/diallers+1) {
		n.tasks.Start(func(ctx context.Context) { l.keepDialling(ctx, entries) })
	}
}

// stop leaves the port as it was.
func (l *learner) stop() {
	l.node.tasks.Stop()
	_ = l.node.port.tcp.SetDeadline(time.Unix(1, 0)) // Wakes Accept; the port is open.
	l.node.tasks.Wait()
	_ = l.node.port.tcp.SetDeadline(time.Time{})
}

func (l *learner) keepDialling(ctx context.Context, entries []string) {
	n := l.node
	for began := time.Now(); ; {
		for _, entry := range entries {
			for _, address := range n.resolveJoin(ctx, entry, netip.Addr{}) {
				a, err := n.dialAddress(ctx, address, terms{worker: anyWorker, purpose: messages.Hello_PURPOSE_PROBE}, n.config.patience())
				if err == nil {
					l.met(a, a.terms.address, true)
				} else if _, refused := errors.AsType[*refusal](err); refused && time.Since(began) >= n.config.Timeout/2 {
					l.decide(l.guess) // The worker goes on to find the same, and to say so.
				}
			}
		}
		if !sleep(ctx, min(max(time.Since(began)/8, 5*minSeekPause)*n.config.leisure(), maxSeekPause)) {
			return
		}
	}
}

// answered ends the connection, which the dialler takes as a reason to try again.
func (l *learner) answered(a *authenticated) {
	dialler := a.terms.dialler
	if dialler.Founders > 0 && !leavesHost(a.Conn) {
		l.count(dialler.Id)
	}
	// A founder that keeps to loopback may not know of other hosts that are yet to come.
	l.met(a, dialler.Address, !a.terms.founding)
}

// met draws conclusions from a handshake with a worker that has the given address, or none yet.
func (l *learner) met(a *authenticated, address string, conclusive bool) {
	defer a.Conn.Close()
	theirs, err := netip.ParseAddrPort(address)
	switch own := ipOf(a.Conn.LocalAddr()); {
	case leavesHost(a.Conn) && own.IsGlobalUnicast():
		l.decide(own)
	case err != nil:
	case slices.Contains(l.candidates, theirs.Addr()):
		l.decide(theirs.Addr())
	case conclusive:
		l.decide(l.guess)
	}
}

// count ends the wait if the whole job turns out to be on this host, where any address will do.
func (l *learner) count(worker uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.neighbours[worker] = true
	if founders := int(l.node.self.Founders); founders > 0 && len(l.neighbours)+1 >= founders {
		l.decide(l.guess)
	}
}

func (l *learner) decide(ip netip.Addr) {
	select {
	case l.learned <- ip:
	default:
	}
}
