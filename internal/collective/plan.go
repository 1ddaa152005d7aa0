package collective

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rondo-go/rondo/actors"
	"github.com/rondo-go/rondo/internal/agree"
	"github.com/rondo-go/rondo/internal/minimum"
	pb "github.com/rondo-go/rondo/messages"
	"github.com/rondo-go/rondo/reducers"
	"github.com/rondo-go/rondo/topology"
)

// Plan implements actors.Planner.
func (c *Call) Plan(stage int, routes *actors.Routes, plan *reducers.Plan) *pb.Failure {
	if routes == c.reuse.planned {
		return nil
	}
	c.reuse.planned = nil
	if failure := c.checkTeam(routes.Team); failure != nil {
		return failure
	}
	*plan = reducers.Plan{Combine: c.combine, Saving: c.saving, UserOp: c.userOp, Unit: c.unit}
	if err := c.plan(c, stage, routes, plan); err != nil {
		return c.objection(pb.Failure_CAUSE_INVALID, err)
	}
	c.task.MinSurvivors = c.minSurvivors(routes.Team, plan)
	// A large call's plan makes way for that of its closing round. And below the minimum the check depends on the context,
	// which the next use does not share.
	if c.reuse.allowed && c.task.Small && !c.tooFew(routes.Team) {
		c.reuse.planned = routes
	}
	return nil
}

func (c *Call) tooFew(team *agree.Team) bool {
	return team.Group == agree.World && len(team.Members) < c.g.MinReplicas
}

// checkTeam returns why the members that remain cannot carry out the call.
func (c *Call) checkTeam(team *agree.Team) *pb.Failure {
	size, seen := len(team.Members), len(c.task.Team.Members)
	var text string
	switch {
	case c.kind.traits().pairwise && size < seen:
		text = fmt.Sprintf("the other end of %s has died or left", c.Describe())
	case c.root != noRoot && c.rootRank(team) < 0:
		text = fmt.Sprintf("the root of %s has died or left; call again with another", c.Describe())
		return &pb.Failure{Cause: pb.Failure_CAUSE_ROOT_LOST, Replica: self(team), Subjects: []uint32{uint32(c.root)}, Text: text}
	case c.tooFew(team) && !c.belowMinimum && !minimum.Waived(c.ctx):
		text = fmt.Sprintf("the job has %d replicas and needs %d; call Sync to wait for more", size, c.g.MinReplicas)
	case size < seen && c.options.RequireAll:
		text = fmt.Sprintf("%s needs all %d members and %d remain", c.Describe(), seen, size)
	case size < seen && c.kind.traits().byRank:
		text = fmt.Sprintf("%s was laid out for %d members and %d remain; lay it out again", c.Describe(), seen, size)
	default:
		return nil
	}
	remaining := setOf(team.Members)
	gone := slices.DeleteFunc(slices.Clone(c.task.Team.Members), func(id uint32) bool { return remaining[id] })
	return &pb.Failure{Cause: pb.Failure_CAUSE_RESIZED, Replica: self(team), Subjects: gone, Text: text}
}

func setOf(ids []uint32) map[uint32]bool {
	set := make(map[uint32]bool, len(ids))
	for _, id := range ids {
		set[id] = true
	}
	return set
}

// spec is that of the call's own collective among a team.
func (c *Call) spec(routes *actors.Routes) topology.Spec {
	spec := topology.Spec{
		Collective: c.kind.traits().collective, Algorithm: cmp.Or(c.options.Algorithm, c.g.Algorithm), Ordered: c.userOp != nil,
	}
	if c.root != noRoot {
		spec.Root = c.rootRank(routes.Team)
	}
	return spec
}
