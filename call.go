package rondo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rondo-go/rondo/actors"
	"github.com/rondo-go/rondo/internal/agree"
	"github.com/rondo-go/rondo/internal/extent"
	"github.com/rondo-go/rondo/internal/vector"
	pb "github.com/rondo-go/rondo/messages"
	"github.com/rondo-go/rondo/reducers"
	"github.com/rondo-go/rondo/topology"
)

// call is one collective, from its arguments to its result.
type call struct {
	actors.Call
	particulars
}

// particulars is a call as its maker sees it.
type particulars struct {
	signature
	ctx      context.Context
	g        *Group
	seen     *view // the members that the arguments refer to; nil if the call cannot be made
	blocking bool
	// belowMinimum lets the call run in a world that is smaller than its minimum.
	belowMinimum bool
	// someIdle says that there are fewer shards than members, so that some send nothing.
	someIdle bool

	footprint
	claim extent.Claim

	arithmetic
	vectors [2]vector.Vector // an input and an output, for the calls that have one of each
	// plan fills in a stage, after the checks that all calls share.
	plan func(c *call, stage int, team *actors.Team, plan *reducers.Plan) error
	// succeeded, if set, runs in Wait.
	succeeded func(among *view)

	refusal error // why this member would not make the call
	ended   *view // the members that the call ended among, if it tells
}

// newCall prepares a call. Unless c.ok, the caller need only pass it on.
func newCall(ctx context.Context, g *Group, k *kind, opts []CallOption) *call {
	c := g.blankCall()
	c.ctx, c.g, c.kind, c.root, c.count, c.Stages, c.unit = ctx, g, k, -1, -1, 1, cacheLine
	c.seen, c.refusal = g.usable()
	if ctx == nil {
		c.ctx = context.Background()
		c.refuse(errors.New("the context is nil: use context.Background"))
	}
	if len(opts) > 0 {
		c.setOptions(opts)
	}
	return c
}

func (c *call) ok() bool { return c.refusal == nil }

// refuse makes the call fail on every member, unless err is nil.
func (c *call) refuse(err error) { c.refusal = cmp.Or(c.refusal, err) }

// setRoot takes a root by its rank.
func (c *call) setRoot(rank int) {
	switch {
	case !c.ok():
	case rank < 0 || rank >= len(c.seen.ids):
		c.refuse(fmt.Errorf("the root is %d, but ranks run from 0 to %d", rank, len(c.seen.ids)-1))
	default:
		c.root = c.seen.ids[rank]
	}
}

func (c *call) isRoot() bool { return c.root == c.seen.ids[c.seen.Rank] }

func (c *call) self() uint32 { return c.seen.Members[c.seen.Rank] }

func (c *call) begin(blocking bool) {
	if c.seen == nil {
		return
	}
	if c.requireAll || c.kind.byRank {
		c.needs = c.seen.ids
	}
	c.claimBuffers()
	// A refusal that comes of an ended context is left to count as a cancellation.
	if c.ok() {
		c.Record.Signature = c.hash()
	} else if !errors.Is(c.refusal, c.ctx.Err()) {
		c.Record.Objection = c.objection(c.refusal)
	}
	c.Task, c.blocking = c, blocking
	c.g.opened(c)
	c.g.group.Begin(c.ctx, &c.Call, blocking)
}

func (c *call) objection(err error) *pb.Failure {
	return &pb.Failure{Replica: c.self(), Text: fmt.Sprintf("%s on replica %d: %v", c.kind.name, c.self(), err)}
}

// run makes the call and waits for it.
func (c *call) run() (Result, error) {
	c.begin(true)
	return c.wait()
}

// start makes the call in the background.
func (c *call) start() *Handle {
	c.begin(false)
	return &Handle{call: c}
}

func (c *call) wait() (Result, error) {
	if c.seen == nil {
		return Result{}, c.refusal
	}
	outcome, err := c.Wait()
	c.g.claims.Release(&c.claim)
	if err != nil {
		c.g.returned(0, nil)
		return Result{}, err
	}
	c.ended = c.g.returned(c.Record.Number(), outcome.Team)
	result := Result{Lost: toIDs(outcome.Lost)}
	if c.ended != nil {
		result.Epoch = c.ended.Epoch
	}
	if outcome.Failure != nil {
		return result, &callError{outcome.Failure, c.refusal}
	}
	result.Contributors = c.ended.ids
	if k := c.kind.collective; k == topology.Broadcast || k == topology.Scatter {
		rank := slices.Index(c.ended.ids, c.root)
		result.Contributors = c.ended.ids[rank : rank+1 : rank+1]
	}
	if c.succeeded != nil {
		c.succeeded(c.ended)
	}
	return result, nil
}

// Name implements actors.Task.
func (c *call) Name() string { return c.kind.name }

// Plan implements actors.Task.
func (c *call) Plan(stage int, team *actors.Team, plan *reducers.Plan) *pb.Failure {
	if failure := c.checkTeam(team.Team); failure != nil {
		return failure
	}
	plan.Combine, plan.Unit = c.combine, c.unit
	if err := c.plan(c, stage, team, plan); err != nil {
		return c.objection(err)
	}
	c.Record.MinSurvivors = c.minSurvivors(team, plan.Schedule)
	return nil
}

// checkTeam returns why the members that remain cannot carry out the call.
func (c *call) checkTeam(team *agree.Team) *pb.Failure {
	size, seen, minimum := len(team.Members), len(c.seen.Members), c.g.settings.minReplicas
	cause, text := pb.Failure_CAUSE_RESIZED, ""
	switch {
	case c.kind == transferKind && size < seen:
		text = fmt.Sprintf("the other end of %s has died or left", c.Describe())
	case c.root >= 0 && size < seen && !slices.Contains(team.Members, uint32(c.root)):
		cause, text = pb.Failure_CAUSE_ROOT_LOST, fmt.Sprintf("the root of %s has died or left; call again with another", c.Describe())
	case team.Group == agree.World && size < minimum && !c.belowMinimum:
		text = fmt.Sprintf("the job has %d replicas and needs %d; call Sync to wait for more", size, minimum)
	case size < seen && c.requireAll:
		text = fmt.Sprintf("%s needs all %d members and %d remain", c.Describe(), seen, size)
	case size < seen && c.kind.byRank:
		text = fmt.Sprintf("%s was laid out for %d members and %d remain; lay it out again", c.Describe(), seen, size)
	default:
		return nil
	}
	return &pb.Failure{Cause: cause, Replica: c.self(), Text: text}
}

// spec is that of the call's own collective among a team.
func (c *call) spec(team *actors.Team) topology.Spec {
	spec := topology.Spec{Collective: c.kind.collective, Algorithm: cmp.Or(c.algorithm, c.g.settings.algorithm), Ordered: c.ordered}
	if c.root >= 0 {
		spec.Root = slices.Index(team.Members, uint32(c.root))
	}
	return spec
}
