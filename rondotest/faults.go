package rondotest

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/internal/harness"
)

// ErrKilled is the error of a worker that [Cluster.Kill] ended.
var ErrKilled = errors.New("rondotest: killed")

// Kill ends a worker as kill -9 would. Its function cannot be stopped from
// outside, so its context ends and its calls fail.
func (c *Cluster) Kill(worker int) {
	w := c.worker(worker)
	if w.ended() {
		c.thaw(w)
		return
	}
	c.mu.Lock()
	w.killed = true
	l := w.life
	c.mu.Unlock()
	why := fmt.Errorf("%w: %w", rondo.ErrEvicted, ErrKilled)
	c.crash(w, l, why)
	if l.victim == nil {
		w.cancel(why)
		return
	}
	// The context ends only once the calls have failed, which would otherwise count as cancelled.
	go func() {
		_ = l.victim.Wait() // That is why, unless the worker had stopped already.
		w.cancel(why)
	}()
}

// killAll marks all workers before it kills any, since one that saw another die could end with an error of its own.
func (c *Cluster) killAll() {
	c.mu.Lock()
	for _, w := range c.workers {
		w.killed = w.killed || !w.ended()
	}
	c.mu.Unlock()
	for i := range c.all() {
		c.Kill(i)
	}
}

// Actor names one of a worker's actors, for [Cluster.StopActor] and
// [Cluster.CrashActor].
type Actor struct {
	kind            harness.Actor
	worker, replica int
}

// Worker is the actor that supervises a worker. Its death is the worker's.
func Worker(worker int) Actor { return Actor{harness.Worker, worker, 0} }

// Membership is the actor that watches the other workers. It is restarted.
func Membership(worker int) Actor { return Actor{harness.Membership, worker, 0} }

// Replica is the actor of one of a worker's replicas, counted from 0. That
// replica is lost with it, and the worker's others go on.
func Replica(worker, replica int) Actor { return Actor{harness.Replica, worker, replica} }

// Reducer is the actor that moves a replica's data. It is restarted, and the
// calls under way are redone.
func Reducer(worker, replica int) Actor { return Actor{harness.Reducer, worker, replica} }

// StopActor stops an actor, as a message from outside would, with no panic.
func (c *Cluster) StopActor(a Actor) { c.strike(a, false) }

// CrashActor makes an actor panic, so that its supervisor must answer.
func (c *Cluster) CrashActor(a Actor) { c.strike(a, true) }

func (c *Cluster) strike(a Actor, panics bool) {
	l := c.lifeOf(c.worker(a.worker))
	if a.replica < 0 || a.replica >= l.replicas {
		c.t.Fatalf("rondotest: worker %d has no replica %d: they run from 0 to %d", a.worker, a.replica, l.replicas-1)
	}
	if l.victim != nil {
		l.victim.Strike(a.kind, a.replica, panics)
	}
}

// Freeze holds up a worker as SIGSTOP would, until Thaw. Its function runs on
// as far as its next call. An op, which runs inside the worker, must not call it.
func (c *Cluster) Freeze(worker int) {
	w := c.worker(worker)
	thaw := make(chan struct{})
	c.mu.Lock()
	victim := w.life.victim
	running := w.thaw == nil && victim != nil && !w.killed
	if running {
		w.thaw = thaw
	}
	c.mu.Unlock()
	if running {
		victim.Freeze(thaw)
	}
}

// Thaw lets a frozen worker run again.
func (c *Cluster) Thaw(worker int) { c.thaw(c.worker(worker)) }

func (c *Cluster) thaw(w *worker) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if w.thaw != nil {
		close(w.thaw)
		w.thaw = nil
	}
}

// Cut silently drops what one worker sends to another, until Heal.
func (c *Cluster) Cut(from, to int) { c.fabric.Cut(c.id(from), c.id(to)) }

// Partition cuts the given workers off from all the rest, both ways, until Heal.
func (c *Cluster) Partition(side ...int) {
	for other := range c.all() {
		if slices.Contains(side, other) {
			continue
		}
		for _, one := range side {
			c.Cut(one, other)
			c.Cut(other, one)
		}
	}
}

// Heal ends every cut and partition.
func (c *Cluster) Heal() { c.fabric.Heal() }

// Reset breaks the connections between two workers, losing what is in flight.
// They connect again.
func (c *Cluster) Reset(a, b int) { c.fabric.Reset(c.id(a), c.id(b)) }

// Delay makes what one worker sends to another take d to arrive, or no time for 0. Messages overlap on the way, as on a
// long link. News of a crash is not delayed.
func (c *Cluster) Delay(from, to int, d time.Duration) {
	c.fabric.Delay(c.id(from), c.id(to), c.checkDelay(d))
}

// DelayAll is [Cluster.Delay] for every link, both ways, and for those of later workers too. It replaces all earlier delays.
func (c *Cluster) DelayAll(d time.Duration) { c.fabric.DelayAll(c.checkDelay(d)) }

func (c *Cluster) checkDelay(d time.Duration) time.Duration {
	if d < 0 {
		c.t.Fatalf("rondotest: a delay cannot be negative, as %v is", d)
	}
	return d
}
