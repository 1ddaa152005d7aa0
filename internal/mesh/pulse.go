package mesh

import (
	"context"
	"math"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/rondo-go/rondo/internal/tasks"
)

const (
	// beatsPerTimeout is prime, so that beats seldom fall together with the worker's other timers.
	beatsPerTimeout = 7
	// triesPerBeat is how many timers are set for each beat, spread over one timeout. Of the goroutines that timers wake
	// together only the last runs at once, and even that one queues if it is preempted. So another must soon try again.
	triesPerBeat = 32
)

// A pulse reports when this process is starved: it runs, but its goroutines wait long for their turn.
//
// Go has no priorities. A goroutine that the network wakes goes to the back of the run queue, behind 10 to 20 ms for each
// one that computes, and the answer to a ping takes several such turns. But a goroutine that a timer wakes runs next. So
// the report is sent by such a goroutine, unasked and with no hand-over to another. A frozen process sends none.
//
// A pulse takes no lock, since a goroutine that was preempted with one would keep it for a whole turn.
type pulse struct {
	timeout time.Duration
	report  func(delay time.Duration) // It must not wait for another goroutine.
	last    atomic.Pointer[moment]    // The latest beat that was finished.
	timers  []*time.Timer             // Each beat puts all of them off, so in a healthy process only the first ever fires.

	// A scout goes through the run queue, to time the wait.
	scout   chan struct{}
	leftAt  atomic.Pointer[moment] // When the scout was sent. It is nil once the scout is back.
	lastLap atomic.Int64           // How long its last trip took.
}

// A moment is a reading of the clock, and of the processor time that this process has used.
type moment struct {
	wall time.Time
	used time.Duration
}

func present() *moment { return &moment{time.Now(), processorTime()} }

func newPulse(timeout time.Duration, report func(delay time.Duration)) *pulse {
	p := &pulse{timeout: timeout, report: report, scout: make(chan struct{}, 1)}
	p.last.Store(present())
	return p
}

// start must return before any other goroutine calls beat.
func (p *pulse) start(group *tasks.Group) {
	attempt := func() {
		if group.Context().Err() == nil {
			p.beat()
		}
	}
	for range triesPerBeat {
		p.timers = append(p.timers, time.AfterFunc(math.MaxInt64, attempt))
	}
	p.setTimers()
	group.Start(p.runScout)
}

func (p *pulse) setTimers() {
	next := max(p.timeout/beatsPerTimeout, time.Millisecond)
	for i, timer := range p.timers {
		timer.Reset(next + time.Duration(i)*(p.timeout/triesPerBeat))
	}
}

// beat does nothing if another has just done its work.
func (p *pulse) beat() {
	last := p.last.Load()
	if time.Since(last.wall) < p.timeout/10 {
		return
	}
	now := present()
	delay := max(p.scoutsDelay(now), p.lateness(last, now))
	if p.leftAt.CompareAndSwap(nil, now) {
		p.scout <- struct{}{}
	}
	if delay >= p.timeout/10 {
		p.report(delay)
	}
	// A beat that was preempted on the way here has been overtaken, or else has only now done its work.
	if p.last.CompareAndSwap(last, now) {
		p.setTimers()
	}
}

// lateness is how long a beat has itself had to queue. Only time in which the process kept its processors busy counts,
// since a beat is also late after a freeze.
func (p *pulse) lateness(last, now *moment) time.Duration {
	busy := (now.used - last.used) / time.Duration(runtime.GOMAXPROCS(0))
	return min(now.wall.Sub(last.wall), busy) - p.timeout/beatsPerTimeout
}

// scoutsDelay counts a trip that is still under way, since the others must hear of a long wait before it has ended.
func (p *pulse) scoutsDelay(now *moment) time.Duration {
	delay := time.Duration(p.lastLap.Load())
	if leftAt := p.leftAt.Load(); leftAt != nil {
		return max(delay, now.wall.Sub(leftAt.wall))
	}
	return delay
}

func (p *pulse) lap() {
	runtime.Gosched()
	p.lastLap.Store(int64(time.Since(p.leftAt.Load().wall)))
	p.leftAt.Store(nil)
}

// runScout also stops the timers in the end.
func (p *pulse) runScout(ctx context.Context) {
	for {
		select {
		case <-p.scout:
			p.lap()
		case <-ctx.Done():
			for _, timer := range p.timers {
				timer.Stop()
			}
			return
		}
	}
}
