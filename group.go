package rondo

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/rondo-go/rondo/actors"
	"github.com/rondo-go/rondo/internal/agree"
	"github.com/rondo-go/rondo/internal/extent"
)

// maxQueued is how many calls of one group may be unfinished in the background.
const maxQueued = 1024

// ID is a replica's number for life. A founder's is its first rank in the
// world group, and a joiner's is one that was never used.
type ID int

// Group is one replica's place among replicas that make the same calls in the
// same order. It is safe for concurrent use, but calls that race have no order:
// give each goroutine a group of its own.
//
// The world group, of all replicas, comes from [Run] or [Worker.Groups], and
// others from [Split] and [Subgroup]. A nil group has no members.
type Group struct {
	member
	settings *settings
	claims   *extent.Claims       // shared by all of the replica's groups
	seen     atomic.Pointer[view] // nil until a joiner is admitted
	spare    atomic.Pointer[call]

	mu     sync.Mutex
	group  *actors.Group
	first  *view
	closed bool
	open   int     // calls that were begun and not waited for
	latest *view   // of the latest call that returned
	next   uint64  // the number after that call's
	queue  []*call // calls in the background, from the oldest that may be unfinished
	pairs  map[pairKey]*Group
}

// member is embedded under this name so that it is no exported field.
type member = actors.Member

func newGroup(r *actors.Replica, s *settings, claims *extent.Claims) *Group {
	return &Group{member: actors.MemberFor(r), settings: s, claims: claims}
}

// replica is nil for a nil or zero Group.
func (g *Group) replica() *actors.Replica {
	if g == nil {
		return nil
	}
	return actors.ReplicaOf(g)
}

// view is a team as the caller sees it.
type view struct {
	*agree.Team
	ids []ID
}

func newView(team *agree.Team) *view { return &view{team, toIDs(team.Members)} }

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

func (g *Group) enter(group *actors.Group) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.group, g.latest = group, newView(group.First)
	g.first = g.latest
	g.seen.Store(g.latest)
}

func (g *Group) enterWorld(ctx context.Context) error {
	world, err := g.replica().World(ctx)
	if err == nil {
		g.enter(world)
	}
	return err
}

// derive makes a group from this one. All its members must do so alike.
func (g *Group) derive(id, parent, epoch uint64, members []uint32) *Group {
	child := newGroup(g.replica(), g.settings, g.claims)
	child.enter(g.replica().Open(id, parent, epoch, members))
	return child
}

// Rank returns this replica's place in the group, from 0, or -1 for a joiner
// before [Sync]. Rank and Size change alike on every member, and only when a
// call or Wait returns that leaves the caller no open calls.
func (g *Group) Rank() int {
	if v := g.view(); v != nil {
		return v.Rank
	}
	return -1
}

// Size returns the number of members, or 0 for a joiner before [Sync].
func (g *Group) Size() int { return len(g.ids()) }

// ID returns this replica's ID, which is the same in every group, or -1 for a
// joiner before [Sync].
func (g *Group) ID() ID {
	if v := g.view(); v != nil {
		return v.ids[v.Rank]
	}
	return -1
}

// Members returns the IDs of the members in rank order.
func (g *Group) Members() []ID { return slices.Clone(g.ids()) }

// Translate returns the rank in another group of the member that has the given
// rank in g, or -1 if it has none.
func (g *Group) Translate(rank int, to *Group) int {
	ids := g.ids()
	if rank < 0 || rank >= len(ids) {
		return -1
	}
	return slices.Index(to.ids(), ids[rank])
}

// view accepts the nil group that a replica gets from a Split that leaves it out.
func (g *Group) view() *view {
	if g == nil {
		return nil
	}
	return g.seen.Load()
}

func (g *Group) ids() []ID {
	if v := g.view(); v != nil {
		return v.ids
	}
	return nil
}

func (g *Group) isWorld() bool {
	v := g.view()
	return v == nil || v.Group == agree.World
}

// Close leaves the group, and returns once the others no longer need this
// member; they go on without it. Calls that are still open fail, on every
// member. Closing the world group leaves the job, and closing nil does nothing.
func (g *Group) Close() error {
	if g.replica() == nil {
		return nil
	}
	g.mu.Lock()
	g.closed, g.pairs = true, nil
	g.mu.Unlock()
	if g.isWorld() {
		return g.replica().Leave()
	}
	return g.group.Close()
}

// usable returns the members as the caller last saw them.
func (g *Group) usable() (*view, error) {
	if v := g.view(); v != nil {
		return v, nil
	}
	if g.replica() == nil {
		return nil, errors.New("rondo: the group is nil; only members of a group can make its calls")
	}
	if err := context.Cause(g.replica().Context()); err != nil {
		return nil, err
	}
	return nil, errors.New("rondo: this worker found its job already running, so its first call must be Sync")
}

// opened counts a call. With too many under way, it first waits for the oldest.
func (g *Group) opened(c *call) {
	g.mu.Lock()
	g.open++
	var oldest *call
	if !c.blocking {
		for len(g.queue) > 0 && g.queue[0].Done() {
			g.queue[0], g.queue = nil, g.queue[1:]
		}
		if len(g.queue) == maxQueued {
			oldest, g.queue = g.queue[0], g.queue[1:]
		}
		g.queue = append(g.queue, c)
	}
	g.mu.Unlock()
	if oldest != nil {
		oldest.Await(c.ctx, g.replica())
	}
}

// returned takes note of a call's team, and returns it as a view.
func (g *Group) returned(number uint64, team *agree.Team) (v *view) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if team != nil {
		if v = g.latest; v.Team != team {
			v = newView(team)
		}
		if number >= g.next {
			g.latest, g.next = v, number+1
		}
	}
	if g.open--; g.open == 0 {
		g.queue = nil
		if g.seen.Load() != g.latest {
			g.seen.Store(g.latest)
		}
	}
	return v
}
