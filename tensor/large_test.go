package tensor_test

import (
	"testing"

	"github.com/rondo-go/rondo/internal/bulk/bulktest"
	"github.com/rondo-go/rondo/tensor"
)

// A copy that cannot be interrupted stops the whole process at the next garbage
// collection, and its worker then looks dead.
func TestLargeCopiesLetOtherGoroutinesRun(t *testing.T) {
	const size = bulktest.Size
	elements := func(x tensor.Tensor, err error) []byte {
		if err != nil {
			t.Fatal(err)
		}
		data, _ := x.Bytes()
		return data
	}
	encode := func(data []byte) []byte {
		encoded, err := tensor.Vector(data...).MarshalBinary()
		if err != nil {
			t.Fatal(err)
		}
		return encoded
	}
	const content = size - 64
	head := encode(make([]byte, content))
	head = head[:len(head)-content]
	for name, transfer := range map[string]func(src []byte) []byte{
		"Clone":  func(src []byte) []byte { return elements(tensor.Vector(src...).Clone(), nil) },
		"Concat": func(src []byte) []byte { return elements(tensor.Concat(0, tensor.Vector(src...))) },
		"FromBytes, unaligned": func(src []byte) []byte {
			return append([]byte{0}, elements(tensor.FromBytes(tensor.TypeInt16, src[1:size-1], size/2-1))...)
		},
		"MarshalBinary": func(src []byte) []byte {
			encoded := encode(src)
			return encoded[len(encoded)-size:]
		},
		"UnmarshalBinary": func(src []byte) []byte {
			copy(src, head)
			var x tensor.Tensor
			err := x.UnmarshalBinary(src[:len(head)+content])
			return append(make([]byte, len(head)), elements(x, err)...)
		},
	} {
		t.Run(name, func(t *testing.T) { bulktest.Interruptible(t, transfer) })
	}
}
