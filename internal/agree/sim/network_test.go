package sim

import (
	"slices"
	"time"

	pb "github.com/rondo-go/rondo/messages"
)

// kind is a set of things that travel or happen.
type kind uint32

const (
	knock kind = 1 << iota
	ping
	pong
	upset
	prepare
	promise
	accept
	accepted
	decision
	position
	founding
	inquest
	other
	control = 1<<iota - 1
)

const (
	data kind = (control + 1) << iota
	proof
	// The rest only set off triggers.
	admission  // a proposal that admits joiners
	listWanted // a leader asks for the members of a large group
	returned   // a call has returned
	installed  // a view is installed for the first time
	eviction   // such a view leaves out a worker that is not down

	everything = control | data | proof
)

func kindOf(msg *pb.Control) kind {
	switch msg.GetBody().(type) {
	case *pb.Control_Ping:
		return ping
	case *pb.Control_Pong:
		return pong
	case *pb.Control_Knock:
		return knock
	case *pb.Control_Upset:
		return upset
	case *pb.Control_Prepare:
		return prepare
	case *pb.Control_Promise:
		return promise
	case *pb.Control_Accept:
		return accept
	case *pb.Control_Accepted:
		return accepted
	case *pb.Control_Decision:
		return decision
	case *pb.Control_Position:
		return position
	case *pb.Control_Found, *pb.Control_Founded, *pb.Control_Yielded:
		return founding
	case *pb.Control_Inquest, *pb.Control_Testimony:
		return inquest
	}
	return other
}

// barrier stands in the way of some traffic until it is lifted.
type barrier struct {
	stops func(from, to *worker, k kind) bool
	holds bool // it delivers late, as TCP does, instead of dropping
	held  []func()
}

const laggardsTurn = timeout * 35 / 100

type network struct {
	barriers  []*barrier
	firewalls int           // while there is one, every new connection is refused
	storms    int           // while there is one, messages are lost, repeated and delayed
	slowness  time.Duration // added to every control message's way, as on busy hosts
	laggard   *worker       // a worker whose program is so busy that it sends and receives in bursts
}

func (n *network) barrier(from, to *worker, k kind) *barrier {
	for _, b := range n.barriers {
		if from != to && b.stops(from, to, k) {
			return b
		}
	}
	return nil
}

// slownessBetween makes the laggard's messages, both ways, wait for the end of its turn.
func (s *world) slownessBetween(from, to *worker) time.Duration {
	if from == s.laggard || to == s.laggard {
		return laggardsTurn - s.now%laggardsTurn
	}
	return s.slowness
}

// raise puts up a barrier for a time.
func (s *world) raise(b *barrier, d time.Duration) *barrier {
	s.barriers = append(s.barriers, b)
	s.after(d, nil, func() { s.lift(b) })
	return b
}

func (s *world) lift(b *barrier) {
	if i := slices.Index(s.barriers, b); i >= 0 {
		s.log("a barrier lifts")
		s.barriers = slices.Delete(s.barriers, i, i+1)
		for _, retry := range b.held {
			retry()
		}
	}
}

// transmit carries a control message.
func (s *world) transmit(from, to *worker, k kind, msg *pb.Control) {
	if b := s.barrier(from, to, k); b != nil {
		if b.holds {
			b.held = append(b.held, func() { s.transmit(from, to, k, msg) })
		}
		return
	}
	if to.down {
		s.hangUp(to, from)
		return
	}
	if s.refuses(from, to) {
		s.probe(from, to)
		return
	}
	deliver := func() {
		from.met[to.id] = true
		if !from.down && s.firewalls == 0 {
			connect(from, to, true)
		}
		if s.trace != nil {
			s.log("%v <- %v", to, msg)
		}
		to.machine.Receive(to.clock(), msg)
		to.observe()
	}
	switch {
	case s.storms == 0:
		s.after(s.slownessBetween(from, to)+s.latency(), to, deliver)
	case s.chance(0.25):
	default:
		s.after(s.upTo(pick(s, time.Millisecond, beat/10, beat)), to, deliver)
		if s.chance(0.25) {
			s.after(s.upTo(pick(s, beat/10, 3*timeout)), to, deliver)
		}
	}
}

func connect(a, b *worker, open bool) {
	for _, ends := range [][2]*worker{{a, b}, {b, a}} {
		w, peer := ends[0], ends[1]
		w.connected[peer.id] = open
		w.met[peer.id] = true
	}
}

// refuses reports whether a firewall keeps one worker from reaching another.
func (s *world) refuses(from, to *worker) bool { return s.firewalls > 0 && !from.connected[to.id] }

func (s *world) canProve(w, target *worker) bool {
	return !target.vanished && s.barrier(w, target, proof) == nil && s.barrier(target, w, proof) == nil
}

// hangUp tells a worker that its connection to one that is down has closed.
func (s *world) hangUp(gone, w *worker) {
	noticed := s.canProve(w, gone)
	s.after(s.latency(), w, func() {
		w.connected[gone.id] = false
		if noticed {
			w.suspect(gone)
		}
	})
}

// probe dials a worker. A refusal counts only where that worker once answered,
// and while no connection with it is open.
func (s *world) probe(w, target *worker) {
	s.after(s.latency(), w, func() {
		switch {
		case !s.canProve(w, target) || s.storms > 0 && s.chance(0.25):
		case !target.down && s.firewalls == 0:
			w.met[target.id] = w.met[target.id] || target.frozen == 0
		case w.met[target.id] && !w.connected[target.id]:
			s.log("%v is refused by %v", w, target)
			w.machine.Refused(w.clock(), target.id)
			w.observe()
		}
	})
}

// gossip lets a worker discover another, sooner or later.
func (s *world) gossip(w, found *worker) {
	s.after(s.upTo(pick(s, time.Millisecond, time.Millisecond, beat)), w, func() {
		w.known[found.id] = true
		w.machine.Found(w.clock(), found.self)
		w.observe()
	})
}
