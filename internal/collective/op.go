package collective

import (
	"errors"
	"fmt"

	"github.com/rondo-go/rondo/internal/kernel"
	"github.com/rondo-go/rondo/reducers"
	"github.com/rondo-go/rondo/tensor"
)

// An Op says how a reduction combines elements. It is immutable.
type Op struct {
	name     string
	nameHash uint64

	// A built-in op has these.
	kernel kernel.Op
	mean   bool

	// A user-defined op has these.
	user    *reducers.UserOp
	dtype   tensor.DType
	width   int
	combine kernel.Func
}

// BuiltIn returns the op of a kernel. The one named "mean" also divides.
func BuiltIn(name string, k kernel.Op) *Op {
	return &Op{name: name, nameHash: hashString(name), kernel: k, mean: name == "mean"}
}

// maxRecord is the size of the largest record of a user-defined op.
const maxRecord = 256 << 10

// UserDefined returns an op on records of width elements. Its arguments are checked when it is used.
func UserDefined(name string, t tensor.DType, width int, combine kernel.Func) *Op {
	hash := mix(hashString(name), uint64(width))
	return &Op{name: name, nameHash: hash, user: &reducers.UserOp{Name: name}, dtype: t, width: width, combine: combine}
}

func (o *Op) String() string {
	if o == nil {
		return "none"
	}
	return o.name
}

func (o *Op) hash() uint64 {
	if o == nil {
		return 0
	}
	return o.nameHash
}

// cacheLine is where buffers are cut, unless an op has records.
const cacheLine = 64

// arithmetic is how one call combines its elements.
type arithmetic struct {
	combine kernel.Func
	saving  kernel.SavingFunc // Nil for a user-defined op.
	wire    tensor.DType      // the type that they are combined in
	unit    int
	userOp  *reducers.UserOp // Set for a user-defined op, whose operands must stay in order.
	mean    bool
}

func isHalf(t tensor.DType) bool { return t == tensor.TypeFloat16 || t == tensor.TypeBFloat16 }

// on returns the op's arithmetic for count elements of a type, sent as wire if
// that is set.
func (o *Op) on(t, wire tensor.DType, count int) (arithmetic, error) {
	switch {
	case o == nil:
		return arithmetic{}, errors.New("the op is the zero Op: use one such as rondo.Sum")
	case wire != 0 && (t != tensor.TypeFloat32 || !isHalf(wire) && wire != tensor.TypeInt8 || o.dtype != 0):
		return arithmetic{}, fmt.Errorf("cannot compress %v to %v under %v: Compress takes float32 to float16, bfloat16 or int8, with a built-in op", t, wire, o)
	case wire == tensor.TypeInt8:
		return o.scaled()
	case o.dtype != 0:
		return o.custom(t, count)
	case o.mean && !isHalf(t) && t != tensor.TypeFloat32 && t != tensor.TypeFloat64:
		return arithmetic{}, fmt.Errorf("the mean of %v would be rounded: use Sum, and divide by len(Result.Contributors)", t)
	case wire != 0:
	case isHalf(t) && (o.kernel == kernel.Sum || o.kernel == kernel.Prod):
		wire = tensor.TypeFloat32
	default:
		wire = t
	}
	combine := kernel.Binary(o.kernel, wire)
	if combine == nil {
		return arithmetic{}, fmt.Errorf("%v does not apply to %v: bool takes and, or and xor, which floats do not", o, t)
	}
	return arithmetic{combine: combine, saving: kernel.Saving(o.kernel, wire), wire: wire, unit: cacheLine, mean: o.mean}, nil
}

// scaled returns the arithmetic of float32s that travel as 8 bits and a scale. Its error is a share of each record's largest
// value, which suits sums alone: a product would multiply it, and a minimum would often be none of the inputs.
func (o *Op) scaled() (arithmetic, error) {
	if o.kernel != kernel.Sum {
		return arithmetic{}, fmt.Errorf("cannot compress float32 to int8 under %v: use Sum or Mean, or compress to float16 or bfloat16", o)
	}
	return arithmetic{combine: kernel.SumScaled, wire: tensor.TypeInt8, unit: kernel.RecordSize, mean: o.mean}, nil
}

func (o *Op) custom(t tensor.DType, count int) (arithmetic, error) {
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
	return arithmetic{combine: o.combine, wire: t, unit: o.width * t.Size(), userOp: o.user}, nil
}
