package rondo

import (
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/rondo-go/rondo/actors"
	"github.com/rondo-go/rondo/internal/collective"
)

// ID is a replica's number for life. A founder's is its first rank in the
// world group, and a joiner's is one that was never used.
type ID int

// Group is one replica's place among replicas that make the same calls in the
// same order. It is safe for concurrent use, but calls that race have no order:
// give each goroutine a group of its own.
//
// The world group, of all replicas, comes from [Run] or [Worker.Groups], and
// others from [Split], [Subgroup] and [NewGroup]. A nil group has no members.
type Group struct {
	ref
	contributors atomic.Pointer[idList] // Those of the latest call that all took part in.
}

// ref is embedded under this name so that it is no exported field.
type ref = collective.Ref

// wrap returns nil for nil.
func wrap(core *collective.Group) *Group {
	if core == nil {
		return nil
	}
	return &Group{ref: collective.RefTo(core)}
}

// core is nil for a nil or zero Group, such as a replica gets from a Split that leaves it out.
func (g *Group) core() *collective.Group {
	if g == nil {
		return nil
	}
	return collective.GroupOf(g.ref)
}

// replica is nil for a nil or zero Group.
func (g *Group) replica() *actors.Replica {
	if g.core() == nil {
		return nil
	}
	return g.core().Replica()
}

func toIDs(replicas []uint32) []ID {
	if len(replicas) == 0 {
		return nil
	}
	ids := make([]ID, len(replicas))
	for i, id := range replicas {
		ids[i] = ID(id)
	}
	return ids
}

// Rank returns this replica's place in the group, from 0, or -1 for a joiner
// before [Sync]. Rank and Size change alike on every member, and only when a
// call or Wait returns that leaves the caller no open calls.
func (g *Group) Rank() int {
	if team := g.core().Team(); team != nil {
		return team.Rank
	}
	return -1
}

// Size returns the number of members, or 0 for a joiner before [Sync].
func (g *Group) Size() int { return len(g.ids()) }

// ID returns this replica's ID, which is the same in every group, or -1 for a
// joiner before [Sync].
func (g *Group) ID() ID {
	if team := g.core().Team(); team != nil {
		return ID(team.Members[team.Rank])
	}
	return -1
}

// Members returns the IDs of the members in rank order.
func (g *Group) Members() []ID { return toIDs(g.ids()) }

// Translate returns the rank in another group of the member that has the given
// rank in g, or -1 if it has none.
func (g *Group) Translate(rank int, to *Group) int {
	ids := g.ids()
	if rank < 0 || rank >= len(ids) {
		return -1
	}
	return slices.Index(to.ids(), ids[rank])
}

func (g *Group) ids() []uint32 {
	if team := g.core().Team(); team != nil {
		return team.Members
	}
	return nil
}

// Close leaves the group, and returns once the others no longer need this
// member; they go on without it. Calls that are still open fail, on every
// member. Closing the world group leaves the job, and closing nil does nothing.
func (g *Group) Close() error { return g.core().Close() }

// Fail takes this replica out of the job as failed, as if its function had returned cause. g may be any of its groups.
// The others see a loss, and redo its open calls without it. Here those calls, and all later ones, fail with an error
// that wraps [ErrEvicted] and cause. The context that [Run] gave the replica ends too, but perhaps only just after Fail
// has returned. Failing a nil group does nothing.
func (g *Group) Fail(cause error) {
	if g.replica() == nil {
		return
	}
	err := fmt.Errorf("%w: this replica has failed", ErrEvicted)
	if cause != nil {
		err = fmt.Errorf("%w: %w", err, cause)
	}
	g.replica().Lose(err)
}
