package sim

import (
	"slices"
	"time"
)

// trigger sets off a fault at the nth event of some kinds.
type trigger struct {
	kinds kind
	nth   int
	fire  func(actor, target *worker)
}

func (s *world) on(kinds kind, nth int, fire func(actor, target *worker)) {
	s.triggers = append(s.triggers, &trigger{kinds, nth, fire})
}

// happen tells the triggers of an event, before it has any effect on others.
func (s *world) happen(k kind, actor, target *worker) {
	for _, t := range s.triggers { // Those that a fault adds wait for the next event.
		if t.kinds&k != 0 && s.now < horizon {
			if t.nth--; t.nth == 0 {
				t.fire(actor, target)
			}
		}
	}
}

func among(workers ...*worker) func(*worker) bool {
	var set [maxWorkers + 1]bool
	for _, w := range workers {
		set[w.id] = true
	}
	return func(w *worker) bool { return set[w.id] }
}

func everyone(*worker) bool { return true }

func (s *world) trouble(affects func(*worker) bool, lasts time.Duration) {
	s.troubles = append(s.troubles, trouble{affects, lasts})
}

func (s *world) living() []*worker {
	return slices.DeleteFunc(slices.Clone(s.workers), func(w *worker) bool { return w.down })
}

// crash is kill -9.
func (s *world) crash(workers ...*worker) {
	for _, w := range workers {
		if !w.down {
			s.log("%v crashes", w)
			s.crashes++
			w.closePort()
		}
	}
}

// vanish pulls the plug on a worker's host.
func (s *world) vanish(w *worker) {
	s.trouble(among(w), deadline)
	w.vanished = true
	s.crash(w)
}

// freeze stops a worker for a time, and returns what wakes it early.
func (s *world) freeze(w *worker, d time.Duration) (wake func()) {
	s.trouble(among(w), d)
	return s.suspend(w, d)
}

func (s *world) suspend(w *worker, d time.Duration) (wake func()) {
	s.log("%v freezes for %v", w, d)
	w.frozen++
	awake := false
	wake = func() {
		if awake {
			return
		}
		awake = true
		w.frozen--
		for _, run := range w.backlog {
			s.after(s.latency(), w, run)
		}
		w.backlog = nil
	}
	s.after(d, nil, wake)
	return wake
}

// suspendAll freezes the whole job, which must not count as anyone's silence.
func (s *world) suspendAll(d time.Duration) {
	s.trouble(func(w *worker) bool { return true }, beat)
	for _, w := range s.living() {
		s.suspend(w, d+s.upTo(beat))
	}
	// A worker that starts meanwhile finds nobody.
	born := len(s.workers)
	s.trouble(func(w *worker) bool { return int(w.id) > born }, d)
}

// direction says which way a partition stops traffic.
type direction int

const (
	bothWays direction = iota
	inbound
	outbound
)

// partition cuts some workers off from the rest.
func (s *world) partition(side []*worker, way direction, kinds kind, d time.Duration) *barrier {
	inside, holds := among(side...), s.chance(0.4)
	s.log("%v are cut off for %v: direction %d, kinds %b, holds %v", side, d, way, kinds, holds)
	s.trouble(inside, d)
	return s.raise(&barrier{holds: holds, stops: func(from, to *worker, k kind) bool {
		return k&kinds != 0 && inside(from) != inside(to) && (way == bothWays || inside(to) == (way == inbound))
	}}, d)
}

// cutLink stops the traffic between two workers.
func (s *world) cutLink(a, b *worker, oneWay bool, kinds kind, d time.Duration) *barrier {
	s.log("the link from %v to %v is cut for %v: one way %v, kinds %b", a, b, d, oneWay, kinds)
	s.trouble(among(a, b), d)
	if d >= timeout/4 { // The least patience that an end can have.
		a.badLinks, b.badLinks = append(a.badLinks, b), append(b.badLinks, a)
	}
	return s.raise(&barrier{holds: s.chance(0.4), stops: func(from, to *worker, k kind) bool {
		return k&kinds != 0 && (from == a && to == b || !oneWay && from == b && to == a)
	}}, d)
}

// firewall refuses new connections for a time, and leaves open ones alone.
func (s *world) firewall(d time.Duration) {
	s.log("new connections are refused for %v", d)
	s.firewalls++
	s.after(d, nil, func() { s.firewalls-- })
}

// disconnect resets the connections between two workers, which a firewall then
// keeps apart for up to the given time.
func (s *world) disconnect(a, b *worker, d time.Duration) {
	s.log("the connections between %v and %v are reset", a, b)
	s.trouble(among(a, b), d)
	a.badLinks = append(a.badLinks, b)
	b.badLinks = append(b.badLinks, a)
	connect(a, b, false)
	s.breakLink(a, b, 0)
	s.breakLink(b, a, 0)
}

// storm loses, repeats and delays messages everywhere.
func (s *world) storm(d time.Duration) {
	s.log("a storm lasts %v", d)
	s.trouble(everyone, d+beat)
	s.storms++
	s.after(d, nil, func() { s.storms-- })
}

// restart replaces a founder. The last one is never replaced: if all were, they
// could not be told from a new job.
func (s *world) restart(w *worker) {
	s.crash(w)
	index := int(w.self.GetFounder())
	if index == int(s.seed%uint64(s.founders)) {
		index = -1
	}
	s.after(s.upTo(pick(s, time.Millisecond, beat)), nil, func() { s.spawn(index) })
}

// inside runs something in a worker's process, for each of its replicas.
func (s *world) inside(w *worker, do func(*replica)) {
	s.after(0, w, func() {
		for _, r := range w.replicas {
			do(r)
		}
	})
}
