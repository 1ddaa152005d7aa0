package reference

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/tensor"
)

// elementType is an element type with its serial reference.
type elementType[T rondo.Element] struct {
	ops []rondo.Op
	// draw gives values on which op is exact, so that any order agrees.
	draw func(r *rand.Rand, op rondo.Op) T
	// fold combines one element of each input, in order.
	fold func(op rondo.Op, column []T) T
}

// Type is a elementType of any element.
type Type interface {
	Ops() []rondo.Op
	check(ctx context.Context, g *rondo.Group, c Case) (Outcome, error)
}

func (ct elementType[T]) Ops() []rondo.Op { return ct.ops }

// Types holds every element type by its name.
var Types = map[string]Type{
	"bool": bools(), "int": integers[int](),
	"int8": integers[int8](), "int16": integers[int16](), "int32": integers[int32](), "int64": integers[int64](),
	"uint8": integers[uint8](), "uint16": integers[uint16](), "uint32": integers[uint32](Matrices), "uint64": integers[uint64](),
	"float16":  floats(func(x float64) tensor.Float16 { return tensor.ToFloat16(float32(x)) }, func(x tensor.Float16) float64 { return float64(x.Float32()) }),
	"bfloat16": floats(func(x float64) tensor.BFloat16 { return tensor.ToBFloat16(float32(x)) }, func(x tensor.BFloat16) float64 { return float64(x.Float32()) }),
	"float32":  floats(func(x float64) float32 { return float32(x) }, func(x float32) float64 { return float64(x) }),
	"float64":  floats(func(x float64) float64 { return x }, func(x float64) float64 { return x }),
}

// Matrices multiplies upper triangular 2×2 matrices, which do not commute,
// and whose 12 bytes do not divide a chunk.
var Matrices = rondo.NewOp("matrices", 3, multiply[uint32])

func multiply[T integer](dst, a, b []T) {
	for i := 0; i < len(dst); i += 3 {
		dst[i], dst[i+1], dst[i+2] = a[i]*b[i], a[i]*b[i+1]+a[i+1]*b[i+2], a[i+2]*b[i+2]
	}
}

// foldLeft combines values from left to right.
func foldLeft[T any](column []T, combine func(a, b T) T) T {
	acc := column[0]
	for _, x := range column[1:] {
		acc = combine(acc, x)
	}
	return acc
}

func bools() elementType[bool] {
	return elementType[bool]{
		ops:  []rondo.Op{rondo.And, rondo.Or, rondo.Xor},
		draw: func(r *rand.Rand, op rondo.Op) bool { return (r.IntN(4) == 0) != (op == rondo.And) },
		fold: func(op rondo.Op, column []bool) bool {
			switch op {
			case rondo.And:
				return !slices.Contains(column, false)
			case rondo.Or:
				return slices.Contains(column, true)
			}
			return foldLeft(column, func(a, b bool) bool { return a != b })
		},
	}
}

type integer interface {
	int | int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
}

func integers[T integer](more ...rondo.Op) elementType[T] {
	combine := map[rondo.Op]func(a, b T) T{
		rondo.Sum: func(a, b T) T { return a + b }, rondo.Prod: func(a, b T) T { return a * b },
		rondo.Min: func(a, b T) T { return min(a, b) }, rondo.Max: func(a, b T) T { return max(a, b) },
		rondo.And: func(a, b T) T { return a & b }, rondo.Or: func(a, b T) T { return a | b }, rondo.Xor: func(a, b T) T { return a ^ b },
	}
	return elementType[T]{
		ops: append(more, rondo.Sum, rondo.Prod, rondo.Min, rondo.Max, rondo.And, rondo.Or, rondo.Xor),
		draw: func(r *rand.Rand, op rondo.Op) T {
			if op == rondo.Prod { // Even factors would soon leave only zeros.
				return T(r.Uint64() | 1)
			}
			return T(r.Uint64())
		},
		fold: func(op rondo.Op, column []T) T { return foldLeft(column, combine[op]) },
	}
}

func floats[T rondo.Element](narrow func(float64) T, widen func(T) float64) elementType[T] {
	add := func(a, b float64) float64 { return a + b }
	combine := map[rondo.Op]func(a, b float64) float64{
		rondo.Sum: add, rondo.Mean: add, rondo.Prod: func(a, b float64) float64 { return a * b },
		rondo.Min: func(a, b float64) float64 { return min(a, b) }, rondo.Max: func(a, b float64) float64 { return max(a, b) },
	}
	factors := []float64{1, -1, 2, -2, 0.5}
	return elementType[T]{
		ops: []rondo.Op{rondo.Sum, rondo.Prod, rondo.Min, rondo.Max, rondo.Mean},
		draw: func(r *rand.Rand, op rondo.Op) T {
			if op == rondo.Prod {
				return narrow(factors[r.IntN(len(factors))])
			}
			// Sums of these need more bits than a half has, so rounding twice would show.
			return narrow(float64(r.IntN(4001) - 2000))
		},
		fold: func(op rondo.Op, column []T) T {
			acc := widen(column[0])
			for _, x := range column[1:] {
				acc = combine[op](acc, widen(x))
			}
			if op == rondo.Mean {
				acc /= float64(len(column))
			}
			return narrow(acc)
		},
	}
}

// reduce is the serial reference for equally long inputs.
func (ct elementType[T]) reduce(op rondo.Op, inputs [][]T) []T {
	out := slices.Clone(inputs[0])
	if op == Matrices {
		for _, input := range inputs[1:] {
			acc := any(out).([]uint32)
			multiply(acc, acc, any(input).([]uint32))
		}
		return out
	}
	column := make([]T, len(inputs))
	for i := range out {
		for rank, input := range inputs {
			column[rank] = input[i]
		}
		out[i] = ct.fold(op, column)
	}
	return out
}
