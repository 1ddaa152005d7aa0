package rondo

import (
	"context"

	"github.com/rondo-go/rondo/tensor"
)

// AllReduceTensor is [AllReduce] for tensors, whose type need not be known until the program runs. dst is dense, has the
// type and shape of src, and may be src. Members whose shapes differ get [ErrMismatch], even if their lengths agree.
// A constant src is expanded.
func AllReduceTensor(ctx context.Context, g *Group, dst, src tensor.Tensor, op Op, opts ...CallOption) (Result, error) {
	return StartAllReduceTensor(ctx, g, dst, src, op, opts...).Wait()
}

// StartAllReduceTensor is [AllReduceTensor] in the background.
func StartAllReduceTensor(ctx context.Context, g *Group, dst, src tensor.Tensor, op Op, opts ...CallOption) *Handle {
	return &Handle{group: g, call: g.core().StartAllReduceTensor(ctx, dst, src, op.op, applyOptions(opts))}
}
