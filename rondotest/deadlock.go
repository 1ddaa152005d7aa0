package rondotest

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rondo-go/rondo/internal/harness"
)

const (
	// lookInterval is how often a test that waits for a worker looks for a deadlock. It is an odd time, so that on a
	// fake clock a look seldom meets the workers' own timers.
	lookInterval = 233 * time.Millisecond
	// looks is how often in a row it must see the same one. Replicas answer one by one, so a single look may show waits
	// that never held at the same time.
	looks = 3

	// Go shows no pending timers, so a job that looks deadlocked may yet be freed by a time.AfterFunc. Tests that use Start
	// or Run could rely on that before deadlocks were detected, so they fail only after a grace. On the real clock that
	// outlasts the default stall warning, which such a test may wait for. A bubble's hour takes a few seconds.
	realGrace = 20 * time.Second
	fakeGrace = time.Hour + time.Minute

	timerHint = "(if a time.AfterFunc is meant to end this wait, use a goroutine that sleeps, since timers cannot be seen)"
)

func graceForTimers() time.Duration {
	if time.Now().UTC().Year() == 2000 { // A synctest bubble's clock starts then.
		return fakeGrace
	}
	return realGrace
}

// A standstill is a job in which every replica has an open call, and none of those can end unless a program makes another.
// The zero value stands for any other job.
type standstill struct {
	// waits says who waits for whom.
	waits string
	// begun counts the calls of all replicas, so that the same waits in later calls are another standstill.
	begun uint64
}

// await waits for a worker to end. If the job is deadlocked it fails the test, and kills all workers.
func (c *Cluster) await(w *worker) {
	ticker := time.NewTicker(lookInterval)
	defer ticker.Stop()
	var last standstill
	for seen := 0; ; {
		select {
		case <-w.done:
			return
		case <-ticker.C:
		}
		// Goroutines are listed first, since asking the replicas wakes some. That stops the whole process for a moment, so it
		// is done more seldom once nothing has changed for a while.
		seen++
		due := seen >= looks && (seen < 4*looks || seen%(4*looks) == 0)
		blocked := last.waits != "" && due && c.programsAreBlocked()
		if now := c.findStandstill(); now != last {
			last = now
			seen = 1
		} else if blocked && c.outlastsGrace(w, now) {
			c.deadlock.Do(func() {
				c.t.Errorf("rondotest: deadlock: every replica waits for another\n%s\n%s", now.waits, timerHint)
				c.killAll()
			})
		}
	}
}

// outlastsGrace logs what looks like a deadlock, and reports whether the same one holds once the grace is over.
func (c *Cluster) outlastsGrace(w *worker, found standstill) bool {
	if c.grace == 0 {
		return true
	}
	fmt.Fprintf(&c.output, "rondotest: deadlock, which fails the test unless a timer ends it within %v\n%s\n", c.grace, found.waits)
	select {
	case <-w.done:
		return false
	case <-time.After(c.grace):
		return c.programsAreBlocked() && c.findStandstill() == found
	}
}

func (c *Cluster) findStandstill() standstill {
	replicas := c.gatherWaits()
	byID := map[uint32]harness.Waits{}
	var found standstill
	for _, r := range replicas {
		if len(r.Calls) == 0 || slices.ContainsFunc(r.Contexts, c.mayEnd) {
			return standstill{}
		}
		byID[r.Replica] = r
		for _, calls := range r.Begun {
			found.begun += calls
		}
	}
	var lines []string
	for _, r := range replicas {
		for _, call := range r.Calls {
			whom := awaited(call, r.Replica, byID)
			if whom == "" {
				return standstill{}
			}
			lines = append(lines, fmt.Sprintf("replica %d waits for %s in %s", r.Replica, whom, call.What))
		}
	}
	found.waits = strings.Join(lines, "\n")
	return found
}

// gatherWaits returns nil if a fault or a view change is under way.
func (c *Cluster) gatherWaits() (replicas []harness.Waits) {
	if !c.fabric.Quiet() {
		return nil
	}
	for _, w := range c.all() {
		c.mu.Lock()
		victim, frozen := w.life.victim, w.thaw != nil
		c.mu.Unlock()
		if w.ended() {
			continue
		}
		if victim == nil || frozen {
			return nil
		}
		waits, settled := victim.Waits()
		if !settled {
			return nil
		}
		replicas = append(replicas, waits...)
	}
	return replicas
}

// mayEnd reports whether a context has ended, or is one that the program may end by itself.
func (c *Cluster) mayEnd(ctx context.Context) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return ctx.Err() != nil || ctx.Done() != nil && !c.contexts[ctx.Done()]
}

// awaited names the replicas that have not made a call. It returns "" if all have, or if the call is about to end
// because a member has gone or has made another.
func awaited(call harness.OpenCall, self uint32, replicas map[uint32]harness.Waits) string {
	mismatches := func(other harness.OpenCall) bool {
		return other.Group == call.Group && other.Number == call.Number && other.Signature != call.Signature
	}
	var missing []uint32
	for _, id := range call.Members {
		r, lives := replicas[id]
		if !lives || slices.ContainsFunc(r.Calls, mismatches) {
			return ""
		}
		if id != self && (call.AnySender || r.Begun[call.Group] <= call.Number) {
			missing = append(missing, id)
		}
	}
	switch {
	case len(missing) == 0:
		return ""
	case len(missing) == 1:
		return fmt.Sprint("replica ", missing[0])
	case call.AnySender:
		return fmt.Sprint("any of replicas ", missing)
	}
	return fmt.Sprint("replicas ", missing)
}
