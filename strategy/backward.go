package strategy

import (
	"context"
	"fmt"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/tensor"
)

// AllReduceBackward is the backward rule of [Replica.AllReduce] under rondo.Sum
// or rondo.Mean. Given the gradient of each replica's loss with respect to the
// result, it returns that of all their losses with respect to this one's input.
func (r *Replica) AllReduceBackward(ctx context.Context, op rondo.Op, gradient tensor.Tensor) (tensor.Tensor, error) {
	if op != rondo.Sum && op != rondo.Mean {
		return tensor.Tensor{}, fmt.Errorf("strategy: an all-reduce with %v has no backward rule: use sum or mean", op)
	}
	return r.allReduceOne(ctx, op, gradient)
}

// AllGatherBackward is the backward rule of [Replica.AllGather]. length is that
// of this replica's input along the axis. If a replica whose input was gathered
// has died since, it fails with rondo.ErrResized.
func (r *Replica) AllGatherBackward(ctx context.Context, gradient tensor.Tensor, axis, length int) (tensor.Tensor, error) {
	shape := gradient.Shape()
	if axis < 0 || axis >= len(shape) {
		return tensor.Tensor{}, fmt.Errorf("strategy: a gradient of shape %v has no axis %d", shape, axis)
	}
	rank, lengths := r.Rank(), make([]int, r.Size())
	lengths[rank] = length
	sums, err := r.AllReduce(ctx, rondo.Sum, gradient, tensor.Vector(lengths...))
	if err != nil {
		return tensor.Tensor{}, err
	}
	lengths, _ = tensor.Values[int](sums[1])
	if total := sum(lengths); total != shape[axis] {
		return tensor.Tensor{}, fmt.Errorf("%w: the gradient is %d long on axis %d, and the replicas' inputs add up to %d",
			rondo.ErrResized, shape[axis], axis, total)
	}
	ranges := make([]tensor.Range, axis+1)
	for i := range ranges {
		ranges[i].End = shape[i]
	}
	start := sum(lengths[:rank])
	ranges[axis] = tensor.Range{Start: start, End: start + length}
	return sums[0].Slice(ranges...)
}
