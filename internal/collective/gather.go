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
)

// exchange is a call whose receivers learn the lengths first, in a stage of its own, unless they are all equal.
type exchange struct {
	dst     Entries // By the ranks that the caller saw; nil if this member receives nothing.
	src     [][]byte
	lengths []int64 // Of what comes from each member of the present team.
	// shared has the lengths that all members plan by: those of an all-to-all are padded to the longest. It is nil if only
	// the root knows any.
	shared []int64
	pairs  []int64 // What the first stage of an all-to-all has brought.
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
	switch {
	case c.options.EqualLengths:
		e.lengths = slices.Repeat([]int64{int64(c.count)}, len(routes.Members))
		e.shared = e.lengths
	case stage == 0:
		return e.planLengths(c, routes, plan)
	case c.kind == AllToAll:
		e.readPairs()
		plan.Padded = true
	}
	plan.Inputs = make([]vector.Vector, len(e.src))
	for i, src := range e.src {
		plan.Inputs[i].Data = src
	}
	if err := e.makeRoom(c, routes.Team, plan); err != nil {
		return err
	}
	if e.shared == nil {
		return routes.Route(plan, c.spec(routes), lengthSize)
	}
	return c.routeEntries(routes, plan, e.shared, c.dtype)
}

func (e *exchange) planLengths(c *Call, routes *actors.Routes, plan *reducers.Plan) (err error) {
	spec := c.spec(routes)
	mine := make([]int64, len(e.src))
	for i, src := range e.src {
		mine[i] = int64(len(src) / c.dtype.Size())
	}
	e.lengths = nil
	e.shared = nil
	switch {
	case c.kind == AllToAll:
		e.pairs = make([]int64, 2*len(mine))
		return swapNumbers(routes, plan, spec, 2, eachWithLongest(mine), e.pairs)
	case c.kind == Gather && !routes.Relays(spec, lengthSize):
		// Only the root needs the lengths, so the others can send their entries straight after them.
		if e.dst != nil {
			e.lengths = make([]int64, len(routes.Members))
		}
		return swapNumbers(routes, plan, spec, 1, mine, e.lengths)
	}
	e.lengths, err = shareNumbers(routes, plan, mine...)
	e.shared = e.lengths
	return err
}

// eachWithLongest pairs each length with the longest. From the pairs that it receives, every member of an all-to-all
// learns the longest entry of all, and so all choose the same algorithm.
func eachWithLongest(lengths []int64) []int64 {
	longest := slices.Max(lengths)
	pairs := make([]int64, 0, 2*len(lengths))
	for _, length := range lengths {
		pairs = append(pairs, length, longest)
	}
	return pairs
}

func (e *exchange) readPairs() {
	e.lengths = make([]int64, len(e.pairs)/2)
	for rank := range e.lengths {
		e.lengths[rank] = e.pairs[2*rank]
	}
	e.shared = slices.Repeat([]int64{slices.Max(e.pairs)}, len(e.lengths))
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
		if err := checkLength(seenRank, length, c.dtype); err != nil {
			return err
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
