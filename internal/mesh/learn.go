package mesh

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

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
	neighbours neighbours // This worker included, if it is a founder.
}

// learnAddress returns the guess if there is nothing to choose, or nobody to learn from in time.
func (n *node) learnAddress(ctx context.Context, guess netip.Addr) (netip.Addr, error) {
	l := &learner{guess: guess, candidates: outwardAddresses(), learned: make(chan netip.Addr, 1)}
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
	shown := proto.CloneOf(n.self)
	shown.Address = netip.AddrPortFrom(l.guess, n.port.number()).String()
	n.listen(unplaced{worker: shown})
	if n.self.Founders > 0 {
		l.neighbours.add(n.self.Id)
	}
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
					l.dialled(ctx, a)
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

func (l *learner) dialled(ctx context.Context, a *authenticated) {
	defer a.Conn.Close()
	if a.terms.address == "" && !leavesHost(a.Conn) {
		l.compareNeighbours(ctx, a, l.neighbours.tell, l.neighbours.hear)
	}
	l.met(a, a.terms.address, true)
}

// answered ends the connection, which the dialler takes as a reason to try again.
func (l *learner) answered(a *authenticated) {
	defer a.Conn.Close()
	dialler := a.terms.dialler
	if dialler.Founders > 0 && !leavesHost(a.Conn) {
		l.neighbours.add(dialler.Id)
	}
	if dialler.Address == "" && !leavesHost(a.Conn) {
		l.compareNeighbours(l.node.tasks.Context(), a, l.neighbours.hear, l.neighbours.tell)
	}
	// A founder that was given its address may not know of other hosts that are yet to come.
	l.met(a, dialler.Address, !a.terms.founding)
	if self := l.node.self; dialler.Founder >= 0 && self.Founder >= 0 && dialler.Founders != self.Founders {
		l.decide(l.guess) // The worker goes on to find the same, and to say so.
	}
}

// compareNeighbours takes this end's turns with another learner of this host. If that fails, the next probe repeats it.
func (l *learner) compareNeighbours(ctx context.Context, a *authenticated, first, second func(io.ReadWriter) error) {
	conn := a.stream(ctx, nil)
	defer conn.Close()
	if conn.SetDeadline(time.Now().Add(l.node.config.patience())) == nil && first(conn) == nil {
		_ = second(conn)
	}
}

// met draws conclusions from a handshake with a worker that has the given address, or none yet.
func (l *learner) met(a *authenticated, address string, conclusive bool) {
	founders := int(l.node.self.Founders)
	theirs, err := netip.ParseAddrPort(address)
	switch own := ipOf(a.Conn.LocalAddr()); {
	case leavesHost(a.Conn) && own.IsGlobalUnicast():
		l.decide(own)
	case slices.Contains(l.candidates, theirs.Addr()):
		l.decide(theirs.Addr())
	case err == nil && conclusive:
		l.decide(l.guess)
	case theirs.Addr().IsLoopback() && a.terms.founding, founders > 0 && len(l.neighbours.list()) >= founders:
		// No other host can reach that founder, or none has one. So the job is all here, where any address will do.
		l.decide(l.guess)
	}
}

func (l *learner) decide(ip netip.Addr) {
	select {
	case l.learned <- ip:
	default:
	}
}

// unplaced answers visitors for a worker that has yet to learn its address.
type unplaced struct {
	deaf
	worker *messages.Worker // It has the guessed address.
}

func (u unplaced) Describe(context.Context, *messages.StatusRequest) *messages.WorkerStatus {
	return &messages.WorkerStatus{Worker: u.worker, Membership: &messages.MembershipStatus{}, Time: time.Now().UnixNano()}
}
