package collective

import (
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

// A Call is one collective at one replica, from its arguments to its result.
type Call struct {
	task actors.Task
	signature
	ctx context.Context
	g   *Group
	// seen is the members that the arguments refer to. It is nil if no other member will hear of the call.
	seen   *agree.Team
	isRoot bool
	// belowMinimum lets the call run in a world that is smaller than its minimum.
	belowMinimum bool
	// someIdle says that there are fewer shards than members, so that some send nothing.
	someIdle bool

	footprint
	claim extent.Claim

	arithmetic
	vectors [2]vector.Vector // An input and an output, for the calls that have one of each.
	// plan fills in a stage, after the checks that all calls share.
	plan func(c *Call, stage int, routes *actors.Routes, plan *reducers.Plan) error
	// succeeded, if set, runs in Wait.
	succeeded func(among *agree.Team)
	reuse     reuse

	refusal      error // Why this member would not make the call.
	refusalCause pb.Failure_Cause
	ended        *agree.Team // The members that the call ended among, if it tells.
}

var lastAlgorithm = slices.Max(topology.Algorithms())

// newCall prepares a call. Unless c.ok, the caller need only pass it on.
func newCall(ctx context.Context, g *Group, kind Kind, o Options) *Call {
	c := &Call{ctx: ctx, g: g, signature: signature{kind: kind, options: o, root: noRoot, count: -1}}
	c.unit = cacheLine
	c.task.Stages = 1
	c.seen, c.refusal = g.usable()
	if ctx == nil {
		c.ctx = context.Background()
		c.refuse(errors.New("the context is nil: use context.Background"))
	}
	if o.Algorithm > lastAlgorithm {
		c.refuse(fmt.Errorf("there is no %v: give Using one of package topology's constants", o.Algorithm))
	}
	if o.Compress != 0 && kind != AllReduce && kind != AllReduceFused {
		c.refuse(errors.New("only an all-reduce can be compressed: leave Compress out"))
	}
	return c
}

func (c *Call) ok() bool { return c.refusal == nil }

// refuse makes the call fail on every member because of a bad argument, unless err is nil.
func (c *Call) refuse(err error) {
	if err != nil && c.ok() {
		c.refusal = err
		c.refusalCause = pb.Failure_CAUSE_INVALID
	}
}

// fail is refuse for an error from the user's own code.
func (c *Call) fail(err error) {
	if c.ok() {
		c.refusal = err
	}
}

// refuseLocally makes the call fail on this member alone, since it is not known who else would take part.
func (c *Call) refuseLocally(err error) {
	if c.seen != nil {
		c.seen = nil
		c.refusal = err
	}
}

func (c *Call) setRoot(root int) {
	if !c.ok() {
		return
	}
	id, err := c.g.identify(c.seen, root, c.options.ByID)
	if err != nil {
		c.refuse(fmt.Errorf("the root is %w", err))
		return
	}
	c.root = int64(id)
	c.isRoot = id == self(c.seen)
}

// seal completes the task, and reports whether there is one to carry out.
func (c *Call) seal() bool {
	if c.seen == nil {
		return false
	}
	if !c.kind.traits().pairwise {
		c.task.Team = c.seen
		if c.options.RequireAll || c.kind.traits().byRank {
			c.needs = c.seen.Members
		}
	}
	c.task.Planner = c
	c.task.Signature = c.hash()
	return c.admit()
}

// admit claims the call's buffers, and turns a refusal into an objection. It reports whether the call goes on.
func (c *Call) admit() bool {
	c.claimBuffers()
	if c.ok() {
		return true
	}
	if c.kind == RecvAny {
		c.refuseLocally(invalidf("rondo: RecvAny: %w", c.refusal))
		return false
	}
	c.task.Signature = 0
	// A refusal that comes of an ended context is left to count as a cancellation.
	if !errors.Is(c.refusal, c.ctx.Err()) {
		c.task.Objection = c.objection(c.refusalCause, c.refusal)
	}
	return true
}

func (c *Call) objection(cause pb.Failure_Cause, err error) *pb.Failure {
	id := self(c.seen)
	return &pb.Failure{Cause: cause, Replica: id, Text: fmt.Sprintf("%v on replica %d: %v", c.kind, id, err)}
}

// run makes the call and waits for it.
func (c *Call) run() (result Result, err error) {
	if !c.seal() {
		return Result{}, c.refusal
	}
	c.g.opened(c, false)
	outcome, err := c.g.replica.Run(c.ctx, &c.task)
	err = c.conclude(outcome, err, &result)
	return result, err
}

// start makes the call in the background.
func (c *Call) start() {
	if c.sealForBackground() {
		c.g.replica.Start(c.ctx, &c.task)
	}
}

func (c *Call) sealForBackground() bool {
	if !c.seal() {
		return false
	}
	c.task.InBackground()
	c.g.opened(c, true)
	return true
}

// Wait returns the result of a call from [Group.Start]. One goroutine calls it, once.
func (c *Call) Wait() (result Result, err error) {
	if c.seen == nil {
		return Result{}, c.refusal
	}
	outcome, err := c.task.Wait()
	err = c.conclude(outcome, err, &result)
	return result, err
}

// Done returns a channel that is closed once Wait would not block. Call release after Wait.
// Both are nil for a call that was never begun.
func (c *Call) Done() (done <-chan struct{}, release func() bool) {
	if c.seen == nil {
		return nil, nil
	}
	return c.task.Signal(), c.task.SignalOnEnd()
}

func (c *Call) conclude(outcome *agree.Outcome, err error, result *Result) error {
	c.g.claims.Release(&c.claim)
	if err != nil {
		c.g.returned(c, 0, false)
		return err
	}
	result.Lost = outcome.Lost
	if c.ended = outcome.Team; c.ended != nil {
		result.Epoch = c.ended.Epoch
	}
	number := c.task.Number()
	if outcome.Failure != nil {
		c.g.returned(c, number, false)
		return newError(outcome.Failure, c.refusal, c.seen)
	}
	result.Contributors = c.ended.Members
	if k := c.kind.traits().collective; k == topology.Broadcast || k == topology.Scatter {
		rank := c.rootRank(c.ended)
		result.Contributors = c.ended.Members[rank : rank+1 : rank+1]
	}
	if c.succeeded != nil {
		c.succeeded(c.ended)
	}
	c.g.returned(c, number, c.reuse.allowed && c.retire())
	return nil
}

// rootRank returns -1 if the root is not in the team.
func (c *Call) rootRank(team *agree.Team) int {
	if c.kind.traits().pairwise {
		return 0
	}
	return slices.Index(team.Members, uint32(c.root))
}
