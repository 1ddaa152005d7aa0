package tensor

import (
	"fmt"
	"strings"

	"github.com/rondo-go/rondo/internal/raw"
)

// maxPrinted is the most elements that String shows.
const maxPrinted = 64

// String formats the elements as fmt does nested slices, such as [[1 2] [3 4]].
// A constant, or a tensor that is empty or has more than 64 elements, is given
// by its type and shape instead, with its one value or its first few.
func (t Tensor) String() string {
	switch {
	case t.constant:
		return t.kind() + " of " + t.element(0)
	case t.Len() == 0:
		return t.kind()
	case t.Len() > maxPrinted:
		return fmt.Sprintf("%s{%s %s %s ...}", t.kind(), t.element(0), t.element(1), t.element(2))
	}
	return t.nested(t.shape, 0)
}

// kind names t's type and shape, such as float32[2 3].
func (t Tensor) kind() string {
	if !t.dtype.valid() {
		return "the zero Tensor"
	}
	return fmt.Sprintf("%v%v", t.dtype, t.shape)
}

// nested formats the block of the given shape that begins at element first.
func (t Tensor) nested(shape []int, first int) string {
	if len(shape) == 0 {
		return t.element(first)
	}
	rows := make([]string, shape[0])
	for i := range rows {
		rows[i] = t.nested(shape[1:], first+i*product(shape[1:]))
	}
	return "[" + strings.Join(rows, " ") + "]"
}

func (t Tensor) element(i int) string { return formats[t.dtype](t.data, i) }

var formats = [...]func(data []byte, i int) string{
	TypeBool:     formatAt[bool],
	TypeInt8:     formatAt[int8],
	TypeInt16:    formatAt[int16],
	TypeInt32:    formatAt[int32],
	TypeInt64:    formatAt[int64],
	TypeUint8:    formatAt[uint8],
	TypeUint16:   formatAt[uint16],
	TypeUint32:   formatAt[uint32],
	TypeUint64:   formatAt[uint64],
	TypeFloat16:  formatAt[Float16],
	TypeBFloat16: formatAt[BFloat16],
	TypeFloat32:  formatAt[float32],
	TypeFloat64:  formatAt[float64],
}

func formatAt[T Element](data []byte, i int) string { return fmt.Sprint(raw.Slice[T](data)[i]) }
