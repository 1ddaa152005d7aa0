package kernel

import (
	"slices"
	"testing"
)

// displaced returns the bytes of values, so far past an aligned address.
func displaced(values []int64, by int) []byte {
	b := Bytes(make([]int64, len(values)+1))[by:][:8*len(values)]
	copy(b, Bytes(values))
	return b
}

func TestTypedAlignsEitherSourceAndCopiesNoOther(t *testing.T) {
	for offsets := range 64 {
		a := displaced([]int64{10, 20, 30}, offsets/8)
		b := displaced([]int64{1, 2, 3}, offsets%8)
		got := make([]int64, 3)
		Typed(func(dst, x, y []int64) {
			if !aligned[int64](Bytes(x)) || !aligned[int64](Bytes(y)) {
				t.Errorf("sources at %p and %p came as %p and %p", a, b, x, y)
			}
			if Overlap(a, Bytes(x)) != aligned[int64](a) || Overlap(b, Bytes(y)) != aligned[int64](b) {
				t.Errorf("of the sources at %p and %p, one that is aligned was copied", a, b)
			}
			for i := range dst {
				dst[i] = x[i] - y[i]
			}
		})(Bytes(got), a, b)
		if want := []int64{9, 18, 27}; !slices.Equal(got, want) {
			t.Errorf("sources at %p and %p gave %v, want %v", a, b, got, want)
		}
	}
}
