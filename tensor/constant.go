package tensor

import (
	"fmt"
	"slices"

	"github.com/rondo-go/rondo/internal/bulk"
)

// Constant returns a tensor whose every element is value. It holds the value
// once, so its time and memory do not depend on the shape, and it stays that
// way when it is sliced, reshaped, cloned or encoded.
func Constant[T Element](value T, shape ...int) (Tensor, error) {
	return Fill(Scalar(value), shape...)
}

// Fill is [Constant] for a type known only at run time: it repeats the one
// element that value stores.
func Fill(value Tensor, shape ...int) (Tensor, error) {
	if _, err := count(value.dtype, shape); err != nil {
		return Tensor{}, err
	}
	if len(value.data) != value.dtype.Size() {
		return Tensor{}, fmt.Errorf("tensor: a constant is filled with one value, and %s has %d", value.kind(), value.Len())
	}
	return Tensor{dtype: value.dtype, constant: true, shape: slices.Clone(shape), data: alignedCopy(value.data)}, nil
}

// IsConstant reports whether t holds one value for all its elements. It does
// not look at the elements of a dense tensor.
func (t Tensor) IsConstant() bool { return t.constant }

// Stored returns the dense tensor that t keeps in memory: a copy of the value of
// a constant, as a scalar, and otherwise t itself. [Fill] turns such a scalar
// back into a constant.
func (t Tensor) Stored() Tensor {
	if !t.constant {
		return t
	}
	return Tensor{dtype: t.dtype, data: alignedCopy(t.data)}
}

// Dense returns t itself if it is dense, and expands a constant into new memory.
// Past 4 GiB it fails with [ErrTooLarge] before it allocates.
func (t Tensor) Dense() (Tensor, error) {
	if !t.constant && t.dtype.valid() {
		return t, nil
	}
	dense, err := Zeros(t.dtype, t.shape...)
	repeat(dense.data, t.data)
	return dense, err
}

// repeat fills dst with copies of element.
func repeat(dst, element []byte) {
	for n := copy(dst, element); n < len(dst); {
		n += bulk.Copy(dst[n:], dst[:n])
	}
}
