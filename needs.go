package rondo

import (
	"github.com/rondo-go/rondo/actors"
	"github.com/rondo-go/rondo/internal/agree"
	"github.com/rondo-go/rondo/topology"
)

// minSurvivors works out [agree.Entry.MinSurvivors] for this member's part in a
// call. A member that cannot finish without word from all whom the call needs
// has the proof in its result. Any other has to count on their surviving to
// report for themselves.
func (c *call) minSurvivors(team *actors.Team, schedule *topology.Schedule) int {
	everyone := len(team.Members)
	switch {
	case c.hearsFromAll(team):
		return 0
	case c.kind.collective != topology.Broadcast || c.requireAll || c.kind == transferKind:
		return everyone
	case !c.isRoot() && len(schedule.Rounds) == 0:
		// A member that only stands by at a handover does not even hear from the root.
		return everyone
	case team.Group == agree.World && !c.belowMinimum && c.g.settings.minReplicas > 1:
		return c.g.settings.minReplicas
	}
	return 0
}

// hearsFromAll reports whether this member's result shows that every member
// made the call.
func (c *call) hearsFromAll(team *actors.Team) bool {
	switch c.kind.collective {
	case topology.Broadcast:
		return c.kind == transferKind && !c.isRoot()
	case topology.Reduce, topology.Gather:
		return c.isRoot()
	case topology.Scan, topology.ExclusiveScan:
		return team.Rank == len(team.Members)-1
	case topology.ReduceShards:
		return !c.someIdle
	}
	// The others exchange data or lengths among all members.
	return true
}
