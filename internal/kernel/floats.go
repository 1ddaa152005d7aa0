package kernel

import (
	"math"

	"github.com/rondo-go/rondo/internal/raw"
)

type float interface{ float32 | float64 }

func floatLoops[T float]() [numOps]Func {
	return [numOps]Func{Sum: sumFloats[T], Prod: prodFloats[T], Min: minFloats[T], Max: maxFloats[T]}
}

func sumFloats[T float](dst, a, b []byte) {
	d, x, y := operands[T](dst, a, b)
	x, y = x[:len(d)], y[:len(d)]
	for i := range d {
		d[i] = settle(x[i]+y[i], x[i], y[i])
	}
}

func prodFloats[T float](dst, a, b []byte) {
	d, x, y := operands[T](dst, a, b)
	x, y = x[:len(d)], y[:len(d)]
	for i := range d {
		d[i] = settle(x[i]*y[i], x[i], y[i])
	}
}

func minFloats[T float](dst, a, b []byte) {
	d, x, y := operands[T](dst, a, b)
	x, y = x[:len(d)], y[:len(d)]
	for i := range d {
		d[i] = settle(min(x[i], y[i]), x[i], y[i])
	}
}

func maxFloats[T float](dst, a, b []byte) {
	d, x, y := operands[T](dst, a, b)
	x, y = x[:len(d)], y[:len(d)]
	for i := range d {
		d[i] = settle(max(x[i], y[i]), x[i], y[i])
	}
}

func divide[T float](dst, src []byte, n int) {
	checkLengths(len(src) == len(dst))
	d, x, y := Slice[T](dst), source[T](src), T(n)
	for i := range d {
		d[i] = settle(x[i]/y, x[i], y)
	}
}

// settle returns r, the result of an operation on a and b, with the bits that
// the package promises. Those of a NaN would otherwise depend on the processor
// and on the order in which the compiler placed the operands.
func settle[T float](r, a, b T) T {
	if r == r { //nolint:gocritic // math.IsNaN would convert, and stop this being inlined.
		return r
	}
	return nanOf(a, b)
}

// nanOf returns the NaN that an operation on a and b gives.
func nanOf[T float](a, b T) T {
	switch {
	case math.IsNaN(float64(a)):
		return quiet(a)
	case math.IsNaN(float64(b)):
		return quiet(b)
	default:
		return quiet(T(math.Inf(-1)))
	}
}

// quiet sets the highest bit of the fraction of x.
func quiet[T float](x T) T {
	if raw.Size[T]() == 4 {
		return T(math.Float32frombits(math.Float32bits(float32(x)) | 1<<22))
	}
	return T(math.Float64frombits(math.Float64bits(float64(x)) | 1<<51))
}
