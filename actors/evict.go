package actors

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/rondo-go/rondo/internal/agree"
	pb "github.com/rondo-go/rondo/messages"
)

// evict has a replica ask for the eviction of others.
type evict struct {
	replicas []uint32
	reason   string
}

// Evict asks that replicas be put out of the job, and returns once the view has none of them. The replica must have been
// admitted. If ctx ends first, the request stands.
func (r *Replica) Evict(ctx context.Context, replicas []uint32, reason string) error {
	if err := context.Cause(r.ctx); err != nil {
		return err
	}
	out := make(chan struct{})
	tell := sync.OnceFunc(func() { close(out) })
	defer r.w.WatchViews(func(d *pb.Decision) {
		if !hasAny(d.GetView(), replicas) {
			tell()
		}
	})()
	r.address.Send(evict{replicas, reason})
	select {
	case <-out:
		return context.Cause(r.ctx)
	case <-r.ctx.Done():
		return context.Cause(r.ctx)
	case <-ctx.Done():
		return fmt.Errorf("rondo: replicas %v are not out yet, but may still be evicted: %w", replicas, ctx.Err())
	}
}

// hasAny counts a replica that the view has yet to admit, since a caller may hear of a view before its watchers do.
func hasAny(view *pb.View, replicas []uint32) bool {
	members := agree.Replicas(view)
	return slices.ContainsFunc(replicas, func(id uint32) bool {
		_, found := slices.BinarySearch(members, id)
		return found || id >= view.GetNextReplica()
	})
}

func (r *replicaActor) evict(msg evict) {
	for _, id := range msg.replicas {
		if r.roster.place(id).worker != 0 {
			r.ledger.Evict(id, msg.reason)
		}
	}
}

// timeStragglers follows the timing of a group's oldest call. A view change stops that clock, since it holds up everyone.
func (r *replicaActor) timeStragglers(t *Task) {
	r.noteWait(t)
	if limit := r.w.StragglerTimeout; limit > 0 && !t.Lenient && !r.ledger.Paused() {
		r.ledger.Overdue(&t.Entry, int(t.stall.unpaused/limit))
		t.stall.unpaused += r.w.TickInterval() // Only now, since the first tick may have come at once.
	}
}

// noteWait follows the timing of any call. One that has seen a single tick may only just have begun.
func (r *replicaActor) noteWait(t *Task) {
	if r.w.StragglerTimeout > 0 && t.stall.age > r.w.TickInterval() {
		r.lastWait = time.Now()
	}
}

// heldUp reports whether the replica has been kept waiting too lately to be blamed for being late itself.
func (r *replicaActor) heldUp() bool {
	return !r.lastWait.IsZero() && time.Since(r.lastWait) <= max(r.w.StragglerTimeout/2, 2*r.w.TickInterval())
}

// obeyEvictions ends the replica if the decision that it has just installed says so.
func (r *replicaActor) obeyEvictions(d *pb.Decision) {
	if e := agree.EvictionOf(d, r.id); e != nil {
		r.end(fmt.Errorf("%w: %s; it can join again as a new worker", agree.ErrEvicted, e.GetReason()))
	}
}

// noteEvictions logs a decision's evictions, since a replica that hangs will not, and keeps them to explain the next.
func (a *workerActor) noteEvictions(d *pb.Decision) {
	a.evicted = map[uint32]string{}
	for _, e := range d.GetEvictions() {
		a.evicted[e.GetReplica()] = e.GetReason()
		a.Logger.Warn("rondo: evicting a replica", "replica", e.GetReplica(), "reason", e.GetReason())
	}
}

// Evict implements [mesh.Evictor]. One of this worker's replicas asks on the visitor's behalf.
func (l *listener) Evict(ctx context.Context, replicas []uint32) error {
	for _, r := range l.replicas {
		select {
		case <-r.admitted:
		default:
			continue
		}
		if r.ctx.Err() == nil && !slices.Contains(replicas, r.world.Members[r.world.Rank]) {
			return r.Evict(ctx, replicas, "rondo evict asked for that")
		}
	}
	return errors.New("it has no replica that is in the job and would stay; ask another worker")
}
