package rondo

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rondo-go/rondo/actors"
	"github.com/rondo-go/rondo/internal/bulk"
	"github.com/rondo-go/rondo/internal/extent"
	"github.com/rondo-go/rondo/internal/kernel"
	"github.com/rondo-go/rondo/internal/vector"
	"github.com/rondo-go/rondo/reducers"
	"github.com/rondo-go/rondo/tensor"
	"github.com/rondo-go/rondo/topology"
)

var (
	allGatherKind = newKind("AllGather", topology.AllGather, false)
	gatherKind    = newKind("Gather", topology.Gather, false)
	allToAllKind  = newKind("AllToAll", topology.AllToAll, true)
)

// AllGather sets dst[r], on every member, to the src of rank r. Lengths may
// differ by rank, and nobody need know them.
//
// dst has Size entries. Each is refilled as append(dst[r][:0], ...) would, so it
// may be nil, and its memory is used if it is large enough; src may be the
// member's own entry. The entry of a member that is gone becomes empty.
func AllGather[T Element](ctx context.Context, g *Group, dst [][]T, src []T, opts ...CallOption) (Result, error) {
	return allGather(ctx, g, allGatherKind, dst, src, opts).run()
}

// StartAllGather is [AllGather] in the background.
func StartAllGather[T Element](ctx context.Context, g *Group, dst [][]T, src []T, opts ...CallOption) *Handle {
	return allGather(ctx, g, allGatherKind, dst, src, opts).start()
}

func allGather[T Element](ctx context.Context, g *Group, k *kind, dst [][]T, src []T, opts []CallOption) *call {
	return exchangeOf(newCall(ctx, g, k, opts), dst, [][]T{src}, true)
}

// Gather is [AllGather] with a result for the root only. Other members' dst is
// ignored, and may be nil. If the root is lost it fails with [ErrRootLost].
func Gather[T Element](ctx context.Context, g *Group, dst [][]T, src []T, root int, opts ...CallOption) (Result, error) {
	return gather(ctx, g, dst, src, root, opts).run()
}

// StartGather is [Gather] in the background.
func StartGather[T Element](ctx context.Context, g *Group, dst [][]T, src []T, root int, opts ...CallOption) *Handle {
	return gather(ctx, g, dst, src, root, opts).start()
}

func gather[T Element](ctx context.Context, g *Group, dst [][]T, src []T, root int, opts []CallOption) *call {
	c := newCall(ctx, g, gatherKind, opts)
	c.setRoot(root)
	return exchangeOf(c, dst, [][]T{src}, c.ok() && c.isRoot())
}

// AllToAll sends src[r] to rank r, and sets dst[r] to what rank r sent. Both
// have Size entries, whose lengths may all differ. dst is refilled as in
// [AllGather], and may be src.
//
// The entries belong to ranks, so if any member is gone it fails with [ErrResized].
func AllToAll[T Element](ctx context.Context, g *Group, dst, src [][]T, opts ...CallOption) (Result, error) {
	return allToAll(ctx, g, dst, src, opts).run()
}

// StartAllToAll is [AllToAll] in the background.
func StartAllToAll[T Element](ctx context.Context, g *Group, dst, src [][]T, opts ...CallOption) *Handle {
	return allToAll(ctx, g, dst, src, opts).start()
}

func allToAll[T Element](ctx context.Context, g *Group, dst, src [][]T, opts []CallOption) *call {
	c := newCall(ctx, g, allToAllKind, opts)
	c.checkEntries("src", len(src))
	return exchangeOf(c, dst, src, true)
}

func (c *call) checkEntries(name string, entries int) {
	if c.ok() && entries != len(c.seen.ids) {
		c.refuse(fmt.Errorf("%s has %d entries: it needs one for each of the %d members", name, entries, len(c.seen.ids)))
	}
}

// exchange is a call whose receivers learn the lengths first, in a stage of its own.
type exchange[T Element] struct {
	dst      [][]T // by the ranks that the caller saw; nil if this member receives nothing
	src      [][]byte
	lengths  []int64 // of what comes from each member of the present team
	received [][]T   // what dst becomes if the call succeeds
	// kept is the member's rank if its own entry is what it sends itself, and so keeps
	// its values, or else -1.
	kept int
}

func exchangeOf[T Element](c *call, dst, src [][]T, receives bool) *call {
	e := &exchange[T]{src: bytesOfEach(src), kept: -1}
	c.dtype, c.Stages, c.plan = tensor.DTypeOf[T](), 2, e.plan
	c.more = e.use
	if receives {
		c.checkEntries("dst", len(dst))
		e.dst, c.succeeded = dst, func(*view) { copy(dst, e.received) }
	}
	if receives && c.ok() {
		own, sent := dst[c.seen.Rank], src[min(c.seen.Rank, len(src)-1)]
		if len(sent) > 0 && extent.Of(own[:cap(own)]).Start == extent.Of(sent).Start {
			e.kept = c.seen.Rank
		}
	}
	return c
}

// use counts the list of entries too, since the call fills that in.
func (e *exchange[T]) use() extent.Use {
	use := extent.Use{Reads: extent.OfEach(e.src), Writes: []extent.Extent{extent.Of(e.dst)}}
	for rank, entry := range e.dst {
		if rank != e.kept {
			use.Writes = append(use.Writes, extent.Of(entry))
		}
	}
	return use
}

func (e *exchange[T]) plan(c *call, stage int, team *actors.Team, plan *reducers.Plan) error {
	if stage == 0 {
		return e.planLengths(c, team, plan)
	}
	plan.Inputs = make([]vector.Vector, len(e.src))
	for i, src := range e.src {
		plan.Inputs[i].Data = src
	}
	if err := e.makeRoom(c, team, plan); err != nil {
		return err
	}
	typical := 0 // Only an all-gather tells every member the same lengths.
	if c.kind.collective == topology.AllGather {
		typical = int(slices.Max(e.lengths)) * c.dtype.Size()
	}
	return team.Route(plan, c.spec(team), typical)
}

func (e *exchange[T]) planLengths(c *call, team *actors.Team, plan *reducers.Plan) (err error) {
	if c.kind.collective == topology.AllGather {
		e.lengths, err = shareLengths(team, plan, len(e.src[0])/c.dtype.Size())
		return err
	}
	mine := make([]int64, len(e.src))
	for i, src := range e.src {
		mine[i] = int64(len(src) / c.dtype.Size())
	}
	plan.Inputs, e.lengths = vectorOfEach(mine), make([]int64, len(team.Members))
	if e.dst != nil {
		plan.Outputs = vectorOfEach(e.lengths)
	}
	return team.Route(plan, c.spec(team), 0)
}

// shareLengths plans a stage that fills lengths with every member's own, by
// rank. An all-reduce takes fewer messages than an all-gather of so little.
func shareLengths(team *actors.Team, plan *reducers.Plan, own int) (lengths []int64, err error) {
	size := len(team.Members)
	mine, lengths := make([]int64, size), make([]int64, size)
	mine[team.Rank] = int64(own)
	plan.Inputs, plan.Outputs = []vector.Vector{{Data: kernel.Bytes(mine)}}, []vector.Vector{{Data: kernel.Bytes(lengths)}}
	plan.Combine, plan.Unit = kernel.Binary(kernel.Sum, tensor.TypeInt64), cacheLine
	return lengths, team.Route(plan, topology.Spec{Collective: topology.AllReduce}, 8*size)
}

func vectorOfEach(values []int64) []vector.Vector {
	vectors := make([]vector.Vector, len(values))
	for i := range values {
		vectors[i].Data = kernel.Bytes(values[i : i+1])
	}
	return vectors
}

// maxEntry bounds what another member can make this one allocate.
const maxEntry = 1 << 40

// makeRoom finds memory for what each member of the team sends.
func (e *exchange[T]) makeRoom(c *call, team *actors.Team, plan *reducers.Plan) error {
	if e.dst == nil {
		return nil
	}
	e.received = make([][]T, len(e.dst))
	var apart [][]byte // what must not overlap
	var grown [][]byte // entries that grow into their spare capacity
	for seenRank, id := range c.seen.Members {
		e.received[seenRank] = e.dst[seenRank][:0]
		rank := len(plan.Outputs)
		if rank == len(team.Members) || team.Members[rank] != id {
			continue
		}
		length := e.lengths[rank]
		if length < 0 || length > maxEntry/int64(c.dtype.Size()) {
			return fmt.Errorf("rank %d sends %d elements: an entry may have up to 1 TiB", seenRank, length)
		}
		e.received[seenRank] = bulk.Resize(e.received[seenRank], int(length))
		output := kernel.Bytes(e.received[seenRank])
		plan.Outputs, apart = append(plan.Outputs, vector.Vector{Data: output}), append(apart, output)
		if entry := e.dst[seenRank]; seenRank != e.kept && len(entry) < int(length) && int(length) <= cap(entry) {
			grown = append(grown, output)
		}
	}
	if err := c.claimOutputs(grown); err != nil {
		return err
	}
	return keepApart(c, plan, team.Rank, apart)
}

// keepApart checks that outputs overlap nothing but the input that they replace.
func keepApart(c *call, plan *reducers.Plan, ownRank int, outputs [][]byte) error {
	overlapping := extent.AnyOverlap(extent.OfEach(outputs))
	for i := range plan.Inputs {
		input, replacement := &plan.Inputs[i], ownRank
		if c.kind == allToAllKind {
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
