package vector

import (
	"bytes"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/rondo-go/rondo/internal/kernel"
	"github.com/rondo-go/rondo/internal/pool"
	"github.com/rondo-go/rondo/internal/property"
	"github.com/rondo-go/rondo/tensor"
)

// encode stores values, which every float type must hold exactly, in one of them.
func encode(t tensor.DType, values []float32) (data []byte) {
	for _, v := range values {
		switch t {
		case tensor.TypeFloat16:
			data = append(data, kernel.Bytes([]tensor.Float16{tensor.ToFloat16(v)})...)
		case tensor.TypeBFloat16:
			data = append(data, kernel.Bytes([]tensor.BFloat16{tensor.ToBFloat16(v)})...)
		default:
			data = append(data, kernel.Bytes([]float32{v})...)
		}
	}
	return data
}

func divided(values []float32, by int) []float32 {
	values = slices.Clone(values)
	for i := range values {
		values[i] /= float32(max(by, 1))
	}
	return values
}

// drawValues draws small integers, which stay exact when divided by a power of two.
func drawValues(t *rapid.T, label string, n int) []float32 {
	return rapid.SliceOfN(rapid.Map(rapid.IntRange(-100, 100), func(i int) float32 { return float32(i) }), n, n).Draw(t, label)
}

// drawVector draws the types and the layout of a vector that holds values.
func drawVector(t *rapid.T, values []float32) Vector {
	types := rapid.SampledFrom([][2]tensor.DType{
		{tensor.TypeFloat32, tensor.TypeFloat32},
		{tensor.TypeFloat32, tensor.TypeFloat16},
		{tensor.TypeFloat32, tensor.TypeBFloat16},
		{tensor.TypeFloat16, tensor.TypeFloat32},
		{tensor.TypeBFloat16, tensor.TypeFloat32},
	}).Draw(t, "types")
	v := Vector{Stored: types[0], Wire: types[1]}
	if !rapid.Bool().Draw(t, "fused") {
		v.Data = encode(v.Stored, values)
		return v
	}
	v.Fused = &Fused{}
	for len(values) > 0 {
		n := rapid.IntRange(0, len(values)).Draw(t, "piece")
		v.Fused.Add(encode(v.Stored, values[:n]))
		values = values[n:]
	}
	return v
}

// eachBlock visits the first so many bytes of a vector, in blocks of a drawn size.
func eachBlock(t *rapid.T, v *Vector, upTo int, visit func(offset, size int)) {
	block := rapid.IntRange(1, 20).Draw(t, "block") * v.Wire.Size()
	for offset := 0; offset < upTo; offset += block {
		visit(offset, min(block, v.Size()-offset))
	}
}

func release(b Block, p *pool.Pool) {
	if b.Pooled {
		clear(b.Bytes)
		p.Put(b.Bytes)
	}
}

func TestAnInputIsReadInTheWireTypeAndLeftAlone(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		var p pool.Pool
		values := drawValues(t, "values", rapid.IntRange(0, 50).Draw(t, "length"))
		v := drawVector(t, values)
		v.Saves = v.Fused != nil || rapid.Bool().Draw(t, "saves")
		if v.Wire != tensor.TypeFloat32 {
			v.Divisor = rapid.SampledFrom([]int{0, 1, 4}).Draw(t, "divisor")
		}
		inPlace := rapid.Bool().Draw(t, "in place")
		var got []byte
		eachBlock(t, &v, v.Size(), func(offset, size int) {
			block := v.OpenInput(offset, size, inPlace, &p)
			got = append(got, block.Bytes...)
			release(block, &p)
		})
		if want := encode(v.Wire, divided(values, v.Divisor)); !bytes.Equal(got, want) {
			t.Fatalf("read %v, want %v", got, want)
		}
		if !bytes.Equal(v.AppendStored(nil), encode(v.Stored, values)) {
			t.Fatal("reading changed the caller's memory")
		}
	})
}

// fill writes the first so many bytes of an output as the executor does.
func fill(t *rapid.T, v *Vector, wire []byte, upTo int, p *pool.Pool) {
	eachBlock(t, v, upTo, func(offset, size int) {
		block := v.OpenOutput(offset, size, p)
		copy(block.Bytes, wire[offset:][:size])
		v.Finish(offset, block, p)
		release(block, p)
	})
}

func TestAnOutputEndsUpDividedAndInTheStoredType(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		values := drawValues(t, "values", rapid.IntRange(0, 50).Draw(t, "length"))
		v := drawVector(t, drawValues(t, "before", len(values)))
		v.Saves = rapid.Bool().Draw(t, "saves")
		if v.Wire == tensor.TypeFloat32 {
			v.Divisor = rapid.SampledFrom([]int{0, 1, 4}).Draw(t, "divisor")
		}
		fill(t, &v, encode(v.Wire, values), v.Size(), &pool.Pool{})
		if got, want := v.AppendStored(nil), encode(v.Stored, divided(values, v.Divisor)); !bytes.Equal(got, want) {
			t.Fatalf("stored %v, want %v", got, want)
		}
	})
}

func TestRestoreUndoesEveryAttemptHoweverFarItGot(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		var p pool.Pool
		before := drawValues(t, "before", rapid.IntRange(0, 50).Draw(t, "length"))
		v := drawVector(t, before)
		v.Saves = true
		for range 3 {
			result := encode(v.Wire, drawValues(t, "result", len(before)))
			fill(t, &v, result, rapid.IntRange(0, v.Size()).Draw(t, "up to"), &p)
			v.Restore(&p)
			if got, want := v.AppendStored(nil), encode(v.Stored, before); !bytes.Equal(got, want) {
				t.Fatalf("restored %v, want %v", got, want)
			}
			// The next attempt may get any buffer from the pool.
			release(Block{p.Get(len(before) * v.Stored.Size()), true}, &p)
		}
	})
}

// A schedule that does not run in place may read an input after it has written the output.
func TestASavedInputOutlastsWritesToItsMemory(t *testing.T) {
	v := Vector{Data: []byte{1, 2, 3, 4}, Saves: true}
	block := v.OpenInput(0, 4, false, &pool.Pool{})
	if clear(v.Data); !bytes.Equal(block.Bytes, []byte{1, 2, 3, 4}) {
		t.Fatalf("the input became %v", block.Bytes)
	}
}

func TestALargeBufferIsRestoredFromACopyThatPassedTheCache(t *testing.T) {
	var p pool.Pool
	before := make([]byte, minStreamedInput+13)
	for i := range before {
		before[i] = byte(i % 251)
	}
	for name, open := range map[string]func(v *Vector, offset, size int) Block{
		"input":  func(v *Vector, offset, size int) Block { return v.OpenInput(offset, size, true, &p) },
		"output": func(v *Vector, offset, size int) Block { return v.OpenOutput(offset, size, &p) },
	} {
		const block = 100_003
		v := Vector{Data: slices.Clone(before), Saves: true}
		for offset := 0; offset < v.Size(); offset += block {
			clear(open(&v, offset, min(block, v.Size()-offset)).Bytes)
		}
		if slices.Max(v.Data) != 0 {
			t.Errorf("the %s was not opened in place", name)
		}
		if v.Restore(&p); !bytes.Equal(v.Data, before) {
			t.Errorf("the %s was not restored", name)
		}
	}
}

func TestAKeptResultCanBeAdoptedInAnotherLayout(t *testing.T) {
	from := Vector{Data: []byte{1, 2, 3, 4, 5}}
	pieces := [][]byte{{0, 0}, nil, {0, 0, 0}}
	to := Vector{Fused: &Fused{}}
	for _, piece := range pieces {
		to.Fused.Add(piece)
	}
	// What comes from a peer may be too long.
	to.SetStored(append(from.AppendStored(nil), 6))
	if got := slices.Concat(pieces...); !bytes.Equal(got, from.Data) {
		t.Fatalf("got %v", got)
	}
}
