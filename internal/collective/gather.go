package collective

import (
	"errors"
	"fmt"
	"slices"

	"github.com/rondo-go/rondo/actors"
	"github.com/rondo-go/rondo/internal/agree"
	"github.com/rondo-go/rondo/internal/extent"
	"github.com/rondo-go/rondo/internal/kernel"
	"github.com/rondo-go/rondo/internal/vector"
	"github.com/rondo-go/rondo/reducers"
	"github.com/rondo-go/rondo/tensor"
	"github.com/rondo-go/rondo/topology"
)

// maxEntry bounds what another member can make this one allocate.
const maxEntry = 1 << 40

// exchange is a call whose receivers learn the lengths first, in a stage of its own, unless they are all equal.
type exchange struct {
	dst     Entries // By the ranks that the caller saw; nil if this member receives nothing.
	src     [][]byte
	lengths []int64 // Of what comes from each member of the present team.
	// kept is the member's rank if its own entry is what it sends itself, and so keeps its values, or else -1.
	kept int
}

func (c *Call) exchange(req *Request) {
	e := &exchange{src: [][]byte{req.Src}, kept: -1}
	c.dtype = req.Type
	c.plan = e.plan
	c.more = e.use
	switch c.kind {
	case Gather:
		c.setRoot(req.Root)
	case AllToAll:
		e.src = req.Parts
		c.checkEntries("src", len(e.src))
	}
	if c.kind != Gather || c.isRoot {
		e.dst = req.Entries
		c.checkEntries("dst", e.dst.Len())
		c.succeeded = func(*agree.Team) { e.dst.Commit() }
	}
	if !c.ok() {
		return
	}
	if e.dst != nil {
		own, sent := e.dst.Entry(c.seen.Rank), e.src[min(c.seen.Rank, len(e.src)-1)]
		if len(sent) > 0 && cap(own) > 0 && &own[:1][0] == &sent[0] {
			e.kept = c.seen.Rank
		}
	}
	if !c.options.EqualLengths {
		c.task.Stages = 2
		return
	}
	c.count = len(e.src[0]) / c.dtype.Size()
	if slices.ContainsFunc(e.src, func(part []byte) bool { return len(part) != len(e.src[0]) }) {
		c.refuse(errors.New("the entries of src differ in length: make them equal, or leave EqualLengths out"))
	}
}

func (c *Call) checkEntries(name string, entries int) {
	if c.ok() && entries != len(c.seen.Members) {
		c.refuse(fmt.Errorf("%s has %d entries: it needs one for each of the %d members", name, entries, len(c.seen.Members)))
	}
}

// use counts the list of entries too, since the call fills that in.
func (e *exchange) use() extent.Use {
	use := extent.Use{Reads: extent.OfEach(e.src)}
	if e.dst == nil {
		return use
	}
	use.Writes = append(use.Writes, e.dst.List())
	for rank := range e.dst.Len() {
		if rank != e.kept {
			use.Writes = append(use.Writes, extent.Of(e.dst.Entry(rank)))
		}
	}
	return use
}

func (e *exchange) plan(c *Call, stage int, routes *actors.Routes, plan *reducers.Plan) error {
	if c.options.EqualLengths {
		e.lengths = slices.Repeat([]int64{int64(c.count)}, len(routes.Members))
	} else if stage == 0 {
		return e.planLengths(c, routes, plan)
	}
	plan.Inputs = make([]vector.Vector, len(e.src))
	for i, src := range e.src {
		plan.Inputs[i].Data = src
	}
	if err := e.makeRoom(c, routes.Team, plan); err != nil {
		return err
	}
	typical := 0 // Only an all-gather tells every member the same lengths.
	if c.kind.traits().collective == topology.AllGather {
		typical = int(slices.Max(e.lengths)) * c.dtype.Size()
	}
	return routes.Route(plan, c.spec(routes), typical)
}

func (e *exchange) planLengths(c *Call, routes *actors.Routes, plan *reducers.Plan) (err error) {
	mine := make([]int64, len(e.src))
	for i, src := range e.src {
		mine[i] = int64(len(src) / c.dtype.Size())
	}
	if c.kind.traits().collective == topology.AllGather {
		e.lengths, err = shareNumbers(routes, plan, mine...)
		return err
	}
	e.lengths = make([]int64, len(routes.Members))
	plan.Inputs = vectorOfEach(mine)
	if e.dst != nil {
		plan.Outputs = vectorOfEach(e.lengths)
	}
	return routes.Route(plan, c.spec(routes), 0)
}

// shareNumbers plans a stage that fills all with every member's own numbers, by rank. An all-reduce takes fewer messages
// than an all-gather of so little.
func shareNumbers(routes *actors.Routes, plan *reducers.Plan, own ...int64) (all []int64, err error) {
	mine := make([]int64, len(own)*len(routes.Members))
	copy(mine[len(own)*routes.Rank:], own)
	all = make([]int64, len(mine))
	*plan = reducers.Plan{
		Inputs: []vector.Vector{{Data: kernel.Bytes(mine)}}, Outputs: []vector.Vector{{Data: kernel.Bytes(all)}},
		Combine: kernel.Binary(kernel.Sum, tensor.TypeInt64), Unit: cacheLine,
	}
	return all, routes.Route(plan, topology.Spec{Collective: topology.AllReduce}, plan.Inputs[0].Size())
}

func vectorOfEach(values []int64) []vector.Vector {
	vectors := make([]vector.Vector, len(values))
	for i := range values {
		vectors[i].Data = kernel.Bytes(values[i : i+1])
	}
	return vectors
}

// makeRoom finds memory for what each member of the team sends.
func (e *exchange) makeRoom(c *Call, team *agree.Team, plan *reducers.Plan) error {
	if e.dst == nil {
		return nil
	}
	var apart [][]byte // What must not overlap.
	var grown [][]byte // Entries that grow into their spare capacity.
	for seenRank, id := range c.seen.Members {
		rank := len(plan.Outputs)
		if rank == len(team.Members) || team.Members[rank] != id {
			e.dst.Reserve(seenRank, 0)
			continue
		}
		length := e.lengths[rank]
		if length < 0 || length > maxEntry/int64(c.dtype.Size()) {
			return fmt.Errorf("rank %d sends %d elements: an entry may have up to 1 TiB", seenRank, length)
		}
		output := e.dst.Reserve(seenRank, int(length))
		plan.Outputs = append(plan.Outputs, vector.Vector{Data: output})
		apart = append(apart, output)
		if entry := e.dst.Entry(seenRank); seenRank != e.kept && len(entry) < len(output) && len(output) <= cap(entry) {
			grown = append(grown, output)
		}
	}
	if err := c.claimOutputs(grown); err != nil {
		return err
	}
	return keepApart(c, plan, team.Rank, apart)
}

// keepApart checks that outputs overlap nothing but the input that they replace.
func keepApart(c *Call, plan *reducers.Plan, ownRank int, outputs [][]byte) error {
	overlapping := extent.AnyOverlap(extent.OfEach(outputs))
	for i := range plan.Inputs {
		input, replacement := &plan.Inputs[i], ownRank
		if c.kind == AllToAll {
			replacement = i
		}
		for rank, output := range outputs {
			if kernel.Overlap(input.Data, output) && (rank != replacement || share(input, output) != nil) {
				overlapping = true
			}
		}
	}
	if overlapping {
		return errors.New("an entry of dst overlaps src or another entry: give each its own memory, with its capacity cut to fit")
	}
	return nil
}
