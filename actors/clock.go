package actors

import (
	"sync"
	"time"
)

// clock times a worker's ticks. Waking is most of what an idle worker costs, so
// it ticks at full rate only while a call is open or the protocol asks for it.
// Its methods are safe for concurrent use.
type clock struct {
	born     time.Time
	interval time.Duration
	timer    *time.Timer

	mu      sync.Mutex
	last    time.Duration // when it last ticked
	due     time.Duration // when the protocol needs a tick
	hurried bool          // the last tick found a call open
	stretch float64       // by how much timeouts grow, since a member is starved
}

// newClock returns a clock whose first tick is due.
func newClock(interval time.Duration) *clock {
	return &clock{born: time.Now(), interval: interval, timer: time.NewTimer(0), stretch: 1}
}

func (c *clock) now() time.Duration { return time.Since(c.born) }

// ticked follows each firing of the timer.
func (c *clock) ticked() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.last = c.now()
	c.timer.Reset(c.next() - c.last)
}

func (c *clock) setDue(due time.Duration) { c.set(func() { c.due = due }) }
func (c *clock) setHurried(hurried bool)  { c.set(func() { c.hurried = hurried }) }

func (c *clock) setStretch(stretch float64) { c.set(func() { c.stretch = stretch }) }

// patientTick is what a tick counts for in a wait for other workers: the interval, or less while one of them is starved.
func (c *clock) patientTick() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return time.Duration(float64(c.interval) / c.stretch)
}

func (c *clock) set(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	before := c.next()
	if change(); c.next() != before {
		c.timer.Reset(c.next() - c.now())
	}
}

// next is always after last.
func (c *clock) next() time.Duration {
	if c.hurried || c.due <= c.last {
		return c.last + c.interval
	}
	return c.due
}
