package rondo

import (
	"context"

	"github.com/rondo-go/rondo/internal/collective"
	"github.com/rondo-go/rondo/internal/kernel"
	"github.com/rondo-go/rondo/tensor"
)

// Requests and results are filled in place. Copying a struct whose fields were just written stalls the processor, and a
// few such copies cost as much as a small call's messages.

// fill gives a call's arguments to the engine, which knows elements only by their tensor.DType.
func fill[T Element](req *collective.Request, kind collective.Kind, dst, src []T, op Op, root int) {
	req.Kind = kind
	req.Type = tensor.DTypeOf[T]()
	req.Op = op.op
	req.Root = root
	req.Dst = kernel.Bytes(dst)
	req.Src = kernel.Bytes(src)
}

func bytesOfEach[T Element](bufs [][]T) [][]byte {
	each := make([][]byte, len(bufs))
	for i, buf := range bufs {
		each[i] = kernel.Bytes(buf)
	}
	return each
}

func (g *Group) run(ctx context.Context, req *collective.Request, opts []CallOption) (result Result, err error) {
	if len(opts) > 0 {
		req.Options = applyOptions(opts)
	}
	var r collective.Result
	if err = g.core().Run(ctx, req, &r); err != nil {
		err = publicError(err)
	}
	g.convert(&r, &result)
	return result, err
}

func (g *Group) start(ctx context.Context, req *collective.Request, opts []CallOption) *Handle {
	req.Options = applyOptions(opts)
	return &Handle{group: g, call: g.core().Start(ctx, req)}
}
