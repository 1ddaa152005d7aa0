package kernel

import "math"

// Every product here is converted to float32 before it is added to. Without that the compiler may fuse the two into one
// instruction that rounds once, as it does on arm64, and members on different processors would get different bits.

func quantize(dst, src []byte) {
	checkScaled(dst, src)
	for values := source[float32](src); len(values) > 0; {
		n := min(len(values), recordCodes)
		encodeRecord(dst, values[:n])
		dst = dst[peakSize+n:]
		values = values[n:]
	}
}

func dequantize(dst, src []byte) {
	checkScaled(src, dst)
	for values := Slice[float32](dst); len(values) > 0; {
		n := min(len(values), recordCodes)
		peak := peakOf(src)
		for i, code := range src[peakSize:][:n] {
			values[i] = decode(code, peak)
		}
		src = src[peakSize+n:]
		values = values[n:]
	}
}

func sumScaled(dst, a, b []byte) {
	checkScaledOperands(dst, a, b)
	var buffer [recordCodes]float32
	for at := 0; at < len(dst); at += RecordSize {
		sums := buffer[:min(len(dst)-at-peakSize, recordCodes)]
		x, peakX := a[at+peakSize:][:len(sums)], peakOf(a[at:])
		y, peakY := b[at+peakSize:][:len(sums)], peakOf(b[at:])
		for i := range sums {
			sums[i] = decode(x[i], peakX) + decode(y[i], peakY)
		}
		encodeRecord(dst[at:], sums)
	}
}

// fractions holds the share of the peak that each code stands for. That of 127 rounds to exactly 1.
var fractions = func() (all [256]float32) {
	for code := range all {
		all[code] = float32(int8(code)) * (1.0 / maxCode)
	}
	return all
}()

func decode(code byte, peak float32) float32 { return float32(fractions[code] * peak) }

// encodeRecord writes the record of some values at the start of dst.
func encodeRecord(dst []byte, values []float32) {
	codes := dst[peakSize:][:len(values)]
	switch peak := largestMagnitude(values); {
	case peak < minPeak:
		setPeak(dst, 0)
		clear(codes)
	case peak >= infinityBits:
		setPeak(dst, nanPeak)
		clear(codes)
	default:
		setPeak(dst, peak)
		factor := maxCode / math.Float32frombits(peak)
		for i, x := range values {
			codes[i] = nearestCode(float32(x * factor))
		}
	}
}

// largestMagnitude compares bits, which have the order of the magnitudes and put NaNs above them all. It shifts the signs
// out, and takes four values at a time so that fewer comparisons wait for each other.
func largestMagnitude(values []float32) uint32 {
	var largest uint32
	bits := Slice[uint32](Bytes(values))
	for ; len(bits) >= 4; bits = bits[4:] {
		largest = max(largest, max(max(bits[0]<<1, bits[1]<<1), max(bits[2]<<1, bits[3]<<1)))
	}
	for _, b := range bits {
		largest = max(largest, b<<1)
	}
	return largest >> 1
}

// nearestCode rounds to an integer, ties to even. Floats near 1.5 × 2²³ are one apart, so adding that does the rounding,
// and leaves the integer in the lowest bits.
func nearestCode(x float32) byte { return byte(math.Float32bits(x + 0x1.8p23)) }
