// Package safetensors reads and writes files in the safetensors format: the
// length of a JSON header in 8 little-endian bytes, the header, and then the
// tensors' data, little-endian and with no gaps.
package safetensors

import (
	"encoding/binary"
	"errors"
	"unicode/utf8"

	"github.com/rondo-go/rondo/tensor"
)

const (
	metadataKey = "__metadata__"
	lengthSize  = 8
	// maxHeader is the format's own limit.
	maxHeader = 100_000_000
)

// File is the contents of a file.
type File struct {
	Tensors  map[string]tensor.Tensor
	Metadata map[string]string
	// Foreign has the tensors whose types Rondo lacks, such as F8_E4M3 or C64.
	// They are read, and never written.
	Foreign map[string]Raw
}

// Raw is a tensor as a file has it.
type Raw struct {
	DType string
	Shape []int
	Data  []byte
}

// entry describes a tensor in the header.
type entry struct {
	DType   string  `json:"dtype"`
	Shape   []int   `json:"shape"`
	Offsets []int64 `json:"data_offsets"` // where it starts and ends, from the end of the header
}

var typeNames = map[tensor.DType]string{
	tensor.TypeBool: "BOOL",
	tensor.TypeInt8: "I8", tensor.TypeInt16: "I16", tensor.TypeInt32: "I32", tensor.TypeInt64: "I64",
	tensor.TypeUint8: "U8", tensor.TypeUint16: "U16", tensor.TypeUint32: "U32", tensor.TypeUint64: "U64",
	tensor.TypeFloat16: "F16", tensor.TypeBFloat16: "BF16", tensor.TypeFloat32: "F32", tensor.TypeFloat64: "F64",
}

// TypeName returns the format's name for a type.
func TypeName(t tensor.DType) string { return typeNames[t] }

// ValidName reports whether a header can carry name unchanged.
func ValidName(name string) bool { return name != "" && name != metadataKey && utf8.ValidString(name) }

func checkByteOrder() error {
	if binary.NativeEndian.Uint16([]byte{1, 0}) != 1 {
		return errors.New("safetensors files need a little-endian processor")
	}
	return nil
}
