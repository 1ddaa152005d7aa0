package link

import (
	"math/rand/v2"
	"runtime"
	"sync/atomic"
	"time"

	pb "github.com/rondo-go/rondo/messages"
)

// How a reducer polls while nothing comes. Polls are counted, not timed, so that time given to other processes costs none
// of the budget.
const (
	// A burst is so many polls in a row.
	burstPolls = 48
	// eagerBursts pass before it starts to yield a core that it has to itself.
	eagerBursts = 8
	// Once so many waits in a row have outlasted those, a peer probably shares the core after all, and cannot answer until
	// the reducer yields. It then does so at once, but for one wait in retryEager.
	maxMisses  = 3
	retryEager = 16
	// A yield that takes this long has let another thread run.
	switchTime = 2 * time.Microsecond
	// Every schedulerPolls it lets other goroutines run.
	schedulerPolls = 256
	// After idlePolls it goes to sleep.
	idlePolls = 1000
	// A poll that asks the kernel counts as so many.
	streamPollCost = 4

	// How long a view takes to be agreed, and then to spread, as a rule.
	hushForView   = 100 * time.Millisecond
	hushAfterView = 2 * time.Millisecond
)

// cores is a worker's share of its host's cores. At most one reducer spins on each, and the others sleep.
type cores struct {
	count    atomic.Int32
	spinners atomic.Int32
	// roomy says that every replica on the host has a core to itself.
	roomy atomic.Bool
	// shared says that this worker has more replicas than Go has processors, so that they take turns as goroutines.
	shared atomic.Bool
	// hushedUntil is the time, in Unix nanoseconds, before which nobody spins, or 0.
	hushedUntil atomic.Int64
}

// Hush stops all spinning until the next view has spread. No call can end before that, and the goroutines that bring it
// about need the cores.
func (h *Hub) Hush() { h.cores.hush(hushForView) }

func (c *cores) hush(d time.Duration) { c.hushedUntil.Store(time.Now().Add(d).UnixNano()) }

func (c *cores) hushed() bool {
	until := c.hushedUntil.Load()
	return until != 0 && (time.Now().UnixNano() < until || !c.hushedUntil.CompareAndSwap(until, 0))
}

func (c *cores) share(view *pb.View, self *pb.Worker, transport Transport) {
	var workers, replicas, own int
	for _, member := range view.GetMembers() {
		if Host(member.GetWorker()) == Host(self) {
			workers++
			replicas += len(member.GetReplicas())
		}
		if member.GetWorker().GetId() == self.GetId() {
			own = len(member.GetReplicas())
		}
	}
	count := min(max(runtime.NumCPU()/max(workers, 1), 1), runtime.GOMAXPROCS(0))
	c.count.Store(int32(count))
	c.hush(hushAfterView)
	// Remoting has goroutines of its own, which need the cores.
	byRemoting := transport == Remoting && len(view.GetMembers()) > 1
	c.shared.Store(own > min(runtime.NumCPU(), runtime.GOMAXPROCS(0)) || byRemoting)
	c.roomy.Store(replicas <= runtime.NumCPU() && !c.shared.Load())
}

// Burst polls for a microsecond or so, or once if others need the core, and reports whether anything came.
func (p *Port) Burst(lanes bool) bool {
	waited, eager := p.idle, p.eager()
	polls := 1
	if eager && (!lanes || !p.hub.lanes.streams.Load()) {
		polls = burstPolls
	}
	for i := range polls {
		if !p.Poll(lanes) {
			continue
		}
		switch {
		case i == 0 && waited == 0: // It was there already, which tells nothing.
		case eager:
			p.misses = 0
		default:
			p.missed(waited)
		}
		return true
	}
	return false
}

// missed notes a wait that ended only after a yield. If it ended at once when another thread had had the core, that thread
// is most likely the peer. Linux is slow to part threads that yield to each other, even with a core idle, so the reducer
// moves. Both ends see the same, and would move to the same core again if it were not left to chance.
func (p *Port) missed(waited int) {
	p.misses++
	if p.displaced && waited == eagerBursts && p.misses >= maxMisses && rand.N(2) == 0 {
		changeCore()
	}
}

// eager reports whether to go on polling without a yield.
func (p *Port) eager() bool {
	return p.idle < eagerBursts && (p.misses < maxMisses || p.misses%retryEager == 0) && p.hub.cores.roomy.Load()
}

// Idle follows a burst that found nothing. It yields to whoever needs the core, and reports whether the reducer should
// poll again. If not, the reducer is woken when there is news.
func (p *Port) Idle(lanes bool) (pollAgain bool) {
	c := &p.hub.cores
	roomy := c.roomy.Load()
	// Local replicas wake each other directly, so spinning for them pays only if it keeps none of them waiting.
	if p.tired(lanes) || c.hushed() || !lanes && c.shared.Load() || lanes && !p.takeCore() {
		return !p.sleep(lanes)
	}
	p.idle++
	if p.idle%schedulerPolls == 0 || c.shared.Load() {
		runtime.Gosched()
	}
	switch {
	case p.idle == eagerBursts && roomy:
		began := time.Now()
		yieldCore()
		p.displaced = time.Since(began) > switchTime
	case !p.eager():
		yieldCore()
	}
	return true
}

func (p *Port) tired(lanes bool) bool {
	return p.idle >= idlePolls || lanes && p.idle >= idlePolls/streamPollCost && p.hub.lanes.streams.Load()
}

func (p *Port) takeCore() bool {
	if c := &p.hub.cores; !p.spinning {
		held := c.spinners.Load()
		p.spinning = (held < c.count.Load() || !c.shared.Load()) && c.spinners.CompareAndSwap(held, held+1)
	}
	return p.spinning
}

// LeaveLanes says that the reducer no longer polls the lanes. If others counted on that, the watcher takes over.
func (p *Port) LeaveLanes() {
	if !p.onLanes {
		return
	}
	p.onLanes = false
	if p.spinning {
		p.spinning = false
		p.hub.cores.spinners.Add(-1)
	}
	p.hub.watcher.review()
}
