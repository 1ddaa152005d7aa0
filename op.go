package rondo

import (
	"fmt"
	"strings"

	"github.com/rondo-go/rondo/internal/collective"
	"github.com/rondo-go/rondo/internal/kernel"
	"github.com/rondo-go/rondo/tensor"
)

// Element is the type of a buffer's elements: bool, int, a sized integer,
// float32, float64, [tensor.Float16] or [tensor.BFloat16].
type Element interface{ tensor.Element }

// Op says how a reduction combines elements. Ops can be compared with ==.
type Op struct{ op *collective.Op }

func builtIn(name string, k kernel.Op) Op { return Op{collective.BuiltIn(name, k)} }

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
	return Op{}, collective.Invalid(fmt.Errorf("rondo: unknown op %q: use one of %s", name, strings.Join(names, ", ")))
}

// NewOp defines an op on records of width elements, of up to 256 KiB. All
// members must give it the same name.
//
// combine sets dst to a combined with b. The three are aligned for T and have the
// same length, a multiple of width, and dst may be a or b. It must be associative
// but need not commute: a always comes from lower ranks, or lower shards, than b.
// It must not keep its arguments or call this package.
//
// It runs on a goroutine of its own, on copies of the data. If it panics or ends
// its goroutine, the call fails. A worker runs it once at a time, unless a run has
// taken half a second: one that blocks so holds up only its own call, which can
// still be cancelled or redone without it.
func NewOp[T Element](name string, width int, combine func(dst, a, b []T)) Op {
	var untyped kernel.Func
	if combine != nil {
		untyped = kernel.Typed(combine)
	}
	return Op{collective.UserDefined(name, tensor.DTypeOf[T](), width, untyped)}
}

// String returns the op's name.
func (o Op) String() string { return o.op.String() }
