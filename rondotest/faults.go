package rondotest

import (
	"errors"
	"fmt"
	"slices"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/internal/harness"
)

// ErrKilled is the error of a worker that [Cluster.Kill] ended.
var ErrKilled = errors.New("rondotest: killed")

// Kill ends a worker as kill -9 would. Its function cannot be stopped from
// outside, so its context ends and its calls fail.
func (c *Cluster) Kill(worker int) {
	w := c.worker(worker)
	select {
	case <-w.done:
		c.Thaw(worker)
		return
	default:
	}
	c.mu.Lock()
	w.killed = true
	c.mu.Unlock()
	if w.victim != nil {
		c.fabric.Crash(w.id)
		w.victim.Stop(fmt.Errorf("%w: %w", rondo.ErrEvicted, ErrKilled))
		c.Thaw(worker)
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
	w := c.worker(a.worker)
	if a.replica < 0 || a.replica >= w.replicas {
		c.t.Fatalf("rondotest: worker %d has no replica %d: they run from 0 to %d", a.worker, a.replica, w.replicas-1)
	}
	if w.victim != nil {
		w.victim.Strike(a.kind, a.replica, panics)
	}
}

// Freeze holds up a worker as SIGSTOP would, until Thaw. Its function runs on
// as far as its next call. An op, which runs inside the worker, must not call it.
func (c *Cluster) Freeze(worker int) {
	w := c.worker(worker)
	thaw := make(chan struct{})
	c.mu.Lock()
	running := w.thaw == nil && w.victim != nil && !w.killed
	if running {
		w.thaw = thaw
	}
	c.mu.Unlock()
	if running {
		w.victim.Freeze(thaw)
	}
}

// Thaw lets a frozen worker run again.
func (c *Cluster) Thaw(worker int) {
	w := c.worker(worker)
	c.mu.Lock()
	defer c.mu.Unlock()
	if w.thaw != nil {
		close(w.thaw)
		w.thaw = nil
	}
}

// Cut silently drops what one worker sends to another, until Heal.
func (c *Cluster) Cut(from, to int) { c.fabric.Cut(c.worker(from).id, c.worker(to).id) }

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
func (c *Cluster) Reset(a, b int) { c.fabric.Reset(c.worker(a).id, c.worker(b).id) }
