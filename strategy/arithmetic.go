package strategy

import (
	"fmt"
	"slices"

	"github.com/rondo-go/rondo/internal/bulk"
	"github.com/rondo-go/rondo/internal/kernel"
	"github.com/rondo-go/rondo/tensor"
)

// This is the little arithmetic that reductions along an axis and the tape need.
// It returns new tensors, and keeps constants as one value.

func isHalf(t tensor.DType) bool { return t == tensor.TypeFloat16 || t == tensor.TypeBFloat16 }

func isFloat(t tensor.DType) bool {
	return isHalf(t) || t == tensor.TypeFloat32 || t == tensor.TypeFloat64
}

// stored returns the memory that a valid tensor keeps.
func stored(t tensor.Tensor) []byte {
	data, _ := t.Stored().Bytes()
	return data
}

// mapped returns a tensor like t, of a given type, whose elements fn makes from
// t's. It is given them in pieces, since a kernel cannot be preempted.
func mapped(t tensor.Tensor, to tensor.DType, fn func(dst, src []byte)) tensor.Tensor {
	kept := t.Stored()
	src := stored(t)
	dst := bulk.Make[byte](kept.Len() * to.Size())
	bulk.Each(kept.Len(), func(start, end int) {
		fn(dst[start*to.Size():end*to.Size()], src[start*t.DType().Size():end*t.DType().Size()])
	})
	// Neither fails, since the length fits the shape and the shape is t's own.
	result, _ := tensor.FromBytes(to, dst, kept.Shape()...)
	if t.IsConstant() {
		result, _ = tensor.Fill(result, t.Shape()...)
	}
	return result
}

// widen turns half precision into float32, and leaves other types alone.
func widen(t tensor.Tensor) tensor.Tensor {
	if !isHalf(t.DType()) {
		return t
	}
	return mapped(t, tensor.TypeFloat32, func(dst, src []byte) { kernel.Widen(t.DType(), dst, src) })
}

// narrow undoes widen.
func narrow(t tensor.Tensor, to tensor.DType) tensor.Tensor {
	if !isHalf(to) {
		return t
	}
	return mapped(t, to, func(dst, src []byte) { kernel.Narrow(to, dst, src) })
}

// divide takes float32 or float64.
func divide(t tensor.Tensor, n int) tensor.Tensor {
	return mapped(t, t.DType(), func(dst, src []byte) { kernel.Divide(t.DType(), dst, src, n) })
}

// add takes numbers of one type and shape.
func add(a, b tensor.Tensor) (_ tensor.Tensor, err error) {
	if a.IsConstant() != b.IsConstant() {
		if a, err = a.Dense(); err != nil {
			return a, err
		}
		if b, err = b.Dense(); err != nil {
			return b, err
		}
	}
	sum := kernel.Binary(kernel.Sum, a.DType())
	rest := stored(b)
	return mapped(a, a.DType(), func(dst, src []byte) {
		sum(dst, src, rest[:len(src)])
		rest = rest[len(src):]
	}), nil
}

// filledLike returns a constant with the shape and the float type of t.
func filledLike(t tensor.Tensor, value float32) tensor.Tensor {
	scalar := narrow(tensor.Scalar(value), t.DType())
	if t.DType() == tensor.TypeFloat64 {
		scalar = tensor.Scalar(float64(value))
	}
	filled, _ := tensor.Fill(scalar, t.Shape()...)
	return filled
}

// sumAxis takes numbers, and an axis that they have.
func sumAxis(t tensor.Tensor, axis int) (tensor.Tensor, error) {
	sum, length := kernel.Binary(kernel.Sum, t.DType()), t.Shape()[axis]
	shape := slices.Delete(t.Shape(), axis, axis+1)
	if t.IsConstant() {
		return tensor.Fill(mapped(t.Stored(), t.DType(), func(total, power []byte) {
			for n := length; n > 0; n >>= 1 {
				if n&1 == 1 {
					sum(total, total, power)
				}
				sum(power, power, power)
			}
		}), shape...)
	}
	result, err := tensor.Zeros(t.DType(), shape...)
	if err != nil || t.Len() == 0 {
		return result, err
	}
	row := t.DType().Size()
	for _, n := range shape[axis:] {
		row *= n
	}
	src := stored(t)
	for total := range slices.Chunk(stored(result), row) {
		for range length {
			bulk.Each(row, func(start, end int) { sum(total[start:end], total[start:end], src[start:end]) })
			src = src[row:]
		}
	}
	return result, nil
}

// kindOf returns the type and shape of t, in words.
func kindOf(t tensor.Tensor) string { return fmt.Sprint(t.DType(), t.Shape()) }

func sameKind(a, b tensor.Tensor) bool {
	return a.DType() == b.DType() && slices.Equal(a.Shape(), b.Shape())
}

func sum(numbers []int) (total int) {
	for _, n := range numbers {
		total += n
	}
	return total
}
