package workload

import (
	"fmt"
	"math"
	"reflect"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/tensor"
)

// arithmetic is an op on a type, with a plain loop that says what it must give.
type arithmetic[T rondo.Element] struct {
	// op is zero for a user's op, which is made of combine.
	op    rondo.Op
	width int
	// value makes an element of random bits. Floats are small integers, so that
	// the order of a sum does not matter.
	value   func(bits uint64) T
	combine func(dst, a, b []T)
	divide  func(sum T, terms int) T // only for a mean
	near    func(a, b T) bool        // only where results are rounded
}

// The indexes of the arithmetics that a plan treats specially.
const (
	compressible = iota
	rounding
	quantized
)

var arithmetics = []interface {
	fmt.Stringer
	prepare(*call) *trial
}{
	compressible: builtIn(rondo.Sum, small[float32], add),
	rounding: &arithmetic[float32]{
		op: rondo.Sum, width: 1, combine: elementwise(add[float32]),
		value: func(bits uint64) float32 { return float32(bits%1000) / 7 },
		near:  func(a, b float32) bool { return math.Abs(float64(a-b)) < 0.01 },
	},
	// This one travels as int8. Its values are from 1 to 1.5, so a sum s has at most s terms, and as many roundings of
	// a little over 1/254 of 1.5 s.
	quantized: &arithmetic[float32]{
		op: rondo.Sum, width: 1, combine: elementwise(add[float32]),
		value: func(bits uint64) float32 { return 1 + float32(bits%1000)/2000 },
		near:  func(got, s float32) bool { return math.Abs(float64(got-s)) < float64(s*1.5*s/240) },
	},
	&arithmetic[float64]{
		op: rondo.Mean, width: 1, value: small[float64], combine: elementwise(add[float64]),
		divide: func(sum float64, terms int) float64 { return sum / float64(terms) },
	},
	builtIn(rondo.Sum, wrapped[uint64], add),
	builtIn(rondo.Prod, func(bits uint64) int32 { return int32(bits) | 1 }, func(a, b int32) int32 { return a * b }),
	builtIn(rondo.Max, wrapped[int64], func(a, b int64) int64 { return max(a, b) }),
	builtIn(rondo.Xor, wrapped[uint8], func(a, b uint8) uint8 { return a ^ b }),
	builtIn(rondo.Xor, func(bits uint64) bool { return bits&1 == 1 }, func(a, b bool) bool { return a != b }),
	builtIn(rondo.Sum,
		func(bits uint64) tensor.Float16 { return tensor.ToFloat16(small[float32](bits)) },
		func(a, b tensor.Float16) tensor.Float16 { return tensor.ToFloat16(a.Float32() + b.Float32()) }),
	&arithmetic[uint16]{width: 3, value: wrapped[uint16], combine: multiplyTriangles[uint16]},
	&arithmetic[float64]{width: 3, value: small[float64], combine: multiplyTriangles[float64]},
}

type number interface {
	uint8 | uint16 | int64 | uint64 | float32 | float64
}

func add[T number](a, b T) T          { return a + b }
func small[T number](bits uint64) T   { return T(bits % 8) }
func wrapped[T number](bits uint64) T { return T(bits) }

func builtIn[T rondo.Element](op rondo.Op, value func(uint64) T, combine func(a, b T) T) *arithmetic[T] {
	return &arithmetic[T]{op: op, width: 1, value: value, combine: elementwise(combine)}
}

func elementwise[T rondo.Element](combine func(a, b T) T) func(dst, a, b []T) {
	return func(dst, a, b []T) {
		for i := range dst {
			dst[i] = combine(a[i], b[i])
		}
	}
}

// multiplyTriangles multiplies 3 × 3 matrices that have ones on the diagonal and
// zeros below it, each given by its other three entries. That is associative and
// does not commute, and its records divide no power of two.
func multiplyTriangles[T number](dst, a, b []T) {
	for i := 0; i < len(dst); i += 3 {
		corner := a[i+2] + b[i+2] + a[i]*b[i+1]
		dst[i] = a[i] + b[i]
		dst[i+1] = a[i+1] + b[i+1]
		dst[i+2] = corner
	}
}

func (a *arithmetic[T]) String() string { return fmt.Sprintf("%v by %v", tensor.DTypeOf[T](), a.op) }

// makeOp returns the op to pass. A user's op panics if it is broken.
func (a *arithmetic[T]) makeOp(broken bool) rondo.Op {
	if a.op != (rondo.Op{}) {
		return a.op
	}
	return rondo.NewOp("triangles", a.width, func(dst, x, y []T) {
		checkAligned(dst, x, y)
		if broken {
			panic("broken on purpose")
		}
		a.combine(dst, x, y)
	})
}

func checkAligned[T rondo.Element](all ...[]T) {
	for _, s := range all {
		if address := reflect.ValueOf(s).Pointer(); address%reflect.TypeFor[T]().Size() != 0 {
			abort(fmt.Errorf("the user's code was given a %T at %#x, which is not aligned", s, address))
		}
	}
}

// values returns the records that a seed stands for.
func (a *arithmetic[T]) values(seed uint64, records int) []T {
	values := make([]T, records*a.width)
	for i := range values {
		seed = seed*6364136223846793005 + 1442695040888963407
		values[i] = a.value(seed ^ seed>>32)
	}
	return values
}

// fold combines so many terms from left to right. No terms give zeros.
func (a *arithmetic[T]) fold(terms, records int, term func(i int) []T) []T {
	if terms == 0 {
		return make([]T, records*a.width)
	}
	total := term(0)
	for i := 1; i < terms; i++ {
		a.combine(total, total, term(i))
	}
	for i := 0; a.divide != nil && i < len(total); i++ {
		total[i] = a.divide(total[i], terms)
	}
	return total
}

func (a *arithmetic[T]) compare(got, want []T) error {
	if len(got) != len(want) {
		return fmt.Errorf("got %d elements, want %d", len(got), len(want))
	}
	for i := range want {
		if got[i] != want[i] && (a.near == nil || !a.near(got[i], want[i])) {
			return fmt.Errorf("element %d of %d is %v, want %v", i, len(want), got[i], want[i])
		}
	}
	return nil
}
