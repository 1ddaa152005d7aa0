package rondo

import (
	"context"
	"iter"
	"sync/atomic"

	"github.com/rondo-go/rondo/actors"
	pb "github.com/rondo-go/rondo/messages"
)

// Event is a change in who belongs to the job. It may gain fields.
type Event struct {
	// Epoch names the membership, as a [Result]'s does.
	Epoch uint64
	// Members are the job's replicas, in the order of their ranks in the world group.
	Members []ID
	// Lost died, Left ended cleanly and Joined were admitted, since the previous event.
	Lost, Left, Joined []ID
}

// Events yields the job's present members, and then each change, as soon as
// this worker knows of it and whether or not it makes calls. The sequence ends
// with ctx, or with the replica of g, which may be any group.
//
// The job never waits for the reader: changes that it is too slow for are
// merged into one event. Events reach members at different times, so base
// collective decisions on [Result] instead.
func Events(ctx context.Context, g *Group) iter.Seq[Event] {
	return func(yield func(Event) bool) {
		if ctx == nil || g.replica() == nil {
			return
		}
		var latest atomic.Pointer[pb.View]
		changed := make(chan struct{}, 1)
		defer g.replica().Worker().WatchViews(func(d *pb.Decision) {
			latest.Store(d.GetView())
			select {
			case changed <- struct{}{}:
			default:
			}
		})()
		for seen := (*pb.View)(nil); ; {
			select {
			case <-changed:
			case <-ctx.Done():
				return
			case <-g.replica().Context().Done():
				return
			}
			next := latest.Load()
			d := actors.Compare(seen, next)
			event := Event{Epoch: next.GetEpoch(), Members: toIDs(d.Members), Lost: toIDs(d.Lost), Left: toIDs(d.Left), Joined: toIDs(d.Joined)}
			if (seen == nil || len(d.Lost)+len(d.Left)+len(d.Joined) > 0) && !yield(event) {
				return
			}
			seen = next
		}
	}
}
