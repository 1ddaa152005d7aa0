package collective

import (
	"errors"
	"fmt"

	"github.com/rondo-go/rondo/internal/kernel"
	"github.com/rondo-go/rondo/internal/vector"
	"github.com/rondo-go/rondo/tensor"
)

// A call takes its caller's buffers and op here, and is refused if they do not fit.

func (c *Call) setArithmetic(t tensor.DType, count int, op *Op) {
	var err error
	c.dtype = t
	c.count = count
	c.op = op
	c.arithmetic, err = op.on(t, c.options.Compress, count)
	c.refuse(err)
}

// checkPart refuses a part of the data that would cut a record of the op.
func (c *Call) checkPart(count int) {
	if c.ok() && c.userOp != nil {
		_, err := c.op.custom(c.dtype, count)
		c.refuse(err)
	}
}

// vector presents the caller's memory in the type that the call works in.
func (c *Call) vector(data []byte) vector.Vector {
	return vector.Vector{Data: data, Stored: c.dtype, Wire: c.wire}
}

func (c *Call) setInput(t tensor.DType, src []byte, op *Op) {
	c.setArithmetic(t, len(src)/t.Size(), op)
	c.vectors[0] = c.vector(src)
	c.read = src
}

// setOutput takes a destination as long as the input.
func (c *Call) setOutput(dst []byte) {
	src := &c.vectors[0]
	if len(dst) != len(src.Data) {
		c.refuse(fmt.Errorf("dst has %d elements and src has %d: make them equally long", len(dst)/c.dtype.Size(), c.count))
	}
	c.refuse(share(src, dst))
	c.vectors[1] = c.vector(dst)
	c.written = dst
}

// share lets an output begin where an input does, by having the input saved.
func share(input *vector.Vector, output []byte) error {
	if !kernel.Overlap(input.Data, output) {
		return nil
	}
	if &input.Data[0] != &output[0] {
		return errors.New("dst overlaps src in part: use the same slice, or separate ones")
	}
	input.Saves = true
	return nil
}
