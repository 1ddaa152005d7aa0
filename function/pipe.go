package function

import (
	"context"
	"fmt"

	"github.com/rondo-go/rondo/actors"
	"github.com/rondo-go/rondo/internal/agree"
	"github.com/rondo-go/rondo/internal/vector"
	pb "github.com/rondo-go/rondo/messages"
	"github.com/rondo-go/rondo/reducers"
	"github.com/rondo-go/rondo/topology"
)

// pipeGroups marks the ID of a pipe's group. Those of other subgroups have the
// top bit set, and the world's is 1.
const pipeGroups = 1 << 62

// A pipe carries bytes one way between two devices, as broadcasts in a group of
// the two. So they travel as any collective's do: in chunks, over the best
// link, and again if a link breaks.
type pipe struct {
	group    *actors.Group
	from, to device
}

func openPipe(r *actors.Replica, from, to device) *pipe {
	id := pipeGroups | uint64(from.replica)<<31 | uint64(to.replica)
	return &pipe{r.Open(id, agree.World, 1, []uint32{from.replica, to.replica}), from, to}
}

// passage is one end of one call on a pipe.
type passage struct {
	actors.Call
	pipe   *pipe
	buffer [1]vector.Vector
}

// begin starts to send data, or at the other end to fill it. It cannot be
// cancelled, which would cost the whole job a view change.
func (p *pipe) begin(data []byte) *passage {
	c := &passage{pipe: p, buffer: [1]vector.Vector{{Data: data}}}
	c.Task, c.Stages, c.Record.Signature = c, 1, uint64(len(data))
	p.group.Begin(context.Background(), &c.Call, false)
	return c
}

func (c *passage) wait() error {
	outcome, err := c.Wait()
	if err == nil && outcome.Failure != nil {
		return fmt.Errorf("%w: %s broke off: %s", ErrDeviceLost, c.Describe(), outcome.Failure.GetText())
	}
	return err
}

// Plan implements actors.Task.
func (c *passage) Plan(_ int, team *actors.Team, plan *reducers.Plan) *pb.Failure {
	failure := &pb.Failure{Replica: team.Members[team.Rank], Text: "one of the two has died or left the job"}
	if len(team.Members) < 2 {
		return failure
	}
	if team.Rank == 0 {
		plan.Inputs = c.buffer[:]
		c.Record.MinSurvivors = 2 // A sender has its result at once, which shows nothing of the receiver.
	} else {
		plan.Outputs = c.buffer[:]
	}
	if err := team.Route(plan, topology.Spec{Collective: topology.Broadcast}, c.buffer[0].Size()); err != nil {
		failure.Text = err.Error()
		return failure
	}
	return nil
}

// Describe implements actors.Task.
func (c *passage) Describe() string {
	return fmt.Sprintf("the transfer of a tensor from %v to %v", c.pipe.from.name, c.pipe.to.name)
}

// Name implements actors.Task.
func (c *passage) Name() string { return "FunctionTransfer" }
