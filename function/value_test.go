package function

import (
	"fmt"
	"testing"

	"github.com/rondo-go/rondo/tensor"
)

func TestValuesPrintAndCompareByWhatTheyHold(t *testing.T) {
	for want, v := range map[string]Value{
		"float32": Type(tensor.TypeFloat32), "-3": Int(-3), "0.5": Float(0.5), "a\xff b": String("a\xff b"), "true": Bool(true), "": {},
	} {
		if got := fmt.Sprint(v); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		if received := decodeValue(v.encode()); received != v {
			t.Errorf("the %v %v arrives as the %v %v", v.Kind(), v, received.Kind(), received)
		}
	}
	if Int(0) == Float(0) || String("") == (Value{}) {
		t.Error("values of different kinds are equal")
	}
}
