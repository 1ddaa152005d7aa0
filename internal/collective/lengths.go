package collective

import (
	"fmt"
	"slices"

	"github.com/rondo-go/rondo/actors"
	"github.com/rondo-go/rondo/internal/kernel"
	"github.com/rondo-go/rondo/internal/vector"
	"github.com/rondo-go/rondo/reducers"
	"github.com/rondo-go/rondo/tensor"
	"github.com/rondo-go/rondo/topology"
)

// A call whose entries may differ in length has a first stage, in which each member learns those that it needs.

const (
	// maxEntry bounds what another member can make this one allocate.
	maxEntry = 1 << 40
	// lengthSize is the size of a length on the wire.
	lengthSize = 8
)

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

// swapNumbers plans a gather or an all-to-all of entries that have width numbers each. got is nil if this member
// receives none.
func swapNumbers(routes *actors.Routes, plan *reducers.Plan, spec topology.Spec, width int, sent, got []int64) error {
	plan.Inputs = vectorsOf(sent, width)
	plan.Outputs = vectorsOf(got, width)
	size := width * lengthSize
	plan.Entries = slices.Repeat([]int{size}, len(routes.Members))
	return routes.Route(plan, spec, size)
}

func vectorsOf(numbers []int64, width int) []vector.Vector {
	vectors := make([]vector.Vector, len(numbers)/width)
	for i := range vectors {
		vectors[i].Data = kernel.Bytes(numbers[i*width:][:width])
	}
	return vectors
}

// checkLength refuses a length that a member has announced.
func checkLength(rank int, length int64, t tensor.DType) error {
	if length < 0 || length > maxEntry/int64(t.Size()) {
		return fmt.Errorf("rank %d sends %d elements: an entry may have up to 1 TiB", rank, length)
	}
	return nil
}

// routeEntries completes a plan whose entries have the given lengths, which all members know.
func (c *Call) routeEntries(routes *actors.Routes, plan *reducers.Plan, lengths []int64, t tensor.DType) error {
	plan.Entries = make([]int, len(lengths))
	for rank, length := range lengths {
		if err := checkLength(rank, length, t); err != nil {
			return err
		}
		plan.Entries[rank] = int(length) * t.Size()
	}
	return routes.Route(plan, c.spec(routes), slices.Max(plan.Entries))
}
