package actors

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/rondo-go/rondo/internal/agree"
	"github.com/rondo-go/rondo/internal/link"
	"github.com/rondo-go/rondo/internal/scheduler"
)

var errLeft = fmt.Errorf("%w: this replica has left the job", agree.ErrClosed)

// A Replica is one copy of the user's function, as the job sees it. Its methods send messages to the replica's actor, and
// are safe for concurrent use.
type Replica struct {
	w         *Worker
	index     int // Among the worker's replicas.
	scheduler *scheduler.Scheduler
	address   *scheduler.Address
	port      *link.Port
	shards    shardWatches

	// The actor publishes these.
	world     *agree.Team // The first team of the world group; set before admitted closes.
	admitted  chan struct{}
	calledIn  atomic.Uint64 // The last epoch in which it was seen to have a call open on the world group.
	completed atomic.Uint64 // The world group's calls that ran to their end.
	wantsTick atomic.Bool
	final     *account        // Its last account of its calls; set before ctx ends, if it was ever admitted.
	ctx       context.Context // Ends once the replica has, and nothing touches its callers' buffers any more.
	cancel    context.CancelCauseFunc
}

// What a replica's callers tell its actor, besides a *Task and its cancellation.
type (
	// awaitAdmission says that a joiner's program has called Sync.
	awaitAdmission struct{}
	openGroup      struct{ first *agree.Team }
	closeGroup     struct {
		id     uint64
		closed chan<- struct{}
	}
	leave struct{}
	// quit ends the replica at once.
	quit struct{ cause error }
)

func newReplica(w *Worker, index int) *Replica {
	r := &Replica{w: w, index: index, scheduler: scheduler.New(), port: w.hub.Port(index), admitted: make(chan struct{})}
	r.address = r.scheduler.NewAddress(w.root)
	r.ctx, r.cancel = context.WithCancelCause(context.Background())
	return r
}

// Context ends when the replica does, with the reason as its cause.
func (r *Replica) Context() context.Context { return r.ctx }

// Worker returns the replica's worker.
func (r *Replica) Worker() *Worker { return r.w }

// World returns the first team of the group of all replicas. At a joiner it first asks to be admitted, and waits for that.
func (r *Replica) World(ctx context.Context) (*agree.Team, error) {
	r.address.Send(awaitAdmission{})
	select {
	case <-r.admitted:
		return r.world, nil
	case <-r.ctx.Done():
	case <-ctx.Done():
		// It may be admitted at any moment, so it cannot merely stop waiting.
		if !r.w.Withdraws() {
			r.Lose(fmt.Errorf("%w: it gave up waiting to be admitted: %w", agree.ErrEvicted, context.Cause(ctx)))
		}
		<-r.ctx.Done()
	}
	return nil, context.Cause(r.ctx)
}

// Open makes a group. All its members must give the same ID, epoch and members, as [agree.Ledger.Open] explains.
func (r *Replica) Open(first *agree.Team) { r.address.Send(openGroup{first}) }

// Close leaves a group other than the world, and returns once the others no longer need this member.
func (r *Replica) Close(group uint64) error {
	closed := make(chan struct{})
	r.address.Send(closeGroup{group, closed})
	select {
	case <-closed:
		return nil
	case <-r.ctx.Done():
	}
	if err := context.Cause(r.ctx); !errors.Is(err, agree.ErrClosed) {
		return err
	}
	return nil
}

// Lose ends the replica at once. The others see a death.
func (r *Replica) Lose(err error) {
	r.address.Send(quit{err})
	<-r.ctx.Done()
}

// Quit is Lose for a joiner that has no part in the job's work yet, to which it counts as having left.
func (r *Replica) Quit() { r.Lose(errLeft) }

// Leave ends the replica cleanly, and returns once the others no longer need it. It returns an error if the replica was
// lost instead.
func (r *Replica) Leave() error {
	r.address.Send(leave{})
	<-r.ctx.Done()
	if err := context.Cause(r.ctx); !errors.Is(err, errLeft) {
		return err
	}
	return nil
}
