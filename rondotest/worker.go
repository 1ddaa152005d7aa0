package rondotest

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"sync"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/internal/harness"
	"github.com/rondo-go/rondo/internal/mesh"
	pb "github.com/rondo-go/rondo/messages"
)

// A worker stands for one process.
type worker struct {
	opts     []rondo.Option // Its own, which apply after the cluster's.
	address  string
	cancel   context.CancelCauseFunc
	started  chan struct{} // Closed once it has a place in a job, or has ended.
	starting sync.Once
	joined   bool // It has had a place; set before started closes.
	done     chan struct{}
	err      error // Set before done closes.

	// The cluster's lock guards the rest.
	life   life
	killed bool
	thaw   chan struct{} // Nil unless it is frozen.
}

// A life is a worker's latest call of rondo.Join or rondo.Run.
type life struct {
	id       uint64
	replicas int
	victim   harness.Victim // Nil until that call has found a job.
}

// launch starts a worker, and returns its number. An empty address stands for a new one. The caller holds mu.
func (c *Cluster) launch(address string, own ...rondo.Option) int {
	i := len(c.workers)
	if address == "" {
		address = fmt.Sprintf("rondotest:%d", i)
	}
	w := &worker{opts: own, address: address, started: make(chan struct{}), done: make(chan struct{})}
	c.workers = append(c.workers, w)
	ctx, cancel := context.WithCancelCause(harness.With(c.ctx, c.hooks(w)))
	w.cancel = cancel
	c.contexts[ctx.Done()] = true
	logger := slog.New(slog.NewTextHandler(&c.output, nil)).With("self", i)
	// Nothing dials that address: the fabric introduces its workers.
	base := []rondo.Option{rondo.WithLogger(logger), rondo.WithJoin(fmt.Sprintf("rondotest:%d", math.MaxUint16))}
	go func() {
		defer close(w.done)
		defer w.start(false)
		defer c.exit(w)
		c.claimGoroutine()
		w.err = errGoexit
		w.err = c.main(ctx, slices.Concat(base, c.opts, own)...)
	}()
	return i
}

func (c *Cluster) hooks(w *worker) harness.Hooks {
	return harness.Hooks{
		Getenv: func(string) string { return "" },
		Attach: func(self *pb.Worker, logger *slog.Logger) mesh.Network {
			self.Address = w.address
			c.mu.Lock()
			defer c.mu.Unlock()
			w.life = life{id: self.GetId(), replicas: int(self.GetReplicas())}
			network := c.fabric.Attach(self, logger)
			if w.killed {
				c.fabric.Crash(w.life.id) // A program that joins again must not rise from the dead.
			}
			return network
		},
		Started: func(victim harness.Victim) {
			c.mu.Lock()
			w.life.victim = victim
			c.mu.Unlock()
			w.start(true)
		},
	}
}

func (w *worker) start(joined bool) {
	w.starting.Do(func() {
		w.joined = joined
		close(w.started)
	})
}

// exit does what the end of a process would to a worker that its program has not closed.
func (c *Cluster) exit(w *worker) {
	if l := c.lifeOf(w); l.victim != nil {
		c.crash(w, l, fmt.Errorf("%w: the program returned without closing its worker", rondo.ErrEvicted))
		_ = l.victim.Wait() // The program's own error is the one that counts.
	}
}

func (c *Cluster) crash(w *worker, l life, why error) {
	c.fabric.Crash(l.id)
	if l.victim != nil {
		l.victim.Stop(why)
	}
	c.thaw(w)
}

func (c *Cluster) lifeOf(w *worker) life {
	c.mu.Lock()
	defer c.mu.Unlock()
	return w.life
}

// id returns the name by which the fabric knows a worker.
func (c *Cluster) id(worker int) uint64 { return c.lifeOf(c.worker(worker)).id }

func (w *worker) ended() bool {
	select {
	case <-w.done:
		return true
	default:
		return false
	}
}
