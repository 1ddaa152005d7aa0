package collective

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rondo-go/rondo/tensor"
)

// StartAllReduceTensor starts an all-reduce whose members must also agree on the shape.
func (g *Group) StartAllReduceTensor(ctx context.Context, dst, src tensor.Tensor, op *Op, o Options) *Call {
	req := &Request{Shape: Shape{Kind: AllReduce, Type: src.DType(), Op: op, Options: o}}
	c := newCall(ctx, g, req.Kind, o)
	c.refuse(req.setTensors(dst, src))
	c.prepare(req)
	c.detail = fmt.Sprint("of shape ", src.Shape())
	c.start()
	return c
}

func (req *Request) setTensors(dst, src tensor.Tensor) (err error) {
	switch {
	case src.DType() == 0:
		req.Type = tensor.TypeUint8 // A call that is refused still needs a type to be prepared.
		return errors.New("src is the zero Tensor: give one with a type and a shape")
	case dst.DType() != src.DType() || !slices.Equal(dst.Shape(), src.Shape()):
		return fmt.Errorf("dst is %v%v and src is %v%v: give them one type and shape", dst.DType(), dst.Shape(), src.DType(), src.Shape())
	case dst.IsConstant():
		return errors.New("dst is a constant, which has no room for the result: make it with tensor.Zeros")
	}
	if req.Src, err = src.Bytes(); err != nil {
		return err
	}
	req.Dst, err = dst.Bytes()
	return err
}
