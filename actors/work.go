package actors

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/rondo-go/rondo/internal/agree"
	"github.com/rondo-go/rondo/internal/link"
	"github.com/rondo-go/rondo/internal/pool"
	"github.com/rondo-go/rondo/internal/vector"
	pb "github.com/rondo-go/rondo/messages"
	"github.com/rondo-go/rondo/reducers"
	"github.com/rondo-go/rondo/topology"
)

// confirmStage follows the stages that a task plans.
const confirmStage = math.MaxUint8

// noData stands for the buffers of a barrier. Nothing writes to it.
var noData = []vector.Vector{{}}

// work is a task as the ledger sees it. It has the reducer carry out one run for each stage.
//
// The ledger stops, undoes and adopts only while it installs a decision or is abandoned. The replica halts the reducer's
// runs before either, so those methods have the run and the buffers to themselves.
type work Task

// buffers are the vectors of a task's latest stage.
type buffers struct{ inputs, outputs []vector.Vector }

func (b *buffers) eachSaved(f func(*vector.Vector, *pool.Pool), p *pool.Pool) {
	for i := range b.inputs {
		if b.inputs[i].Saves {
			f(&b.inputs[i], p)
		}
	}
	for i := range b.outputs {
		if b.outputs[i].Saves {
			f(&b.outputs[i], p)
		}
	}
}

func (w *work) Start(team *agree.Team) *pb.Failure {
	if w.routes != nil {
		w.entry.redos++
		if meter := w.replica.w.Meter; meter != nil {
			meter.Redone()
		}
	}
	if w.routes = w.group.routesFor(team); w.routes == nil {
		return nil
	}
	return w.startStage(0)
}

func (w *work) startStage(stage int) *pb.Failure {
	if failure := w.Planner.Plan(stage, w.routes, &w.run.Plan); failure != nil {
		return failure
	}
	w.buffers.inputs = w.run.Inputs
	w.buffers.outputs = w.run.Outputs
	w.entry.algorithm = w.run.Algorithm
	w.entry.bytes = w.run.Bytes
	w.launch(uint32(stage))
	return nil
}

func (w *work) Confirm(*agree.Team) {
	w.run.Plan = reducers.Plan{Inputs: noData, Outputs: noData, Unit: 1}
	_ = w.routes.Route(&w.run.Plan, topology.Spec{Collective: topology.Barrier}, 0) // Any team that ran the call has a barrier.
	w.launch(confirmStage)
}

func (w *work) launch(stage uint32) {
	team := w.routes.Team
	w.run.Key = link.Key{Group: team.Group, Epoch: team.Epoch, Call: w.Number(), Stage: stage}
	w.run.Signature = w.Signature
	w.run.Entry = &w.Entry
	w.group.owner.reducer.Pass((*reducers.Start)(&w.run))
}

// finished goes on with a task whose run has come back.
func (r *replicaActor) finished(run *reducers.Finished) {
	w := run.Entry.Work.(*work)
	switch next := int(run.Stage) + 1; {
	case run.Err != nil:
		r.failed(w, run.Err)
	case run.Stage == confirmStage:
		r.ledger.Confirmed(&w.Entry)
	case next >= w.Stages:
		r.ledger.Computed(&w.Entry)
	default:
		if failure := w.startStage(next); failure != nil {
			r.ledger.Object(&w.Entry, failure)
		}
	}
}

func (r *replicaActor) failed(w *work, err error) {
	if _, opFailed := errors.AsType[*reducers.OpError](err); opFailed {
		r.ledger.Object(&w.Entry, &pb.Failure{Replica: r.id, Text: fmt.Sprintf("on replica %d, %v", r.id, err)})
	} else {
		r.ledger.Spoil(w.group.log)
	}
}

func (w *work) Stop() { w.run.Refund() }

func (w *work) Undo() { w.buffers.eachSaved((*vector.Vector).Restore, &w.replica.w.pool) }

func (w *work) AppendResult(buf []byte) []byte { return w.buffers.outputs[0].AppendStored(buf) }

func (w *work) Adopt(result []byte) { w.buffers.outputs[0].SetStored(result) }

func (w *work) Describe() string { return w.Planner.Describe() }

func (w *work) Return(outcome agree.Outcome) {
	worker := w.replica.w
	w.run.Refund()
	w.buffers.eachSaved((*vector.Vector).Release, &worker.pool)
	if (*Task)(w).passesOver(outcome.Failure) {
		w.group.owner.unmatch((*Task)(w))
		return
	}
	if worker.Meter != nil {
		worker.Meter.Called(w.Planner.Name(), time.Since(w.metered), outcome.Failure != nil)
	}
	w.group.owner.recordEnd((*Task)(w), outcome.Failure != nil)
	w.outcome.Team = outcome.Team
	w.outcome.Lost = outcome.Lost
	w.outcome.Failure = outcome.Failure
	(*Task)(w).finish(nil)
}
