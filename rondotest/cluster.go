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
	"sync"
	"testing"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/internal/mesh"
)

// linger outlasts a goroutine that proto.actor starts to count dead letters,
// so that none is left when a test ends.
const linger = 20 * time.Millisecond

// Cluster is a job of workers, numbered from 0 in the order that they were
// started. Its methods are safe for concurrent use, also from the replicas.
type Cluster struct {
	t      testing.TB
	main   Program
	opts   []rondo.Option
	fabric *mesh.Fabric
	ctx    context.Context
	output output

	atChunk, atViewChange trigger
	deadlock              sync.Once
	// grace is how long a deadlock must last before it fails the test.
	grace time.Duration

	mu      sync.Mutex
	workers []*worker
	// contexts has the Done channels of the contexts that programs were given, which only the test can end.
	contexts map[<-chan struct{}]bool
}

// Start starts a job of n founders, each of which calls [rondo.Run] with fn and
// opts, and returns once it has formed. Workers log to t, and are killed when
// the test ends.
//
// fn may run before Start returns. To use the cluster there, call [From].
func Start(t testing.TB, n int, fn func(context.Context, *rondo.Group) error, opts ...rondo.Option) *Cluster {
	t.Helper()
	c := newCluster(t, running(fn), opts)
	c.grace = graceForTimers()
	c.foundByRank(n)
	return c
}

// running returns the program that calls [rondo.Run] with fn.
func running(fn func(context.Context, *rondo.Group) error) Program {
	return func(ctx context.Context, opts ...rondo.Option) error {
		if fn == nil {
			return rondo.Run(ctx, nil, opts...)
		}
		return rondo.Run(ctx, func(ctx context.Context, g *rondo.Group) error {
			c := From(ctx)
			c.mu.Lock()
			c.contexts[ctx.Done()] = true
			c.mu.Unlock()
			return fn(ctx, g)
		}, opts...)
	}
}

func newCluster(t testing.TB, main Program, opts []rondo.Option) *Cluster {
	c := &Cluster{t: t, main: main, opts: opts, fabric: mesh.NewFabric(), contexts: map[<-chan struct{}]bool{}}
	c.output.w = t.Output()
	c.claimGoroutine()
	ctx, cancel := context.WithCancel(context.WithValue(context.Background(), clusterKey{}, c))
	c.ctx = ctx
	t.Cleanup(func() {
		cancel()
		c.killAll()
		c.Wait()
		time.Sleep(linger)
		c.output.close()
	})
	c.fabric.Intercept(c.intercept)
	return c
}

// found starts the first n workers, each with an option of its own, and waits for their job to form.
func (c *Cluster) found(n int, own func(worker int) rondo.Option) {
	c.t.Helper()
	switch {
	case n < 1:
		c.t.Fatalf("rondotest: a cluster needs at least one worker, not %d", n)
	case c.main == nil:
		c.t.Fatalf("rondotest: a cluster needs a program to run")
	}
	c.mu.Lock()
	for i := range n {
		c.launch("", own(i))
	}
	c.mu.Unlock()
	for i := range n {
		if !c.worker(i).joined {
			c.t.Fatalf("rondotest: worker %d did not start: %v", i, c.Err(i))
		}
	}
}

func (c *Cluster) foundByRank(n int) {
	c.t.Helper()
	c.found(n, func(rank int) rondo.Option { return rondo.WithRank(rank, n) })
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
	i := c.launch("", opts...)
	c.mu.Unlock()
	c.worker(i)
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

// Err waits for a worker to end, and returns what [rondo.Run] or its [Program] did, or [ErrKilled].
//
// If the job deadlocks meanwhile, Err fails the test with who waits for whom, and kills all workers. It counts only waits
// that nothing else can end: no open call has a context that the program derived, such as one with a deadline, and each
// goroutine of the programs, or that the test has started since the cluster, waits for a call or a [sync.WaitGroup].
//
// It cannot see a [time.AfterFunc] that has yet to fire, or a goroutine that is older than the cluster. So in a cluster from
// [Start] or [Run] it logs the deadlock at once, and fails the test only if that lasts another 20 s, or just over an hour of
// a bubble's time. In one from [StartProgram] or [StartPeers] it fails at once. A goroutine that sleeps is always waited for.
func (c *Cluster) Err(worker int) error {
	w := c.worker(worker)
	c.await(w)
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
