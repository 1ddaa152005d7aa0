package tensor

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/rondo-go/rondo/internal/bulk"
)

// A Range selects the indices from Start up to, but not including, End. It will
// gain no fields, so Range{1, 3} is safe to write.
type Range struct{ Start, End int }

// Slice returns the part of t within the ranges, which apply to its first axes;
// the other axes are kept whole. The rank stays the same.
//
// A slice of a constant is a constant. A slice of a dense tensor shares its
// memory if the elements lie side by side, as they do when only the first axis
// is cut, and is a copy otherwise.
func (t Tensor) Slice(ranges ...Range) (Tensor, error) {
	if !t.dtype.valid() || len(ranges) > len(t.shape) {
		return Tensor{}, fmt.Errorf("tensor: cannot slice %s on %d axes", t.kind(), len(ranges))
	}
	part := t
	part.shape = t.Shape()
	for axis, r := range ranges {
		if r.Start < 0 || r.Start > r.End || r.End > t.shape[axis] {
			return Tensor{}, fmt.Errorf("tensor: range %d:%d does not fit axis %d of %s", r.Start, r.End, axis, t.kind())
		}
		part.shape[axis] = r.End - r.Start
	}
	if !t.constant {
		part.data = t.cut(ranges, part.Len()*t.dtype.Size())
	}
	return part, nil
}

// cut returns the size bytes of a dense tensor that lie within ranges.
func (t Tensor) cut(ranges []Range, size int) []byte {
	if size == 0 {
		return nil
	}
	for n := len(ranges); n > 0 && ranges[n-1] == (Range{End: t.shape[n-1]}); n-- {
		ranges = ranges[:n-1]
	}
	var out []byte
	eachRun(t.data, t.shape, ranges, func(run []byte) {
		if len(run) == size {
			out = slices.Clip(run)
			return
		}
		if out == nil {
			out = allocate(size)[:0]
		}
		out = bulk.Append(out, run)
	})
	return out
}

// eachRun visits, in order, the unbroken stretches of data within ranges.
func eachRun(data []byte, shape []int, ranges []Range, visit func([]byte)) {
	if len(ranges) == 0 {
		visit(data)
		return
	}
	r, stride := ranges[0], len(data)/shape[0]
	if len(ranges) == 1 {
		visit(data[r.Start*stride : r.End*stride])
		return
	}
	for i := r.Start; i < r.End; i++ {
		eachRun(data[i*stride:(i+1)*stride], shape[1:], ranges[1:], visit)
	}
}

// Concat joins tensors along an axis. They must agree in type and in the length
// of every other axis. Constants of one value give a constant; anything else
// gives a new dense tensor, of at most 4 GiB.
func Concat(axis int, parts ...Tensor) (Tensor, error) {
	shape, err := joinedShape(axis, parts)
	if err != nil {
		return Tensor{}, err
	}
	parts, first := slices.DeleteFunc(slices.Clone(parts), func(p Tensor) bool { return p.shape[axis] == 0 }), parts[0]
	if len(parts) > 0 {
		first = parts[0]
	}
	differs := func(p Tensor) bool { return !p.constant || !bytes.Equal(p.data, first.data) }
	if first.constant && !slices.ContainsFunc(parts, differs) {
		return Fill(first, shape...)
	}
	joined, err := Zeros(first.dtype, shape...)
	if err != nil {
		return Tensor{}, err
	}
	stride := product(shape[axis+1:]) * first.dtype.Size()
	for row, rest := 0, joined.data; len(rest) > 0; row++ {
		for _, p := range parts {
			n := p.shape[axis] * stride
			if p.constant {
				repeat(rest[:n], p.data)
			} else {
				bulk.Copy(rest, p.data[row*n:(row+1)*n])
			}
			rest = rest[n:]
		}
	}
	return joined, nil
}

func joinedShape(axis int, parts []Tensor) ([]int, error) {
	if len(parts) == 0 {
		return nil, errors.New("tensor: nothing to join")
	}
	first := parts[0]
	if axis < 0 || axis >= first.Rank() {
		return nil, fmt.Errorf("tensor: %s has no axis %d to join along", first.kind(), axis)
	}
	shape := first.Shape()
	for _, p := range parts[1:] {
		if p.dtype != first.dtype || p.Rank() != first.Rank() ||
			!slices.Equal(p.shape[:axis], shape[:axis]) || !slices.Equal(p.shape[axis+1:], shape[axis+1:]) {
			return nil, fmt.Errorf("tensor: cannot join %s and %s along axis %d", first.kind(), p.kind(), axis)
		}
		if p.shape[axis] > math.MaxInt-shape[axis] {
			return nil, fmt.Errorf("%w: the joined length of axis %d overflows an int", ErrTooLarge, axis)
		}
		shape[axis] += p.shape[axis]
	}
	return shape, nil
}
