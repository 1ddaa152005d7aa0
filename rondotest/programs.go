package rondotest

import (
	"context"
	"errors"
	"testing"

	"github.com/rondo-go/rondo"
)

var errGoexit = errors.New("rondotest: the program ended its goroutine")

// A Program is the main function of a worker. It passes ctx and opts, before any options of its own, to [rondo.Join],
// [rondo.Run] or a strategy's Launcher. If it returns without closing its worker, the others see a death.
type Program func(ctx context.Context, opts ...rondo.Option) error

// StartProgram is [Start] for a program that joins the job by itself.
func StartProgram(t testing.TB, n int, main Program, opts ...rondo.Option) *Cluster {
	t.Helper()
	c := newCluster(t, main, opts)
	c.foundByRank(n)
	return c
}

// StartPeers is [StartProgram] for workers that have no ranks, and form their job by [rondo.WithExpectedWorkers]. Their
// numbers in the cluster are then not their IDs.
func StartPeers(t testing.TB, n int, main Program, opts ...rondo.Option) *Cluster {
	t.Helper()
	c := newCluster(t, main, append([]rondo.Option{rondo.WithExpectedWorkers(n)}, opts...))
	c.found(n, func(int) rondo.Option { return nil })
	return c
}

// Terminate ends the context that a worker gives to [rondo.Run] or [rondo.Join], as SIGTERM does under
// [os/signal.NotifyContext]. It does not wait for the worker.
func (c *Cluster) Terminate(worker int) { c.worker(worker).cancel(nil) }

// Restart starts new workers with the ranks and options of some earlier ones, as a supervisor would, and first kills those
// that still run. It returns their numbers once they have found the job. If no job is left they found a new one, which needs
// all the founders in one call of Restart.
func (c *Cluster) Restart(workers ...int) []int {
	for _, i := range workers {
		c.Kill(i)
	}
	numbers := make([]int, len(workers))
	c.mu.Lock()
	for n, i := range workers {
		numbers[n] = c.launch(c.workers[i].address, c.workers[i].opts...)
	}
	c.mu.Unlock()
	for _, i := range numbers {
		c.worker(i)
	}
	return numbers
}
