package kernel

import (
	"encoding/binary"
	"math"
)

// The scaled format packs float32s into about a byte each. It is a row of records. A record is a float32, the peak,
// followed by up to 128 int8 codes, and a code q stands for q/127 of the peak. Only the last record may be short.
//
// The peak is the largest magnitude among the record's values, so that value comes back exactly, and every other within
// 1/254 of the peak. Two kinds of record have only zeros for codes. One whose values are all below minPeak has the peak 0,
// and comes back as zeros. One with a NaN or an infinity has a NaN for a peak, and comes back as NaNs.
const (
	peakSize    = 4
	recordCodes = 128
	// RecordSize is the size of a whole record. Scaled data may be cut at its multiples.
	RecordSize = peakSize + recordCodes

	maxCode = 127
	// minPeak is the bits of 2⁻¹²⁰, the smallest power of two by which 127 can be divided without overflow.
	minPeak = (127 - 120) << 23
	// nanPeak is the bits of the one NaN that every processor passes through a product unchanged.
	nanPeak      = 0x7fc00000
	infinityBits = 0x7f800000
)

// ScaledSize returns the size in the scaled format of so many bytes of float32s.
func ScaledSize(plain int) int {
	count := plain / 4
	return count + (count+recordCodes-1)/recordCodes*peakSize
}

// PlainSize is the inverse of [ScaledSize].
func PlainSize(scaled int) int {
	return 4 * (scaled - (scaled+RecordSize-1)/RecordSize*peakSize)
}

// Quantize rounds the float32s in src to the scaled format in dst.
func Quantize(dst, src []byte) { active.quantize(dst, src) }

// Dequantize converts src, in the scaled format, to float32s in dst.
func Dequantize(dst, src []byte) { active.dequantize(dst, src) }

// SumScaled is a [Func] on the scaled format. It adds in float32, and quantizes each record afresh.
func SumScaled(dst, a, b []byte) { active.sumScaled(dst, a, b) }

// DivideScaled divides data in the scaled format by n, in place. Only the peaks change, so no code is rounded again.
func DivideScaled(data []byte, n int) {
	for at := 0; at < len(data); at += RecordSize {
		setPeak(data[at:], math.Float32bits(peakOf(data[at:])/float32(n)))
	}
}

func peakOf(record []byte) float32 { return math.Float32frombits(binary.NativeEndian.Uint32(record)) }

func setPeak(record []byte, bits uint32) { binary.NativeEndian.PutUint32(record, bits) }

// checkScaled makes sure that a scaled buffer holds as many values as a plain one.
func checkScaled(scaled, plain []byte) {
	checkLengths(len(plain)%4 == 0 && len(scaled) == ScaledSize(len(plain)))
}

// checkScaledOperands makes sure that the buffers are equally long, and do not end within a peak.
func checkScaledOperands(dst, a, b []byte) {
	checkLengths(len(a) == len(dst) && len(b) == len(dst) && len(dst) == ScaledSize(PlainSize(len(dst))))
}
