package rondo

import (
	"errors"
	"fmt"
	"strings"

	"github.com/rondo-go/rondo/internal/kernel"
	"github.com/rondo-go/rondo/tensor"
)

// Element is the type of a buffer's elements: bool, int, a sized integer,
// float32, float64, [tensor.Float16] or [tensor.BFloat16].
type Element interface{ tensor.Element }

// Op says how a reduction combines elements. Ops can be compared with ==.
type Op struct{ op *op }

type op struct {
	name string
	hash uint64

	// A built-in op has these.
	kernel kernel.Op
	mean   bool

	// A user-defined op has these.
	dtype   tensor.DType
	width   int
	combine kernel.Func
}

func builtIn(name string, k kernel.Op) Op {
	return Op{&op{name: name, hash: hashString(name), kernel: k, mean: name == "mean"}}
}

// The built-in ops. Half-precision values accumulate in float32 and round once.
var (
	Sum  = builtIn("sum", kernel.Sum)   // integers wrap
	Prod = builtIn("prod", kernel.Prod) // integers wrap
	Min  = builtIn("min", kernel.Min)   // as Go's min: a NaN anywhere gives NaN
	Max  = builtIn("max", kernel.Max)   // as Go's max
	Mean = builtIn("mean", kernel.Sum)  // the sum over the number of contributors; floats only
	And  = builtIn("and", kernel.And)   // logical on bool, bitwise on integers
	Or   = builtIn("or", kernel.Or)     // likewise
	Xor  = builtIn("xor", kernel.Xor)   // likewise
)

// ParseOp returns the built-in op of a name, in any case. It also takes
// "product", and "avg" or "average" for the mean.
func ParseOp(name string) (Op, error) {
	ops := map[string]Op{"product": Prod, "avg": Mean, "average": Mean}
	var names []string
	for _, o := range []Op{Sum, Prod, Min, Max, Mean, And, Or, Xor} {
		ops[o.String()], names = o, append(names, o.String())
	}
	if o, ok := ops[strings.ToLower(strings.TrimSpace(name))]; ok {
		return o, nil
	}
	return Op{}, fmt.Errorf("rondo: unknown op %q: use one of %s", name, strings.Join(names, ", "))
}

// maxRecord is the size of the largest record of a user-defined op.
const maxRecord = 256 << 10

// NewOp defines an op on records of width elements, of up to 256 KiB. All
// members must give it the same name.
//
// combine sets dst to a combined with b. The three are aligned for T and have the
// same length, a multiple of width, and dst may be a or b. It must be associative
// but need not commute: a always comes from lower ranks, or lower shards, than b.
// It must not block, keep its arguments or call this package. If it panics, the
// call fails.
func NewOp[T Element](name string, width int, combine func(dst, a, b []T)) Op {
	o := &op{name: name, hash: mix(hashString(name), uint64(width)), dtype: tensor.DTypeOf[T](), width: width}
	if combine != nil {
		o.combine = kernel.Typed(combine)
	}
	return Op{o}
}

// String returns the op's name.
func (o Op) String() string {
	if o.op == nil {
		return "none"
	}
	return o.op.name
}

func (o Op) hash() uint64 {
	if o.op == nil {
		return 0
	}
	return o.op.hash
}

// cacheLine is where buffers are cut, unless an op has records.
const cacheLine = 64

// arithmetic is how one call combines its elements.
type arithmetic struct {
	combine kernel.Func
	wire    tensor.DType // the type that they are combined in
	unit    int
	ordered bool
	mean    bool
}

func isHalf(t tensor.DType) bool { return t == tensor.TypeFloat16 || t == tensor.TypeBFloat16 }

// on returns the op's arithmetic for count elements of a type, sent as wire if
// that is set.
func (o Op) on(t, wire tensor.DType, count int) (arithmetic, error) {
	switch {
	case o.op == nil:
		return arithmetic{}, errors.New("the op is the zero Op: use one such as rondo.Sum")
	case wire != 0 && (t != tensor.TypeFloat32 || !isHalf(wire) || o.op.dtype != 0):
		return arithmetic{}, fmt.Errorf("cannot compress %v to %v under %v: Compress takes float32 to float16 or bfloat16, with a built-in op", t, wire, o)
	case o.op.dtype != 0:
		return o.op.custom(t, count)
	case o.op.mean && !isHalf(t) && t != tensor.TypeFloat32 && t != tensor.TypeFloat64:
		return arithmetic{}, fmt.Errorf("the mean of %v would be rounded: use Sum, and divide by len(Result.Contributors)", t)
	case wire != 0:
	case isHalf(t) && (o.op.kernel == kernel.Sum || o.op.kernel == kernel.Prod):
		wire = tensor.TypeFloat32
	default:
		wire = t
	}
	combine := kernel.Binary(o.op.kernel, wire)
	if combine == nil {
		return arithmetic{}, fmt.Errorf("%v does not apply to %v: bool takes and, or and xor, which floats do not", o, t)
	}
	return arithmetic{combine: combine, wire: wire, unit: cacheLine, mean: o.op.mean}, nil
}

func (o *op) custom(t tensor.DType, count int) (arithmetic, error) {
	switch {
	case o.combine == nil:
		return arithmetic{}, fmt.Errorf("op %q has no function: give NewOp one", o.name)
	case o.dtype != t:
		return arithmetic{}, fmt.Errorf("op %q is defined on %v and cannot combine %v", o.name, o.dtype, t)
	case o.width < 1 || o.width > maxRecord/t.Size():
		return arithmetic{}, fmt.Errorf("op %q has records of %d elements: use from 1 to %d", o.name, o.width, maxRecord/t.Size())
	case count%o.width != 0:
		return arithmetic{}, fmt.Errorf("op %q needs a length that is a multiple of %d, not %d", o.name, o.width, count)
	}
	return arithmetic{combine: o.combine, wire: t, unit: o.width * t.Size(), ordered: true}, nil
}
