package actors

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/rondo-go/rondo/internal/link"
	"github.com/rondo-go/rondo/internal/pool"
	"github.com/rondo-go/rondo/internal/stamp"
	"github.com/rondo-go/rondo/reducers"
)

// Worker is one process's part in a job. Its methods are safe for concurrent use.
type Worker struct {
	Config
	ctx        context.Context // The one given to Start.
	root       *actor.RootContext
	pid        *actor.PID
	clock      *clock
	membership *membership
	replicas   []*Replica
	pool       pool.Pool
	ops        reducers.OpQueue
	hub        *link.Hub
	views      views
	history    history
	stamps     stamp.Clock
	succession succession

	joiners atomic.Bool // some worker waits to be admitted
	ticking atomic.Bool // a tick waits in the mailbox
	joiner  bool        // set before started closes
	started chan struct{}

	stopOnce sync.Once
	err      error // set before stopping closes
	stopping chan struct{}
	done     chan struct{}
}

// Start starts a worker, and returns once it is a founder of a job that has
// formed, or a joiner that has found its job.
func Start(ctx context.Context, cfg Config) (*Worker, error) {
	w := &Worker{
		Config: cfg, ctx: ctx, root: cfg.Network.System().Root, clock: newClock(cfg.TickInterval()), stamps: stamp.NewClock(),
		started: make(chan struct{}), stopping: make(chan struct{}), done: make(chan struct{}),
	}
	w.pid = cfg.Network.System().NewLocalPID(workerName)
	var err error
	w.hub, err = link.NewHub(link.Config{
		Network: cfg.Network, Pool: &w.pool, Transport: cfg.Transport, Timeout: cfg.Timeout, Window: cfg.Window,
		Broken: func(worker uint64, cause error) { w.root.Send(w.pid, linkBroken{worker, cause}) },
	})
	if err != nil {
		cfg.Network.Close()
		return nil, err
	}
	w.membership = newMembership(w)
	for i := range int(cfg.Self.GetReplicas()) {
		w.replicas = append(w.replicas, newReplica(w, i))
	}
	spawnWorkerActor(w)
	go w.run()
	givenUp := ctx.Done()
	if w.LeaveOnCancel {
		givenUp = nil // The others may count on this worker already, so it stops by leaving.
	}
	select {
	case <-w.started:
		return w, nil
	case <-givenUp:
		w.Stop(gaveUp(ctx))
	case <-w.stopping:
	}
	if err := w.Wait(); err != nil || ctx.Err() == nil {
		return nil, w.explainStart(err)
	}
	return nil, gaveUp(ctx)
}

func gaveUp(ctx context.Context) error {
	return fmt.Errorf("rondo: gave up waiting for the job: %w", context.Cause(ctx))
}

// Replicas returns the replicas that the worker started with.
func (w *Worker) Replicas() []*Replica { return w.replicas }

// Joiner reports whether the worker found its job already running.
func (w *Worker) Joiner() bool { return w.joiner }

// JoinersWait reports whether another worker waits to be admitted.
func (w *Worker) JoinersWait() bool { return w.joiners.Load() }

// Stop ends the worker without a word to the others, who find it dead.
func (w *Worker) Stop(err error) {
	w.stopOnce.Do(func() {
		w.err = err
		close(w.stopping)
	})
}

// Wait returns once the worker has let go of everything: with nil if it left
// cleanly, which it does when it has no replicas left.
func (w *Worker) Wait() error {
	<-w.done
	return w.err
}

// run keeps the worker's time, and takes it down in the end.
func (w *Worker) run() {
	w.Network.Start((*listener)(w))
	var dismissed <-chan struct{}
	if w.LeaveOnCancel {
		dismissed = w.ctx.Done()
	}
	for {
		select {
		case <-dismissed:
			dismissed = nil
			w.root.Send(w.pid, leave{}) // By that way it cannot overtake the decision that admits the replicas.
		case <-w.clock.timer.C:
			w.clock.ticked()
			w.membership.tick()
			if w.ticking.CompareAndSwap(false, true) {
				w.root.Send(w.pid, tick{})
			}
		case <-w.stopping:
			w.shutDown()
			return
		}
	}
}

func (w *Worker) isStopping() bool {
	select {
	case <-w.stopping:
		return true
	default:
		return false
	}
}

func (w *Worker) shutDown() {
	for _, r := range w.replicas {
		r.address.Send(quit{cmp.Or(w.err, errLeft)})
	}
	for _, r := range w.replicas {
		<-r.ctx.Done()
	}
	// The future fails only by timing out, and the sockets must close regardless.
	_ = w.root.StopFuture(w.pid).Wait()
	w.hub.Close()
	w.Network.Close()
	close(w.done)
}
