package tensor

import (
	"errors"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/rondo-go/rondo/internal/property"
	"github.com/rondo-go/rondo/internal/raw"
)

func must(t Tensor, err error) Tensor {
	if err != nil {
		panic(err)
	}
	return t
}

// counting returns a tensor whose elements are their own offsets.
func counting(shape ...int) Tensor {
	values := make([]int16, product(shape))
	for i := range values {
		values[i] = int16(i)
	}
	return must(New(values, shape...))
}

func eachIndex(shape, prefix []int, visit func(index []int)) {
	if len(prefix) == len(shape) {
		visit(prefix)
		return
	}
	for i := range shape[len(prefix)] {
		eachIndex(shape, append(prefix, i), visit)
	}
}

func TestSliceAgreesWithIndexing(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		shape := rapid.SliceOfN(rapid.IntRange(0, 4), 0, 4).Draw(t, "shape")
		ranges, want := make([]Range, rapid.IntRange(0, len(shape)).Draw(t, "axes")), slices.Clone(shape)
		for axis := range ranges {
			start := rapid.IntRange(0, shape[axis]).Draw(t, "start")
			ranges[axis] = Range{start, rapid.IntRange(start, shape[axis]).Draw(t, "end")}
			want[axis] = ranges[axis].End - start
		}
		whole := counting(shape...)
		part := must(whole.Slice(ranges...))
		if !slices.Equal(part.Shape(), want) || len(part.data) != 2*part.Len() {
			t.Fatalf("got %s in %d bytes, want the shape %v", part.kind(), len(part.data), want)
		}
		eachIndex(want, nil, func(index []int) {
			moved := slices.Clone(index)
			for axis, r := range ranges {
				moved[axis] += r.Start
			}
			got, err1 := At[int16](part, index...)
			want, err2 := At[int16](whole, moved...)
			if got != want || err1 != nil || err2 != nil {
				t.Fatalf("at %v: got %d, want %d: %v, %v", index, got, want, err1, err2)
			}
		})
		if c := must(must(Constant[int16](7, shape...)).Slice(ranges...)); !c.IsConstant() || !slices.Equal(c.Shape(), want) {
			t.Fatalf("the slice of a constant is %v", c)
		}
	})
}

func TestConcatUndoesSlicing(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		shape := rapid.SliceOfN(rapid.IntRange(0, 4), 1, 4).Draw(t, "shape")
		axis := rapid.IntRange(0, len(shape)-1).Draw(t, "axis")
		cut := rapid.IntRange(0, shape[axis]).Draw(t, "cut")
		var kept []Range
		for _, length := range shape[:axis] {
			kept = append(kept, Range{End: length})
		}
		for _, whole := range []Tensor{counting(shape...), must(Constant(true, shape...))} {
			left := must(whole.Slice(append(kept, Range{End: cut})...))
			right := must(whole.Slice(append(kept, Range{cut, shape[axis]})...))
			if got := must(Concat(axis, left, right)); !got.Equal(whole) || got.IsConstant() != whole.IsConstant() {
				t.Fatalf("got %v, want %v", got, whole)
			}
		}
	})
}

func TestConstantsExpandWhereTheyMeetOtherValues(t *testing.T) {
	got := must(Concat(1, must(Constant[int16](7, 2, 3)), counting(2, 1), must(Constant[int16](8, 2, 1))))
	if got.String() != "[[7 7 7 0 8] [7 7 7 1 8]]" {
		t.Errorf("got %v", got)
	}
	if got := must(Concat(0, must(Constant(1, 1)), must(Constant(2, 1)))); got.String() != "[1 2]" {
		t.Errorf("got %v", got)
	}
}

func TestWhatSharesMemory(t *testing.T) {
	for name, c := range map[string]struct {
		derive func(Tensor) Tensor
		shares bool
	}{
		"Reshape":      {func(x Tensor) Tensor { return must(x.Reshape(-1)) }, true},
		"Dense":        {func(x Tensor) Tensor { return must(x.Dense()) }, true},
		"Stored":       {Tensor.Stored, true},
		"FromBytes":    {func(x Tensor) Tensor { return must(FromBytes(TypeInt16, x.data, 6)) }, true},
		"rows":         {func(x Tensor) Tensor { return must(x.Slice(Range{End: 2}, Range{End: 2})) }, true},
		"part of row":  {func(x Tensor) Tensor { return must(x.Slice(Range{End: 1}, Range{End: 1})) }, true},
		"column":       {func(x Tensor) Tensor { return must(x.Slice(Range{End: 3}, Range{End: 1})) }, false},
		"Clone":        {Tensor.Clone, false},
		"Concat alone": {func(x Tensor) Tensor { return must(Concat(0, x)) }, false},
	} {
		original := make([]int16, 6)
		values, err := Values[int16](c.derive(must(New(original, 3, 2))))
		if values[0] = 9; (original[0] == 9) != c.shares || err != nil {
			t.Errorf("%s: sharing should be %v: %v", name, c.shares, err)
		}
	}
}

func TestNothingOutsideChangesAShapeOrAConstant(t *testing.T) {
	shape, value := []int{2, 2}, []int8{1}
	c := must(Fill(Vector(value...), shape...))
	shape[0], value[0], c.Shape()[1], c.Stored().data[0] = 9, 9, 9, 9
	expanded, _ := Values[int8](c)
	if expanded[0] = 9; c.String() != "int8[2 2] of 1" {
		t.Errorf("got %v", c)
	}
}

func TestFromBytesAligns(t *testing.T) {
	data := allocate(9)[1:]
	copy(data, Scalar(1.5).data)
	if x := must(FromBytes(TypeFloat64, data)); !raw.Aligned(x.data, 8) || !x.Equal(Scalar(1.5)) {
		t.Errorf("got %v at %p", x, x.data)
	}
}

func TestEqual(t *testing.T) {
	ones := must(Constant[int16](1, 3))
	for _, c := range []struct {
		a, b Tensor
		want bool
	}{
		{ones, Vector[int16](1, 1, 1), true},
		{ones, Vector[int16](1, 1, 257), false},
		{ones, Vector[int16](2, 2, 2), false},
		{ones, Vector[uint16](1, 1, 1), false},
		{ones, must(ones.Reshape(1, 3)), false},
		{must(Constant(1, 0)), must(Constant(2, 0)), true},
		{Scalar(math.NaN()), Scalar(math.NaN()), true},
		{Scalar(0.0), Scalar(math.Copysign(0, -1)), false},
		{Tensor{}, Tensor{}, true},
	} {
		if c.a.Equal(c.b) != c.want || c.b.Equal(c.a) != c.want {
			t.Errorf("the equality of %v and %v should be %v", c.a, c.b, c.want)
		}
	}
}

func TestString(t *testing.T) {
	for want, x := range map[string]Tensor{
		"true": Scalar(true), "[1.5]": Vector(ToBFloat16(1.5)), "[[[0 1]] [[2 3]]]": counting(2, 1, 2),
		"int16[2 0]": counting(2, 0), "int16[65]{0 1 2 ...}": counting(65), "the zero Tensor": {},
	} {
		if x.String() != want {
			t.Errorf("got %v, want %s", x, want)
		}
	}
}

func errOf[T Tensor | int16 | []byte | []int8](_ T, err error) error { return err }

func TestRefusals(t *testing.T) {
	x := counting(2, 3)
	for phrase, err := range map[string]error{
		"needs 4 elements, got 3":    errOf(New([]int8{1, 2, 3}, 2, 2)),
		"negative length":            errOf(Zeros(TypeBool, 2, -1)),
		"DType(14) is not":           errOf(Zeros(14, 1)),
		"needs 4 bytes, got 3":       errOf(FromBytes(TypeInt32, []byte{1, 2, 3})),
		"byte 1 of a bool":           errOf(FromBytes(TypeBool, []byte{1, 2}, 2)),
		"int8 elements of int16":     errOf(Values[int8](x)),
		"needs 2 indices":            errOf(At[int16](x, 1)),
		"index [0 3] is outside":     errOf(At[int16](x, 0, 3)),
		"index [-1 0] is outside":    errOf(At[int16](x, -1, 0)),
		"has 6 elements, to [4 -1]":  errOf(x.Reshape(4, -1)),
		"more than one axis":         errOf(x.Reshape(-1, -1)),
		"any length fits":            errOf(counting(0).Reshape(0, -1)),
		"range 0:3 does not fit":     errOf(x.Slice(Range{End: 3})),
		"range 1:0 does not fit":     errOf(x.Slice(Range{Start: 1})),
		"on 3 axes":                  errOf(x.Slice(Range{}, Range{}, Range{})),
		"filled with one value":      errOf(Fill(x, 5)),
		"nothing to join":            errOf(Concat(0)),
		"no axis 2":                  errOf(Concat(2, x)),
		"int16[2 3] and int16[2 2]":  errOf(Concat(0, x, counting(2, 2))),
		"int16[2 3] and int16[6]":    errOf(Concat(1, x, counting(6))),
		"was the tensor ever set":    errOf(Tensor{}.Bytes()),
		"cannot slice the zero":      errOf(Tensor{}.Slice()),
		"DType(0) is not an element": errOf(Tensor{}.MarshalBinary()),
	} {
		if err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("got %v, want %q", err, phrase)
		}
	}
}

func TestGiantsCostNothing(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	giant := must(Constant[int8](1, 1024, 1024, 1024, 1024))
	widest := must(Constant[int8](1, math.MaxInt))
	derived := must(must(Concat(0, giant.Clone(), giant)).Reshape(-1))
	if last, err := At[int8](derived, derived.Len()-1); last != 1 || err != nil || derived.Len() != 2*giant.Len() {
		t.Errorf("got %v: %v", derived, err)
	}
	for name, err := range map[string]error{
		"Values":          errOf(Values[int8](giant)),
		"Bytes":           errOf(giant.Bytes()),
		"Zeros":           errOf(Zeros(TypeInt32, 1<<30+1)),
		"meeting dense":   errOf(Concat(0, derived, Vector[int8](1))),
		"joined overflow": errOf(Concat(0, widest, widest)),
		"count overflow":  errOf(Constant(true, 1<<16, 1<<16, 1<<16, 1<<16)),
		"byte overflow":   errOf(Constant[int16](1, math.MaxInt)),
		"behind a zero":   errOf(Constant(true, 0, math.MaxInt, 2)),
		"reshape":         errOf(giant.Reshape(math.MaxInt, math.MaxInt)),
		"rank":            errOf(Zeros(TypeBool, make([]int, maxRank+1)...)),
	} {
		if !errors.Is(err, ErrTooLarge) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 1<<20 {
		t.Errorf("allocated %d bytes", after.TotalAlloc-before.TotalAlloc)
	}
}
