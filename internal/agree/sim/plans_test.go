package sim

import (
	"io"
	"slices"
	"time"
)

// aims are the plans of attack, each with its share of the seeds.
var aims = []struct {
	share int
	plan  func(*world)
}{
	{24, (*world).chaos},
	{6, (*world).ambush},
	{4, (*world).siege},
	{1, (*world).overrun},
	{1, (*world).deafen},
	{1, (*world).usurp},
	{1, (*world).wall},
}

// simulate runs one seed. With no size given it draws a small one.
func simulate(seed uint64, founders int, trace io.Writer) (*world, error) {
	s := newWorld(seed, trace)
	s.setup = s.drawSetup(founders)
	var plans []func(*world)
	for _, aim := range aims {
		plans = append(plans, slices.Repeat([]func(*world){aim.plan}, aim.share)...)
	}
	pick(s, plans...)(s)
	s.log("%+v", s.setup)
	s.launch(pick(s, 0, time.Millisecond, 2*beat))
	return s, s.finish()
}

func (s *world) drawSetup(founders int) setup {
	if founders == 0 {
		founders = pick(s, 1, 2, 2, 3, 3, 3, 4, 4, 4, 4, 5, 5, 5, 6)
		if s.chance(0.02) {
			founders = 7 + s.rng.IntN(6)
		}
	}
	calls := 5 + s.rng.Uint64N(25)
	return setup{
		founders: founders, replicas: pick(s, 1, 1, 1, 2, 3), requireMajority: s.chance(0.05),
		calls: calls, depth: pick(s, 1, 1, 3, 24), think: s.upTo(2*timeout) / time.Duration(calls),
		largeIn: pick[uint64](s, 0, 1, 3, 3), syncIn: pick[uint64](s, 0, 3, 7), regroupIn: pick[uint64](s, 0, 0, 8),
		blunders: pick(s, 0, 0, 0.03, 0.1) / float64(founders), minimum: pick(s, 0, 0, 0, 0, 0, 0, founders-1, founders),
	}
}

// launch starts the founders, in any order, within a time.
func (s *world) launch(within time.Duration) {
	for i := range s.founders {
		s.after(s.upTo(within), nil, func() { s.spawn(i) })
	}
}

// some draws n of the living workers, or all of them.
func (s *world) some(n int) []*worker {
	workers := s.living()
	s.rng.Shuffle(len(workers), func(i, j int) { workers[i], workers[j] = workers[j], workers[i] })
	return workers[:min(n, len(workers))]
}

// span draws a fault's duration, often close to one of the protocol's limits.
func (s *world) span() time.Duration {
	return pick(s, 0, beat/5, timeout/4, timeout/2, timeout, timeout, 3*timeout/2, 3*timeout) + s.upTo(pick(s, beat/50, 2*beat))
}

// midway fires at some call's return.
func (s *world) midway(fire func(actor, target *worker)) {
	s.on(returned, 1+s.rng.IntN(s.founders*int(s.calls)*3/4+1), fire)
}

func (s *world) addJoiners(n int) {
	for range n {
		s.after(2*beat+s.upTo(beat), nil, func() { s.spawn(-1) })
	}
}

// chaos is a chain of faults, most of them aimed at the recovery from the last.
func (s *world) chaos() {
	s.addJoiners(pick(s, 0, 0, 1, 3))
	left := 1 + s.rng.IntN(6)
	var next func(actor, target *worker)
	next = func(actor, target *worker) {
		s.strike(pick(s, actor, actor, target, pick(s, s.workers...)), pick(s, actor, target, pick(s, s.workers...)))
		if left--; left == 0 {
			return
		}
		if s.chance(0.25) {
			s.after(s.span()/2, nil, func() { next(pick(s, s.workers...), actor) })
			return
		}
		moment := pick(s, upset, prepare, promise, accept, accept|admission, accepted, decision, decision, position, installed, returned)
		s.on(moment, 1+s.rng.IntN(pick(s, 1, s.founders, 2*s.founders)), next)
	}
	switch s.rng.IntN(8) {
	case 0:
		s.on(pick(s, knock, founding, decision, position), 1+s.rng.IntN(s.founders), next)
	case 1:
		s.on(pick(s, admission, prepare, accept), 1+s.rng.IntN(s.founders), next)
	default:
		s.midway(next)
	}
}

// strike is one fault, of any kind.
func (s *world) strike(w, peer *worker) {
	kinds := pick(s, everything, everything, everything, control, data, control|data, kind(s.rng.Uint32())&everything)
	way := pick(s, bothWays, bothWays, inbound, outbound)
	pick(s,
		func() { s.crash(w) },
		func() { s.crash(w) },
		func() { s.crash(s.some(1 + s.rng.IntN(s.founders))...) },
		func() { s.restart(w) },
		func() { s.vanish(w) },
		func() { s.freeze(w, s.span()) },
		func() { s.suspendAll(s.span()) },
		func() { s.partition([]*worker{w}, way, kinds, s.span()) },
		func() { s.partition(s.some(1+s.rng.IntN(s.founders)), way, kinds, s.span()) },
		func() { s.cutLink(w, peer, s.chance(0.3), kinds, s.span()) },
		func() { s.storm(s.span() / 2) },
		func() { s.breakLink(w, peer, 0) },
		func() { s.inside(w, (*replica).leave) },
		func() { s.inside(w, func(r *replica) { pick(s, r.kill, r.kill, r.leave, func() {})() }) },
	)()
}

// provoke causes a view change.
func (s *world) provoke(w *worker) {
	pick(s, func() { s.breakLink(w, w, 0) }, func() { s.inside(w, (*replica).leave) })()
}

// ambush lets a bare majority decide unheard and die. What it sent arrives while
// the rest decide again.
func (s *world) ambush() {
	s.founders = max(s.founders, pick(s, 2, 4, 4, 5))
	moment := accept
	if s.chance(0.25) {
		s.syncIn, moment = 3, admission
		s.addJoiners(1 + s.rng.IntN(2))
	} else {
		s.midway(func(w, _ *worker) { s.provoke(w) })
	}
	s.on(moment, 1, func(leader, _ *worker) {
		members := s.members(leader.view)
		doomed := members[:len(members)-len(members)/2]
		late := s.silence(doomed, members[len(doomed):])
		for _, w := range doomed {
			s.after(beat/50+s.upTo(pick(s, beat/50, 2*beat)), nil, func() { s.crash(w) })
		}
		s.after(beat/50, nil, func() {
			s.on(pick(s, promise, accept, accepted, accepted, decision), 1+s.rng.IntN(2), func(_, _ *worker) { s.lift(late) })
		})
	})
}

// silence holds back what some workers send to others, and some of those from
// proving anything. One of them may be left out, to learn what the rest do not.
func (s *world) silence(senders, receivers []*worker) *barrier {
	if len(receivers) > 1 && s.chance(0.2) {
		receivers = receivers[:len(receivers)-1]
	}
	sends, receives, salt := among(senders...), among(receivers...), s.rng.Uint64()
	s.trouble(everyone, timeout)
	return s.raise(&barrier{holds: true, stops: func(from, to *worker, k kind) bool {
		return sends(from) && receives(to) && (k != proof || mix(salt, from.id, to.id)%3 == 0)
	}}, timeout/2)
}

// siege gets a worker evicted, by any means, and then ends the job and lets the
// victim back, with proof that all the others are dead.
func (s *world) siege() {
	s.founders = max(s.founders, 2)
	s.midway(func(_, _ *worker) {
		victims := s.some(1 + s.rng.IntN(3))
		if len(victims) == 0 {
			return
		}
		wake := pick(s, s.besiegeFrozen, s.besiegeCut, s.besiegeSieved, s.besiegeRecanted, s.besiegeLeavers)(victims[0], victims[1:])
		s.on(eviction, 1, func(leader, _ *worker) {
			survivors := s.members(leader.view)
			s.after(s.upTo(pick(s, 0, beat/10, 2*beat)), nil, func() {
				s.crash(survivors...)
				for _, b := range slices.Clone(s.barriers) {
					s.lift(b)
				}
				wake()
			})
		})
	})
}

const siegeLasts = 3 * timeout

func (s *world) besiegeFrozen(victim *worker, _ []*worker) (wake func()) {
	s.partition([]*worker{victim}, inbound, control, siegeLasts).holds = false
	return s.freeze(victim, siegeLasts)
}

// besiegeCut has some workers leave meanwhile, and miss the decision.
func (s *world) besiegeCut(victim *worker, leavers []*worker) (wake func()) {
	s.partition([]*worker{victim}, bothWays, everything, siegeLasts)
	for _, w := range leavers {
		s.inside(w, (*replica).leave)
	}
	s.partition(leavers, inbound, accept|decision, siegeLasts).holds = false
	return func() {}
}

// besiegeSieved lets the victim's pings be answered while it answers none.
func (s *world) besiegeSieved(victim *worker, _ []*worker) (wake func()) {
	s.partition([]*worker{victim}, outbound, everything&^ping, siegeLasts).holds = false
	s.partition([]*worker{victim}, inbound, everything&^pong, siegeLasts).holds = false
	return func() {}
}

// besiegeRecanted lets the victim be heard again while the promises that call it
// silent are on their way.
func (s *world) besiegeRecanted(victim *worker, _ []*worker) (wake func()) {
	s.partition([]*worker{victim}, bothWays, everything&^(ping|pong), siegeLasts).holds = false
	s.partition([]*worker{victim}, bothWays, ping|pong, timeout+2*beat).holds = false
	s.trouble(everyone, siegeLasts)
	s.raise(&barrier{holds: true, stops: func(_, _ *worker, k kind) bool { return k == promise }}, timeout+4*beat)
	s.cutLink(s.workers[0], victim, false, everything, siegeLasts)
	return func() {}
}

// besiegeLeavers strands the victim in the old view, with leavers that still
// answer its pings.
func (s *world) besiegeLeavers(victim *worker, leavers []*worker) (wake func()) {
	for _, w := range leavers {
		s.inside(w, (*replica).kill)
	}
	s.on(installed, 1, func(_, _ *worker) {
		stranded := append([]*worker{victim}, leavers...)
		s.partition(stranded, bothWays, everything, siegeLasts).holds = false
		inside := among(stranded...)
		s.raise(&barrier{stops: func(from, _ *worker, k kind) bool { return inside(from) && k == prepare }}, siegeLasts)
	})
	return func() {}
}

// usurp replaces a founder that is cut off in the middle of start-up, and not dead.
func (s *world) usurp() {
	s.founders = max(s.founders, 2)
	s.on(pick(s, founding, installed, decision), 1+s.rng.IntN(2), func(w, _ *worker) {
		s.partition([]*worker{w}, bothWays, everything, s.span())
		s.after(s.upTo(beat), nil, func() { s.spawn(int(w.self.GetFounder())) })
	})
}

// overrun lets small calls run as far ahead of one member as they can, and then
// changes the view.
func (s *world) overrun() {
	s.calls, s.depth, s.think, s.largeIn, s.syncIn = 50, 40, 0, 0, 0
	s.on(returned, 1+s.rng.IntN(8), func(w, _ *worker) {
		s.partition(s.some(1), inbound, data, beat).holds = true
		s.after(beat/2, nil, func() { s.strike(w, w) })
	})
}

// deafen leaves a busy worker nothing but its calls to be heard by, and perhaps
// lays siege to it.
func (s *world) deafen() {
	s.founders = max(s.founders, 2)
	s.calls, s.depth, s.think, s.largeIn, s.syncIn, s.regroupIn, s.blunders = 160, 1, beat/10, 0, 0, 0, 0
	s.on(returned, s.founders, func(_, _ *worker) {
		cut := s.partition(s.some(1), bothWays, control|proof, siegeLasts)
		cut.holds = false
		s.on(eviction, 1, func(leader, _ *worker) {
			s.crash(s.members(leader.view)...)
			s.lift(cut)
		})
	})
}

// wall has a firewall refuse new connections, and resets some of the open ones.
// One worker keeps all of its own and stays in the job, so somebody knows of each
// that it lives. Without that, nothing tells a firewall from a death.
func (s *world) wall() {
	s.founders = max(s.founders, 3)
	s.blunders = 0
	s.midway(func(_, _ *worker) {
		workers := s.some(s.founders)
		if len(workers) < s.founders || slices.ContainsFunc(workers, func(w *worker) bool { return !w.started }) {
			return
		}
		witness := workers[0].replicas[0]
		if witness.leaving || witness.main == nil {
			return
		}
		for _, a := range workers {
			for _, b := range workers {
				connect(a, b, true)
			}
		}
		lasts := s.span()
		s.firewall(lasts)
		witness.linger(lasts + timeout)
		for range s.rng.IntN(s.founders) {
			if a, b := pick(s, workers[1:]...), pick(s, workers[1:]...); a != b {
				s.disconnect(a, b, lasts)
			}
		}
	})
}
