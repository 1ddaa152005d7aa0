// Package rondotest runs a Rondo job inside a test, and breaks it on request.
//
// The workers are real but for their network, which is in memory: chunks travel
// as they do on remoting, and no socket is opened. The environment is ignored.
//
// A cluster runs in a [testing/synctest] bubble too, where waiting out a freeze
// or a partition takes no time.
package rondotest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"sync"
	"testing"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/internal/harness"
	"github.com/rondo-go/rondo/internal/mesh"
	pb "github.com/rondo-go/rondo/messages"
)

// linger outlasts a goroutine that proto.actor starts to count dead letters,
// so that none is left when a test ends.
const linger = 20 * time.Millisecond

// Cluster is a job of workers, numbered from 0 in the order that they were
// started. Its methods are safe for concurrent use, also from the replicas.
type Cluster struct {
	t      testing.TB
	fn     func(context.Context, *rondo.Group) error
	opts   []rondo.Option
	fabric *mesh.Fabric
	ctx    context.Context

	atChunk, atViewChange trigger

	mu      sync.Mutex
	workers []*worker
}

type worker struct {
	id       uint64 // set before started closes, as are the next two
	replicas int
	victim   harness.Victim
	started  chan struct{}
	done     chan struct{}
	err      error // set before done closes

	killed bool
	thaw   chan struct{} // nil unless it is frozen
}

// Start starts a job of n founders, each of which calls [rondo.Run] with fn and
// opts, and returns once it has formed. Workers log to t, and are killed when
// the test ends.
//
// fn may run before Start returns. To use the cluster there, call [From].
func Start(t testing.TB, n int, fn func(context.Context, *rondo.Group) error, opts ...rondo.Option) *Cluster {
	t.Helper()
	if n < 1 {
		t.Fatalf("rondotest: a cluster needs at least one worker, not %d", n)
	}
	c := &Cluster{t: t, fn: fn, opts: opts, fabric: mesh.NewFabric()}
	ctx, cancel := context.WithCancel(context.WithValue(context.Background(), clusterKey{}, c))
	c.ctx = ctx
	t.Cleanup(func() {
		cancel()
		for i := range c.all() {
			c.Kill(i)
		}
		c.Wait()
		time.Sleep(linger)
	})
	c.fabric.Intercept(c.intercept)
	c.mu.Lock()
	for rank := range n {
		c.launch(rondo.WithRank(rank, n))
	}
	c.mu.Unlock()
	for i := range n {
		if w := c.worker(i); w.victim == nil {
			t.Fatalf("rondotest: worker %d did not start: %v", i, c.Err(i))
		}
	}
	return c
}

type clusterKey struct{}

// From returns the cluster of the replica that was given ctx, or nil if it is
// not in one.
func From(ctx context.Context) *Cluster {
	c, _ := ctx.Value(clusterKey{}).(*Cluster)
	return c
}

// Run runs a job of n founders to its end, and fails the test if any worker
// that was not killed returns an error.
func Run(t testing.TB, n int, fn func(context.Context, *rondo.Group) error, opts ...rondo.Option) {
	t.Helper()
	for i, err := range Start(t, n, fn, opts...).Wait() {
		if err != nil && !errors.Is(err, ErrKilled) {
			t.Errorf("worker %d: %v", i, err)
		}
	}
}

// Add starts a joiner, which runs the same function, and returns its number
// once it has found the job. Its opts apply after the cluster's.
func (c *Cluster) Add(opts ...rondo.Option) int {
	c.mu.Lock()
	i := c.launch(opts...)
	c.mu.Unlock()
	c.worker(i)
	return i
}

// launch needs mu.
func (c *Cluster) launch(own ...rondo.Option) int {
	i, w := len(c.workers), &worker{started: make(chan struct{}), done: make(chan struct{})}
	c.workers = append(c.workers, w)
	started := sync.OnceFunc(func() { close(w.started) })
	ctx := harness.With(c.ctx, harness.Hooks{
		Getenv: func(string) string { return "" },
		Attach: func(self *pb.Worker, logger *slog.Logger) mesh.Network {
			w.id, w.replicas, self.Address = self.GetId(), int(self.GetReplicas()), fmt.Sprintf("rondotest:%d", i)
			return c.fabric.Attach(self, logger)
		},
		Started: func(victim harness.Victim) {
			w.victim = victim
			started()
		},
	})
	logger := slog.New(slog.NewTextHandler(c.t.Output(), nil)).With("self", i)
	// Nothing dials that address: the fabric introduces its workers.
	opts := append([]rondo.Option{rondo.WithLogger(logger), rondo.WithJoin(fmt.Sprintf("rondotest:%d", math.MaxUint16))}, c.opts...)
	go func() {
		defer close(w.done)
		defer started()
		w.err = rondo.Run(ctx, c.fn, append(opts, own...)...)
	}()
	return i
}

func (c *Cluster) all() []*worker {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.workers
}

// worker returns a worker that has started, or failed to.
func (c *Cluster) worker(i int) *worker {
	workers := c.all()
	if i < 0 || i >= len(workers) {
		c.t.Fatalf("rondotest: there is no worker %d: they run from 0 to %d", i, len(workers)-1)
	}
	<-workers[i].started
	return workers[i]
}

// Err waits for a worker to end, and returns what [rondo.Run] did, or [ErrKilled].
func (c *Cluster) Err(worker int) error {
	w := c.worker(worker)
	<-w.done
	c.mu.Lock()
	defer c.mu.Unlock()
	if w.killed {
		return ErrKilled
	}
	return w.err
}

// Wait waits for all workers to end, and returns the [Cluster.Err] of each.
func (c *Cluster) Wait() []error {
	var errs []error
	for i := 0; i < len(c.all()); i++ {
		errs = append(errs, c.Err(i))
	}
	return errs
}
