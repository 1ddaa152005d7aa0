package tensor

import (
	"errors"
	"fmt"
	"math"
	"slices"
)

const (
	maxRank = 32
	// maxBytes is the most memory that is allocated on the word of a shape.
	maxBytes int64 = 4 << 30
)

// ErrTooLarge is the cause when a tensor is past one of the package's limits.
var ErrTooLarge = errors.New("tensor too large")

// count checks a shape and returns its number of elements. An axis of length 0
// does not excuse the others from fitting, so no stride can overflow.
func count(dtype DType, shape []int) (int, error) {
	if !dtype.valid() {
		return 0, fmt.Errorf("tensor: %v is not an element type; was the tensor ever set?", dtype)
	}
	if len(shape) > maxRank {
		return 0, fmt.Errorf("%w: %d axes, and the limit is %d", ErrTooLarge, len(shape), maxRank)
	}
	room := math.MaxInt / dtype.Size()
	for _, length := range shape {
		if length < 0 {
			return 0, fmt.Errorf("tensor: shape %v has an axis of negative length", shape)
		}
		if length > room {
			return 0, fmt.Errorf("%w: the size of %v%v overflows an int", ErrTooLarge, dtype, shape)
		}
		room /= max(length, 1)
	}
	return product(shape), nil
}

func product(shape []int) int {
	n := 1
	for _, length := range shape {
		n *= length
	}
	return n
}

// Reshape returns the same elements under another shape, without copying them.
// One axis may be given as -1, to have its length worked out.
func (t Tensor) Reshape(shape ...int) (Tensor, error) {
	want := slices.Clone(shape)
	open := slices.Index(want, -1)
	if open >= 0 {
		want[open] = 1
		if slices.Contains(want, -1) {
			return Tensor{}, fmt.Errorf("tensor: shape %v leaves more than one axis open", shape)
		}
	}
	n, err := count(t.dtype, want)
	if err != nil {
		return Tensor{}, err
	}
	if open >= 0 {
		if n == 0 {
			return Tensor{}, fmt.Errorf("tensor: any length fits the open axis of %v; give it", shape)
		}
		want[open] = t.Len() / n
		n *= want[open]
	}
	if n != t.Len() {
		return Tensor{}, fmt.Errorf("tensor: cannot reshape %s, which has %d elements, to %v", t.kind(), t.Len(), shape)
	}
	t.shape = want
	return t, nil
}
