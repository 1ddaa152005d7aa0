package tensor

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/rondo-go/rondo/internal/bulk"
	"github.com/rondo-go/rondo/internal/raw"
)

// A Tensor is an array of one element type with any number of axes, laid out in
// row-major order. With no axes it is a scalar.
//
// Like a slice, it is small and refers to its elements: copies of a Tensor
// share them, and so do most tensors derived from it. Its type and shape never
// change. The zero Tensor has no type and no elements, and operations on it
// return errors.
type Tensor struct {
	dtype    DType
	constant bool
	shape    []int  // checked by count, and never written afterwards
	data     []byte // aligned for dtype; one element if constant
}

// New returns a tensor of the given shape over values, which it does not copy.
// The empty shape is that of a scalar.
func New[T Element](values []T, shape ...int) (Tensor, error) {
	dtype := DTypeOf[T]()
	n, err := count(dtype, shape)
	if err != nil {
		return Tensor{}, err
	}
	if n != len(values) {
		return Tensor{}, fmt.Errorf("tensor: shape %v needs %d elements, got %d", shape, n, len(values))
	}
	return Tensor{dtype: dtype, shape: slices.Clone(shape), data: raw.Bytes(values)}, nil
}

// Vector returns a tensor with one axis over values, which it does not copy.
func Vector[T Element](values ...T) Tensor {
	return Tensor{dtype: DTypeOf[T](), shape: []int{len(values)}, data: raw.Bytes(values)}
}

// Scalar returns a tensor with no axes that holds value.
func Scalar[T Element](value T) Tensor {
	return Tensor{dtype: DTypeOf[T](), data: raw.Bytes([]T{value})}
}

// Zeros returns a new dense tensor of zeros, of at most 4 GiB.
func Zeros(dtype DType, shape ...int) (Tensor, error) {
	n, err := count(dtype, shape)
	if err != nil {
		return Tensor{}, err
	}
	size := n * dtype.Size()
	if int64(size) > maxBytes {
		return Tensor{}, fmt.Errorf("%w: the elements of %v%v take %d bytes, and the limit is %d GiB; work on slices of it",
			ErrTooLarge, dtype, shape, size, maxBytes>>30)
	}
	return Tensor{dtype: dtype, shape: slices.Clone(shape), data: allocate(size)}, nil
}

// FromBytes is the inverse of [Tensor.Bytes]. The tensor shares data, unless
// data is not aligned for the type and has to be copied.
func FromBytes(dtype DType, data []byte, shape ...int) (Tensor, error) {
	n, err := count(dtype, shape)
	if err != nil {
		return Tensor{}, err
	}
	if size := n * dtype.Size(); size != len(data) {
		return Tensor{}, fmt.Errorf("tensor: %v%v needs %d bytes, got %d", dtype, shape, size, len(data))
	}
	if dtype == TypeBool {
		if i := slices.IndexFunc(data, func(b byte) bool { return b > 1 }); i >= 0 {
			return Tensor{}, fmt.Errorf("tensor: byte %d of a bool tensor is %d, not 0 or 1", i, data[i])
		}
	}
	if !raw.Aligned(data, dtype.Size()) {
		data = alignedCopy(data)
	}
	return Tensor{dtype: dtype, shape: slices.Clone(shape), data: slices.Clip(data)}, nil
}

// DType returns the type of the elements.
func (t Tensor) DType() DType { return t.dtype }

// Shape returns a new slice with the length of each axis, outermost first.
func (t Tensor) Shape() []int { return append([]int{}, t.shape...) }

// Rank returns the number of axes.
func (t Tensor) Rank() int { return len(t.shape) }

// Len returns the number of elements.
func (t Tensor) Len() int {
	if !t.dtype.valid() {
		return 0
	}
	return product(t.shape)
}

// Bytes returns the memory of a dense tensor, without copying it. A constant is
// expanded first, as by [Tensor.Dense].
func (t Tensor) Bytes() ([]byte, error) {
	dense, err := t.Dense()
	return dense.data, err
}

// Values returns the elements of a dense tensor in row-major order, without
// copying them. A constant is expanded first, as by [Tensor.Dense]. T must be
// the tensor's element type.
func Values[T Element](t Tensor) ([]T, error) {
	if err := t.holds(DTypeOf[T]()); err != nil {
		return nil, err
	}
	data, err := t.Bytes()
	return raw.Slice[T](data), err
}

// At returns one element, given its index on each axis. It expands nothing.
func At[T Element](t Tensor, index ...int) (T, error) {
	var none T
	if err := t.holds(DTypeOf[T]()); err != nil {
		return none, err
	}
	if len(index) != len(t.shape) {
		return none, fmt.Errorf("tensor: %s needs %d indices, got %v", t.kind(), len(t.shape), index)
	}
	offset := 0
	for axis, i := range index {
		if i < 0 || i >= t.shape[axis] {
			return none, fmt.Errorf("tensor: index %v is outside %s", index, t.kind())
		}
		offset = offset*t.shape[axis] + i
	}
	if t.constant {
		offset = 0
	}
	return raw.Slice[T](t.data)[offset], nil
}

// Clone returns a copy that shares no elements with t. A constant stays one.
func (t Tensor) Clone() Tensor {
	t.data = alignedCopy(t.data)
	return t
}

// Equal reports whether t and u have the same type, shape and bits in every
// element, so a NaN equals itself and 0 differs from -0. It expands nothing.
func (t Tensor) Equal(u Tensor) bool {
	switch {
	case t.dtype != u.dtype || !slices.Equal(t.shape, u.shape):
		return false
	case t.Len() == 0:
		return true
	case t.constant == u.constant:
		return bulk.Equal(t.data, u.data)
	case u.constant:
		t, u = u, t
	}
	// u repeats its first element if it equals itself shifted by one.
	size := len(t.data)
	return bytes.Equal(t.data, u.data[:size]) && bulk.Equal(u.data[size:], u.data[:len(u.data)-size])
}

func (t Tensor) holds(dtype DType) error {
	if t.dtype != dtype {
		return fmt.Errorf("tensor: asked for %v elements of %s", dtype, t.kind())
	}
	return nil
}
