package actors

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/rondo-go/rondo/internal/agree"
	"github.com/rondo-go/rondo/internal/link"
	"github.com/rondo-go/rondo/internal/loop"
	"github.com/rondo-go/rondo/internal/pool"
	pb "github.com/rondo-go/rondo/messages"
)

// trimInterval is how long a worker keeps buffers that it does not use.
const trimInterval = 10 * time.Second

// Worker is one process's part in a job. Its methods are safe for concurrent use.
type Worker struct {
	Config
	root       *actor.RootContext
	pid        *actor.PID
	clock      *clock
	membership *membership
	replicas   []*Replica

	// These belong to the loop.
	loop     *loop.Loop
	pool     pool.Pool
	board    *link.Board
	roster   *roster
	watchers watchers
	changes  []*pb.ViewChange // the latest; only appended to
	trimmed  time.Duration    // when the pool was last trimmed

	joiners atomic.Bool // some worker waits to be admitted
	ticking atomic.Bool // a tick waits for the loop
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
		Config: cfg, root: cfg.Network.System().Root, loop: loop.New(), clock: newClock(cfg.TickInterval()),
		started: make(chan struct{}), stopping: make(chan struct{}), done: make(chan struct{}),
	}
	var err error
	w.board, err = link.NewBoard(link.Config{
		Network: cfg.Network, Loop: w.loop, Pool: &w.pool, Events: (*linkEvents)(w),
		Transport: cfg.Transport, Timeout: cfg.Timeout,
	})
	if err != nil {
		cfg.Network.Close()
		return nil, err
	}
	w.membership = newMembership(w)
	for range cfg.Self.GetReplicas() {
		w.replicas = append(w.replicas, newReplica(w))
	}
	spawnSupervisor(w)
	go w.run()
	select {
	case <-w.started:
		return w, nil
	case <-ctx.Done():
		w.Stop(fmt.Errorf("rondo: gave up waiting for the job: %w", context.Cause(ctx)))
	case <-w.stopping:
	}
	return nil, w.Wait()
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
	for {
		select {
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

// tick runs in the loop.
func (w *Worker) tick() {
	w.ticking.Store(false)
	w.board.Tick()
	open := false
	for _, r := range w.replicas {
		open = r.tick() || open
	}
	w.clock.setHurried(open)
	if now := w.clock.now(); now-w.trimmed >= trimInterval {
		w.trimmed = now
		w.pool.Trim()
	}
}

func (w *Worker) shutDown() {
	cause := w.err
	if cause == nil {
		cause = errLeft
	}
	w.loop.Take()
	for _, r := range w.replicas {
		r.end(cause)
	}
	w.loop.Release()
	// The future fails only by timing out, and the sockets must close regardless.
	_ = w.root.StopFuture(w.pid).Wait()
	w.board.Close()
	w.Network.Close()
	close(w.done)
}

var errLeft = fmt.Errorf("%w: this replica has left the job", agree.ErrClosed)

// linkEvents is the worker as its board sees it, in the loop.
type linkEvents Worker

func (e *linkEvents) Broken(worker uint64, cause error) {
	e.Logger.Debug("rondo: link broken", "peer", e.roster.address(worker), "cause", cause)
	e.membership.broken(worker, cause)
	for _, r := range e.replicas {
		r.spoilWhere(func(replica uint32) bool { return e.roster.place(replica).worker == worker })
	}
}
