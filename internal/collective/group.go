package collective

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rondo-go/rondo/actors"
	"github.com/rondo-go/rondo/internal/agree"
	"github.com/rondo-go/rondo/internal/extent"
	"github.com/rondo-go/rondo/topology"
)

// maxQueued is how many calls of one group may be unfinished in the background.
const maxQueued = 1024

// Settings are those of a worker that bear on its calls.
type Settings struct {
	MinReplicas  int
	Algorithm    topology.Algorithm
	StallWarning time.Duration
	Logger       *slog.Logger
}

// member is what the groups of one replica share.
type member struct {
	Settings
	replica *actors.Replica
	world   *Group
	claims  extent.Claims
	tenure

	namesMu sync.Mutex
	names   map[uint64]uint64 // How often NewGroup was given each name and list, by their hash.

	directory directory
}

// A Group is one replica's place in a group, as its callers see it. It is safe for concurrent use. A nil group has no
// members, and its calls fail.
type Group struct {
	*member
	name string                     // What NewGroup was given, if that made it.
	seen atomic.Pointer[agree.Team] // Nil until a joiner is admitted.

	mu      sync.Mutex
	first   *agree.Team
	highest uint32      // The highest ID that any member has had.
	latest  *agree.Team // That of the latest call that returned.
	next    uint64      // The number after that call's.
	open    int         // Calls that were begun and not waited for. Transfers do not count.
	queue   []*Call     // Calls in the background, from the oldest that may be unfinished.

	spares    [maxSpares]*Call
	evictions uint

	deals dealBook
}

// NewWorld returns a replica's place in the group of all replicas. A founder must Enter it, and a joiner Sync.
func NewWorld(r *actors.Replica, s Settings) *Group {
	g := &Group{member: &member{Settings: s, replica: r, names: map[uint64]uint64{}}}
	g.world = g
	g.admitted = make(chan struct{})
	return g
}

// Enter waits until the replica is in the world group.
func (g *Group) Enter(ctx context.Context) error {
	first, err := g.replica.World(ctx)
	if err != nil {
		return err
	}
	g.begin(first)
	if !g.replica.Worker().Joiner() {
		g.markAdmitted()
	}
	return nil
}

func (g *Group) begin(first *agree.Team) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.first = first
	g.see(first)
	g.seen.Store(first)
}

// see takes note of the latest team. The caller holds mu.
func (g *Group) see(team *agree.Team) {
	if team != g.latest {
		g.latest = team
		g.highest = max(g.highest, slices.Max(team.Members))
	}
}

// derive makes another group of the same replica. All its members must do so alike.
func (g *Group) derive(id, epoch uint64, members []uint32) *Group {
	first := &agree.Team{Group: id, Epoch: epoch, Members: members, Rank: slices.Index(members, self(g.Team()))}
	g.replica.Open(first)
	child := &Group{member: g.member}
	child.begin(first)
	return child
}

// Team returns the members as the caller last saw them, or nil for a joiner before Sync.
func (g *Group) Team() *agree.Team {
	if g == nil {
		return nil
	}
	return g.seen.Load()
}

// Replica returns the replica whose group this is.
func (g *Group) Replica() *actors.Replica { return g.replica }

// World returns the same replica's group of all replicas.
func (g *Group) World() *Group { return g.world }

// Close leaves the group. Leaving the world is leaving the job.
func (g *Group) Close() error {
	switch g {
	case nil:
		return nil
	case g.world:
		return g.replica.Leave()
	}
	g.directory.remove(g)
	return g.replica.Close(g.Team().Group)
}

func (g *Group) usable() (*agree.Team, error) {
	if team := g.Team(); team != nil {
		return team, nil
	}
	if g == nil {
		return nil, Invalid(errors.New("rondo: the group is nil; only members of a group can make its calls"))
	}
	if err := context.Cause(g.replica.Context()); err != nil {
		return nil, err
	}
	return nil, Invalid(errors.New("rondo: this worker found its job already running, so its first call must be Sync"))
}

// identify returns the ID of the member that a caller means by a rank or an ID. One that is named by ID may have gone.
func (g *Group) identify(seen *agree.Team, number int, byID bool) (uint32, error) {
	if !byID {
		if number < 0 || number >= len(seen.Members) {
			return 0, fmt.Errorf("%d, but ranks run from 0 to %d", number, len(seen.Members)-1)
		}
		return seen.Members[number], nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if !isID(number) || uint32(number) > g.highest || g != g.world && !slices.Contains(g.first.Members, uint32(number)) {
		return 0, fmt.Errorf("replica %d, which has never been a member of this group: give one of the IDs from Members", number)
	}
	return uint32(number), nil
}

func isID(number int) bool { return number >= 0 && number <= math.MaxInt32 }

// opened counts a call. With too many in the background, it first waits for the oldest.
func (g *Group) opened(c *Call, background bool) {
	if c.kind.traits().pairwise {
		return
	}
	g.mu.Lock()
	g.open++
	var oldest *Call
	if background {
		for len(g.queue) > 0 && g.queue[0].task.Done() {
			g.queue[0] = nil
			g.queue = g.queue[1:]
		}
		if len(g.queue) == maxQueued {
			oldest = g.queue[0]
			g.queue = g.queue[1:]
		}
		g.queue = append(g.queue, c)
	}
	g.mu.Unlock()
	if oldest != nil {
		select {
		case <-oldest.task.Signal():
		case <-c.ctx.Done():
		case <-g.replica.Context().Done():
		}
	}
}

// returned takes note of the team that a call ended among. The caller sees the latest once no call is open. A retired call
// belongs to the group from here on.
func (g *Group) returned(c *Call, number uint64, retired bool) {
	if c.kind.traits().pairwise {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if c.ended != nil && number >= g.next {
		g.see(c.ended)
		g.next = number + 1
	}
	if g.open--; g.open == 0 {
		g.queue = nil
		if g.seen.Load() != g.latest {
			g.seen.Store(g.latest)
		}
	}
	if retired {
		g.keep(c)
	}
}
