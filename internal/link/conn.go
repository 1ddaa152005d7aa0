package link

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// conn makes a lane safe for the replicas of a worker to share. A goroutine may send while it receives, so it takes
// recvMu before sendMu.
type conn struct {
	link    *Link
	lane    lane
	fd      int
	streams bool // Only the kernel can tell whether frames have come.
	// roundTrip is 0 for shared memory.
	roundTrip time.Duration

	used, warm atomic.Bool // See laneList.
	ended      atomic.Bool // The lane has failed or was closed, and must not be touched.
	backlogged atomic.Bool // It holds bytes that only a poll will send.

	sendMu sync.Mutex
	recvMu sync.Mutex
}

func newConn(l *Link, lane lane) *conn {
	c := &conn{link: l, lane: lane}
	c.fd, c.streams = lane.descriptor()
	if c.streams {
		c.roundTrip = measureRoundTrip(c.fd)
	}
	if c.long() {
		tuneLong(c.fd)
	}
	return c
}

func (c *conn) long() bool { return c.roundTrip >= longLink }

func (c *conn) send(h *Header, payload []byte) bool {
	c.sendMu.Lock()
	defer c.sendMu.Unlock()
	if c.ended.Load() {
		return false
	}
	c.link.hub.lanes.touch(c)
	taken, err := c.lane.send(h, payload)
	c.check(err)
	if c.streams {
		c.setBacklogged(c.lane.unsent())
	}
	return taken
}

// setBacklogged keeps the hub's count of such lanes. The caller holds sendMu.
func (c *conn) setBacklogged(now bool) {
	switch was := c.backlogged.Load(); {
	case now && !was:
		c.backlogged.Store(true)
		c.link.hub.watcher.clients.Add(1)
	case was && !now:
		c.backlogged.Store(false)
		c.link.hub.watcher.clients.Add(-1)
	}
}

// check has a lane closed after an error. That takes both locks, so it is left to another goroutine.
func (c *conn) check(err error) {
	if err != nil && !c.ended.Swap(true) {
		c.link.hub.tasks.Start(func(context.Context) { c.link.lose(c, err) })
	}
}

// poll moves what it can in both directions.
func (c *conn) poll(to receiver, signalled bool) (progress bool) {
	if (c.link.wanted.Load() || c.backlogged.Load()) && c.flush(signalled) {
		progress = true
	}
	if c.receive(to, signalled) || progress {
		c.link.hub.lanes.touch(c)
		return true
	}
	return false
}

func (c *conn) flush(signalled bool) (progress bool) {
	c.sendMu.Lock()
	defer c.sendMu.Unlock()
	if c.ended.Load() {
		return false
	}
	if signalled && c.backlogged.Load() {
		var err error
		progress, err = c.lane.flush()
		c.check(err)
		c.setBacklogged(c.lane.unsent())
	}
	if c.link.wanted.Load() && c.lane.writable() {
		c.link.offerRoom()
		return true
	}
	return progress
}

// receive leaves the lane alone if another goroutine is reading it, since that one will forward what it finds.
func (c *conn) receive(to receiver, signalled bool) bool {
	if !c.recvMu.TryLock() {
		return false
	}
	defer c.recvMu.Unlock()
	if c.ended.Load() {
		return false
	}
	progress, err := c.lane.receive(to, signalled)
	c.check(err)
	return progress
}

// doze reports whether it is safe to sleep on the descriptor.
func (c *conn) doze() bool {
	c.lockBoth()
	defer c.unlockBoth()
	return !c.ended.Load() && c.lane.doze() && (!c.link.wanted.Load() || !c.lane.writable())
}

func (c *conn) close() {
	c.ended.Store(true)
	c.lockBoth()
	defer c.unlockBoth()
	c.setBacklogged(false)
	c.lane.close()
}

func (c *conn) lockBoth() {
	c.recvMu.Lock()
	c.sendMu.Lock()
}

func (c *conn) unlockBoth() {
	c.sendMu.Unlock()
	c.recvMu.Unlock()
}
