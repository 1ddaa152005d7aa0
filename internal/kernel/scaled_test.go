package kernel

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/rondo-go/rondo/tensor"
)

// scaledInputs returns n values of each of many sorts. Integers make them, so they are the same on every processor.
func scaledInputs(rng *rand.PCG, n int) (all [][]float32) {
	add := func(value func(i int, bits uint32) float32) {
		values := make([]float32, n)
		for i := range values {
			values[i] = value(i, uint32(rng.Uint64()))
		}
		all = append(all, values)
	}
	// These have eight exponents each: subnormal, on either side of minPeak, ordinary, and the highest.
	for _, lowest := range []uint32{0, 1, 120, 124, 247} {
		add(func(_ int, bits uint32) float32 { return math.Float32frombits(bits&(1<<31|(1<<26-1)) + lowest<<23) })
	}
	// With a peak of 127, every other one of these lies halfway between two codes.
	add(func(i int, bits uint32) float32 {
		if i%recordCodes == 0 {
			return maxCode
		}
		return float32(int32(bits%509)-254) / 2
	})
	// Each record has an outlier in another place.
	add(func(i int, _ uint32) float32 {
		if i%(recordCodes+1) == 0 {
			return -1000
		}
		return float32(i % 100)
	})
	add(func(int, uint32) float32 { return 0 })
	return append(all, Slice[float32](random(rng, tensor.TypeFloat32, n)))
}

func (s *suite) quantized(values []float32) []byte {
	scaled := make([]byte, ScaledSize(4*len(values)))
	s.quantize(scaled, Bytes(values))
	return scaled
}

func (s *suite) dequantized(scaled []byte) []float32 {
	values := make([]float32, PlainSize(len(scaled))/4)
	s.dequantize(Bytes(values), scaled)
	return values
}

func TestScaledSizes(t *testing.T) {
	for count, size := range map[int]int{0: 0, 1: 5, 127: 131, 128: 132, 129: 137, 1 << 20: 1081344} {
		if ScaledSize(4*count) != size || PlainSize(size) != 4*count {
			t.Errorf("%d values take %d bytes, and %d bytes hold %d values", count, ScaledSize(4*count), size, PlainSize(size)/4)
		}
	}
}

func TestScaledMatchesLoops(t *testing.T) {
	forEachSuite(t, func(t *testing.T, s *suite) {
		rng := rand.NewPCG(6, 6)
		for _, n := range []int{0, 1, 127, 128, 129, 256, 1021} {
			inputs := scaledInputs(rng, n)
			for _, x := range inputs {
				checkScaledConversions(t, s, x)
				for _, y := range inputs {
					checkScaledSum(t, s, reference.quantized(x), reference.quantized(y))
				}
			}
		}
		for _, x := range scaledInputs(rng, recordCodes*recordCodes) {
			checkScaledConversions(t, s, x)
		}
	})
}

func checkScaledConversions(t *testing.T, s *suite, values []float32) {
	t.Helper()
	scaled := reference.quantized(values)
	back := Bytes(reference.dequantized(scaled))
	for _, off := range offsets {
		x, _ := guarded(Bytes(values), off.a)
		y, _ := guarded(scaled, off.b)
		checkWrites(t, "Quantize", tensor.TypeUint8, off.dst, ordinary(len(scaled)), scaled, func(dst []byte) { s.quantize(dst, x) })
		checkWrites(t, "Dequantize", tensor.TypeFloat32, off.dst, ordinary(len(back)), back, func(dst []byte) { s.dequantize(dst, y) })
	}
}

// checkScaledSum also swaps the operands, which must make no difference.
func checkScaledSum(t *testing.T, s *suite, a, b []byte) {
	t.Helper()
	sums := Bytes(reference.dequantized(a))
	reference.binary[tensor.TypeFloat32][Sum](sums, sums, Bytes(reference.dequantized(b)))
	want := reference.quantized(Slice[float32](sums))
	for _, off := range offsets {
		x, _ := guarded(a, off.a)
		y, _ := guarded(b, off.b)
		checkWrites(t, "apart", tensor.TypeUint8, off.dst, ordinary(len(a)), want, func(dst []byte) { s.sumScaled(dst, y, x) })
		checkWrites(t, "into a", tensor.TypeUint8, off.dst, a, want, func(dst []byte) { s.sumScaled(dst, dst, y) })
		checkWrites(t, "into b", tensor.TypeUint8, off.dst, b, want, func(dst []byte) { s.sumScaled(dst, x, dst) })
	}
}

// The loops of one processor cannot vouch for those of another, so all are held to one checksum. If it has to change, old and
// new workers cannot share a job.
func TestScaledBitsAreTheSameOnEveryProcessor(t *testing.T) {
	forEachSuite(t, func(t *testing.T, s *suite) {
		digest := crc32.NewIEEE()
		inputs := scaledInputs(rand.NewPCG(7, 7), 5000)
		for _, x := range inputs {
			for _, y := range inputs {
				a, b := s.quantized(x), s.quantized(y)
				DivideScaled(b, 3)
				s.sumScaled(a, a, b)
				digest.Write(slices.Concat(a, b, Bytes(s.dequantized(a)), Bytes(s.dequantized(b))))
			}
		}
		if got, want := digest.Sum32(), uint32(0x31759ca0); got != want {
			t.Errorf("the checksum is %#x, want %#x", got, want)
		}
	})
}

func TestScaledValuesComeBackWithinHalfAStep(t *testing.T) {
	for _, values := range scaledInputs(rand.NewPCG(8, 8), 100_000) {
		for record := range slices.Chunk(values, recordCodes) {
			peak := 0.0
			for _, x := range record {
				peak = max(peak, math.Abs(float64(x)))
			}
			for i, got := range active.dequantized(active.quantized(record)) {
				if !comesBack(float64(got), float64(record[i]), peak) {
					t.Fatalf("%v came back as %v from a record whose peak is %v", record[i], got, peak)
				}
			}
		}
	}
}

func comesBack(got, x, peak float64) bool {
	switch {
	case !(peak <= math.MaxFloat32):
		return math.IsNaN(got)
	case peak < 0x1p-120 || x == 0:
		return math.Float64bits(got) == 0
	case math.Abs(x) == peak:
		return got == x
	default:
		return math.Abs(got-x) <= peak*(1.0/254+0x1p-22)
	}
}

func TestScaledEdgesAffectOnlyTheirOwnRecord(t *testing.T) {
	forEachSuite(t, func(t *testing.T, s *suite) {
		for _, bits := range append(edges(tensor.TypeFloat32), minPeak-1, minPeak) {
			edge := math.Float32frombits(uint32(bits))
			values := slices.Concat(make([]float32, recordCodes), slices.Repeat([]float32{3}, recordCodes))
			values[77] = edge
			got := s.dequantized(s.quantized(values))
			for i := range recordCodes {
				if !comesBack(float64(got[i]), float64(values[i]), math.Abs(float64(edge))) || got[recordCodes+i] != 3 {
					t.Fatalf("beside %v, element %d is %v in its record and %v in the next", edge, i, got[i], got[recordCodes+i])
				}
			}
		}
	})
}

// A peer's bytes may hold a code or a peak that Quantize never writes.
func TestScaledSumTakesAnyBytes(t *testing.T) {
	forEachSuite(t, func(t *testing.T, s *suite) {
		rng := rand.NewPCG(9, 9)
		checkScaledSum(t, s, random(rng, tensor.TypeUint8, 500*RecordSize+9), random(rng, tensor.TypeUint8, 500*RecordSize+9))
	})
}

func TestScaledLengthsThatDisagreePanicBeforeWriting(t *testing.T) {
	forEachSuite(t, func(t *testing.T, s *suite) {
		checkPanics(t, 2*RecordSize, func(dst []byte) { s.quantize(dst, make([]byte, 4*255)) })
		checkPanics(t, 4*256, func(dst []byte) { s.dequantize(dst, make([]byte, 2*RecordSize-1)) })
		checkPanics(t, 2*RecordSize, func(dst []byte) { s.sumScaled(dst, dst, dst[:RecordSize]) })
		for extra := 1; extra <= peakSize; extra++ {
			checkPanics(t, RecordSize+extra, func(dst []byte) { s.sumScaled(dst, bytes.Clone(dst), dst) })
		}
	})
}

// BenchmarkScaled counts the bytes of the float32s, on a buffer that fits the cache and on one that does not.
func BenchmarkScaled(b *testing.B) {
	for _, size := range []int{benchSize, 256 << 20} {
		plain := Bytes(slices.Repeat(scaledInputs(rand.NewPCG(1, 1), benchSize/4)[2], size/benchSize))
		x := active.quantized(Slice[float32](plain))
		y, sum := bytes.Clone(x), bytes.Clone(x)
		for _, s := range suites {
			run := func(name string, kernel func()) {
				b.Run(fmt.Sprint(name, "/", size, "/", s.name), func(b *testing.B) {
					b.SetBytes(int64(size))
					for b.Loop() {
						kernel()
					}
				})
			}
			run("Quantize", func() { s.quantize(x, plain) })
			run("Sum", func() { s.sumScaled(sum, x, y) })
			run("Dequantize", func() { s.dequantize(plain, x) })
		}
	}
}
