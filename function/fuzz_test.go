package function

import (
	"bytes"
	"testing"

	pb "github.com/rondo-go/rondo/messages"
	"github.com/rondo-go/rondo/tensor"
)

// An argument from another worker is refused, or has the type and shape of its outline and the elements that were sent.
func FuzzParcel(f *testing.F) {
	zeros, err := tensor.Zeros(tensor.TypeInt16, 2, 3)
	if err != nil {
		f.Fatal(err)
	}
	outline, err := outlineOf(zeros)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(outline, make([]byte, 12))
	f.Add(outline, make([]byte, 11))
	f.Fuzz(func(t *testing.T, outline, elements []byte) {
		got, err := new(peer).unpackOne(t.Context(), &pb.Parcel{Outline: outline, Elements: &pb.Parcel_Inline{Inline: elements}})
		if err != nil {
			return
		}
		size := int64(got.DType().Size())
		for _, length := range got.Shape() {
			size *= int64(length)
		}
		if data, err := got.Bytes(); err != nil || size != int64(len(elements)) || !bytes.Equal(data, elements) {
			t.Fatalf("%v arrives as %v, %v", elements, got, err)
		}
	})
}
