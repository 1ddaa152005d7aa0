package raw

import (
	"slices"
	"testing"
)

func TestViewsShareMemory(t *testing.T) {
	s := []float64{1, 2, 3}
	b := Bytes(s)
	if len(b) != 24 || cap(Bytes(s[:1])) != 8 {
		t.Fatalf("len %d and cap %d, want 24 and 8", len(b), cap(Bytes(s[:1])))
	}
	Slice[float64](b[8:])[1] = 7
	if want := []float64{1, 2, 7}; !slices.Equal(s, want) {
		t.Errorf("after a write through the views: %v, want %v", s, want)
	}
}

func TestSliceHasOnlyWholeElements(t *testing.T) {
	for size := range 10 {
		if got := len(Slice[int32](make([]byte, size))); got != size/4 {
			t.Errorf("%d bytes gave %d elements, want %d", size, got, size/4)
		}
	}
	if got := Slice[int](Bytes[int](nil)); got != nil {
		t.Errorf("nil came back as %v", got)
	}
}

func TestAligned(t *testing.T) {
	b := Bytes(make([]uint32, 3))
	for offset := range 9 {
		if got := Aligned(b[offset:], 4); got != (offset%4 == 0) {
			t.Errorf("at offset %d: got %t", offset, got)
		}
	}
}
