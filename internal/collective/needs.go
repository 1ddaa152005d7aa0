package collective

import (
	"github.com/rondo-go/rondo/internal/agree"
	"github.com/rondo-go/rondo/reducers"
	"github.com/rondo-go/rondo/topology"
)

// minSurvivors works out [agree.Entry.MinSurvivors] for this member's part in a
// call. A member that cannot finish without word from all whom the call needs
// has the proof in its result. Any other has to count on their surviving to
// report for themselves.
func (c *Call) minSurvivors(team *agree.Team, plan *reducers.Plan) int {
	everyone := len(team.Members)
	switch {
	case c.hearsFromAll(team):
		return 0
	case c.kind.traits().collective != topology.Broadcast || c.options.RequireAll || c.kind.traits().pairwise:
		return everyone
	case !c.isRoot && plan.Silent():
		// A member that only stands by at a handover does not even hear from the root.
		return everyone
	case team.Group == agree.World && !c.belowMinimum && c.g.MinReplicas > 1:
		return c.g.MinReplicas
	}
	return 0
}

// hearsFromAll reports whether this member's result shows that every member
// made the call.
func (c *Call) hearsFromAll(team *agree.Team) bool {
	switch c.kind.traits().collective {
	case topology.Broadcast:
		return c.kind.traits().pairwise && !c.isRoot
	case topology.Reduce, topology.Gather:
		return c.isRoot
	case topology.Scan, topology.ExclusiveScan:
		return team.Rank == len(team.Members)-1
	case topology.Scatter:
		return !c.options.EqualLengths
	case topology.ReduceShards:
		return !c.someIdle
	}
	// The others exchange data or lengths among all members.
	return true
}
