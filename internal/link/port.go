package link

import (
	"slices"
	"sync"
	"sync/atomic"
)

// A Receiver is the reducer that polls a port.
type Receiver interface {
	// Place returns the memory in which a payload of the given size belongs, or nil.
	Place(h *Header, size int) *Loan
	// Receive handles a frame, and reports whether the poll should go on.
	Receive(*Frame) bool
	// Busy reports whether it still waits for frames.
	Busy() bool
	// Writable says that a link which refused a frame has room.
	Writable(*Link)
	// Wake ends a sleep. Unlike the other methods it is called on any goroutine, and must not block.
	Wake()
}

// A Port is where the frames for one replica come out. Its methods are for that replica's reducer, one at a time.
type Port struct {
	// Early holds the frames that came before their runs. It outlives a reducer.
	Early Stash

	hub     *Hub
	pending atomic.Bool // The queue or the list of writable links is not empty.

	mu       sync.Mutex
	queue    []Frame
	writable []*Link
	sleeper  Receiver // Set while the reducer sleeps.
	watched  bool     // It sleeps as one of the watcher's clients.
	closed   bool

	// These belong to the reducer.
	poller    poller
	batch     []Frame
	asleep    bool // It has slept, and has not polled since.
	onLanes   bool // It has used the lanes since it last left them.
	spinning  bool // It holds one of the hub's cores.
	displaced bool // The first yield after its eager polls let another thread run.
	misses    int  // Waits in a row that ended only after a yield.
	idle      int  // Polls since one found anything.
}

func newPort(h *Hub) *Port {
	p := &Port{hub: h}
	p.Early.pool = h.Pool
	p.poller = poller{hub: h, port: p}
	return p
}

// Attach makes r the port's reducer.
func (p *Port) Attach(r Receiver) { p.poller.receiver = r }

// HasLanes reports whether frames may come that only a poll of the lanes would find.
func (p *Port) HasLanes() bool { return p.hub.Transport != Remoting }

// Poll delivers what has come, and reports whether anything had. Without lanes it looks only at what others have queued.
// A reducer that has polled goes on to poll again, or calls Rest or Idle.
func (p *Port) Poll(lanes bool) (progress bool) {
	if p.asleep {
		p.getUp()
	}
	p.onLanes = p.onLanes || lanes
	if p.pending.Load() {
		p.drain()
		progress = true
	}
	if lanes && p.poller.receiver.Busy() && p.poller.poll(false) {
		progress = true
	}
	if progress {
		p.idle = 0
	}
	return progress
}

func (p *Port) drain() {
	p.mu.Lock()
	p.queue, p.batch = p.batch[:0], p.queue
	writable := p.writable
	p.writable = nil
	p.pending.Store(false)
	p.mu.Unlock()
	for i := range p.batch {
		p.poller.receiver.Receive(&p.batch[i])
		p.batch[i].Free(p.hub.Pool)
	}
	clear(p.batch)
	for _, l := range writable {
		p.poller.receiver.Writable(l)
	}
}

// push queues a frame from any goroutine, and reports whether that woke the reducer.
func (p *Port) push(f *Frame) (woke bool) {
	kept := f.Keep(p.hub.Pool)
	p.mu.Lock()
	if p.closed {
		p.mu.Unlock()
		kept.Free(p.hub.Pool)
		return false
	}
	p.queue = append(p.queue, kept)
	return p.unlockAndWake()
}

func (p *Port) notifyRoom(l *Link) {
	p.mu.Lock()
	if !slices.Contains(p.writable, l) {
		p.writable = append(p.writable, l)
	}
	p.unlockAndWake()
}

func (p *Port) unlockAndWake() (woke bool) {
	p.pending.Store(true)
	sleeper := p.takeSleeper()
	p.mu.Unlock()
	if sleeper != nil {
		sleeper.Wake()
	}
	return sleeper != nil
}

// takeSleeper ends the reducer's sleep, and returns nil if there was none. The caller holds mu.
func (p *Port) takeSleeper() Receiver {
	if p.watched {
		p.watched = false
		p.hub.watcher.clients.Add(-1)
	}
	sleeper := p.sleeper
	p.sleeper = nil
	return sleeper
}

// sleep arranges for the reducer to be woken by the next news. It reports false if there is news already.
func (p *Port) sleep(lanes bool) bool {
	p.mu.Lock()
	if p.pending.Load() {
		p.mu.Unlock()
		return false
	}
	p.sleeper = p.poller.receiver
	if lanes && !p.watched {
		p.watched = true
		p.hub.watcher.clients.Add(1)
	}
	p.mu.Unlock()
	p.asleep = true
	p.idle = 0
	p.onLanes = p.onLanes || lanes // So that the watcher hears of its new client.
	p.LeaveLanes()
	return true
}

// getUp ends a sleep that something other than the port may have interrupted.
func (p *Port) getUp() {
	p.asleep = false
	p.mu.Lock()
	defer p.mu.Unlock()
	p.takeSleeper()
}

// Rest says that the reducer waits for nothing. Frames that come meanwhile wait for its next poll.
func (p *Port) Rest() {
	if p.asleep {
		p.getUp()
	}
	p.idle = 0
	p.LeaveLanes()
}

// Sweep drops the frames that no run will ever want. Any goroutine may call it.
func (p *Port) Sweep(stale func(Key) bool) {
	p.Early.sweep(stale)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.queue = slices.DeleteFunc(p.queue, func(f Frame) bool {
		if !stale(f.Key()) {
			return false
		}
		f.Free(p.hub.Pool)
		return true
	})
}

// Close drops all frames, now and from now on. Any goroutine may call it.
func (p *Port) Close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.Sweep(func(Key) bool { return true })
}
