package mesh

import (
	"cmp"
	"log/slog"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/rondo-go/rondo/messages"
)

// Fabric connects workers in memory, with faults on request. Its methods may
// be called from any goroutine, an Intercept function included. It runs no
// goroutine while nothing is in flight.
type Fabric struct {
	mu        sync.Mutex
	workers   map[uint64]*attached // nil for one that has crashed or closed
	cuts      map[direction]bool
	wires     map[wireID]*wire
	intercept func(from, to uint64, m proto.Message)

	delays     map[direction]time.Duration
	usualDelay time.Duration // for the directions that have none of their own
}

type direction struct{ from, to uint64 }

// NewFabric returns a fabric with no workers.
func NewFabric() *Fabric {
	return &Fabric{
		workers: make(map[uint64]*attached),
		cuts:    make(map[direction]bool),
		wires:   make(map[wireID]*wire),
		delays:  make(map[direction]time.Duration),
	}
}

// Attach adds a worker, whose ID must be new to the fabric. It fills in an
// empty Address. The others find the worker once it has started.
func (f *Fabric) Attach(self *messages.Worker, logger *slog.Logger) Network {
	self.Address = cmp.Or(self.Address, "fabric:"+workerName(self.Id))
	a := &attached{fabric: f}
	a.host = newHost(self, cmp.Or(logger, slog.Default()), a.post)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.workers[self.Id] = a
	return a
}

// Cut silently drops messages and probes in one direction, and makes the two
// ends suspect each other.
func (f *Fabric) Cut(from, to uint64) {
	f.change(func(tell *news) {
		f.cuts[direction{from, to}] = true
		if f.workers[from] != nil && f.workers[to] != nil {
			tell.add(f.workers[from], func(l Listener) { l.Suspected(to) })
			tell.add(f.workers[to], func(l Listener) { l.Suspected(from) })
		}
	})
}

// Heal ends every cut. The ends find each other again, and the paths that
// dropped something are reported Broken.
func (f *Fabric) Heal() {
	f.change(func(tell *news) {
		cuts := f.cuts
		f.cuts = make(map[direction]bool)
		for cut := range cuts {
			f.introduce(tell, f.workers[cut.from], f.workers[cut.to])
		}
		for id, w := range f.wires {
			if w.dropped {
				w.dropped = false
				tell.broken(f.workers[id.from], id.link)
			}
		}
	})
}

// Reset drops what is in flight between two workers, and reports both paths
// Broken to both.
func (f *Fabric) Reset(a, b uint64) {
	f.change(func(tell *news) {
		for _, d := range []direction{{a, b}, {b, a}} {
			f.empty(d)
			tell.brokenPaths(f.workers[d.from], d.to)
		}
	})
}

// Crash ends a worker's traffic at once, as kill -9 would. Those whose probes
// reach it hear Broken and then Dead. Its actors keep running, and its
// Listener hears nothing more.
func (f *Fabric) Crash(worker uint64) {
	f.change(func(tell *news) {
		crashed := f.workers[worker]
		if crashed == nil {
			return
		}
		crashed.silence()
		f.workers[worker] = nil
		for id, other := range f.workers {
			f.empty(direction{worker, id})
			f.empty(direction{id, worker})
			if !f.cuts[direction{id, worker}] {
				tell.brokenPaths(other, worker)
				tell.dead(other, worker)
			}
		}
	})
}

// Intercept has a function called before each delivery, on the goroutine that
// delivers; nil removes it. A fault that it causes applies to that message
// too. While it blocks, so does that path from one worker to the other.
func (f *Fabric) Intercept(intercept func(from, to uint64, m proto.Message)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.intercept = intercept
}

// introduce lets two started workers find each other, unless they are cut off.
func (f *Fabric) introduce(tell *news, a, b *attached) {
	if a == nil || b == nil || a == b || !a.started || !b.started {
		return
	}
	if f.cuts[direction{a.self.Id, b.self.Id}] || f.cuts[direction{b.self.Id, a.self.Id}] {
		return
	}
	tell.add(a, func(l Listener) { l.Found(proto.CloneOf(b.self)) })
	tell.add(b, func(l Listener) { l.Found(proto.CloneOf(a.self)) })
}

// change runs under the lock, and tells listeners afterwards, so that they
// can use the fabric.
func (f *Fabric) change(change func(tell *news)) {
	var tell news
	f.mu.Lock()
	change(&tell)
	f.mu.Unlock()
	for _, event := range tell {
		event()
	}
}

// news holds events until the fabric is unlocked.
type news []func()

func (n *news) add(to *attached, event func(Listener)) {
	if to != nil {
		*n = append(*n, func() { event(to.listener()) })
	}
}

func (n *news) broken(to *attached, lost link) {
	n.add(to, func(l Listener) { l.Broken(lost.worker, lost.path) })
}

func (n *news) brokenPaths(to *attached, worker uint64) {
	for path := range pathCount {
		n.broken(to, link{worker, path})
	}
}

func (n *news) dead(to *attached, worker uint64) {
	n.add(to, func(l Listener) { l.Dead(worker) })
}
