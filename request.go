package rondo

import (
	"context"

	"github.com/rondo-go/rondo/internal/collective"
	"github.com/rondo-go/rondo/internal/kernel"
	"github.com/rondo-go/rondo/tensor"
)

// request gives a call's arguments to the engine, which knows elements only by their tensor.DType.
func request[T Element](kind collective.Kind, dst, src []T, op Op, root int) collective.Request {
	shape := collective.Shape{Kind: kind, Type: tensor.DTypeOf[T](), Op: op.op, Root: root}
	return collective.Request{Shape: shape, Dst: kernel.Bytes(dst), Src: kernel.Bytes(src)}
}

func bytesOfEach[T Element](bufs [][]T) [][]byte {
	each := make([][]byte, len(bufs))
	for i, buf := range bufs {
		each[i] = kernel.Bytes(buf)
	}
	return each
}

func (g *Group) run(ctx context.Context, req *collective.Request, opts []CallOption) (Result, error) {
	if len(opts) > 0 {
		req.Options = applyOptions(opts)
	}
	result, err := g.core().Run(ctx, req)
	return g.result(result), publicError(err)
}

func (g *Group) start(ctx context.Context, req *collective.Request, opts []CallOption) *Handle {
	req.Options = applyOptions(opts)
	return &Handle{group: g, call: g.core().Start(ctx, req)}
}
