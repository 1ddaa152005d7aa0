package main

import (
	"math"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The kernels of the scaled format, which internal/kernel/scaled.go describes. They are emitted for AVX2 alone, which
// already outruns the links that compression is for, and every suite uses them.
const (
	peakSize    = 4
	recordCodes = 128
	recordSize  = peakSize + recordCodes
	plainSize   = 4 * recordCodes
	maxCode     = 127

	minPeak      = (127 - 120) << 23
	nanPeak      = 0x7fc00000
	infinityBits = 0x7f800000

	lanes         = 8
	recordVectors = recordCodes / lanes
)

func scaledKernels() {
	quantizeKernel()
	dequantizeKernel()
	sumScaledKernel()
}

func installScaled(t *table) {
	t.add("quantize = checkedQuantize(quantizeAVX2)")
	t.add("dequantize = checkedDequantize(dequantizeAVX2)")
	t.add("sumScaled = checkedSumScaled(sumScaledAVX2)")
}

func quantizeKernel() {
	declare("quantizeAVX2", "dst, src *byte, records int")
	dst, src := newCursor("dst", recordSize), newCursor("src", plainSize)
	e := newEncoder()
	eachRecord(func() {
		e.encode(dst.Mem, src.Mem, func(i int) value { return vectorAt(src.Mem, i) })
	}, dst, src)
}

func dequantizeKernel() {
	declare("dequantizeAVX2", "dst, src *byte, records int")
	dst, src := newCursor("dst", plainSize), newCursor("src", recordSize)
	d := newDecoder()
	eachRecord(func() {
		values := d.decode(src.Mem)
		for i := range recordVectors {
			build.VMOVUPS(values(i), vectorAt(dst.Mem, i))
		}
	}, dst, src)
}

// sumScaledKernel keeps a record's sums on the stack, since they would fill every register.
func sumScaledKernel() {
	declare("sumScaledAVX2", "dst, a, b *byte, records int")
	dst, a, b := newCursor("dst", recordSize), newCursor("a", recordSize), newCursor("b", recordSize)
	sums := build.AllocLocal(plainSize)
	d, e := newDecoder(), newEncoder()
	eachRecord(func() {
		x, y := d.decode(a.Mem), d.decode(b.Mem)
		e.encode(dst.Mem, sums, func(i int) value {
			sum := avx2.do(build.VADDPS, x(i), y(i))
			build.VMOVUPS(sum, vectorAt(sums, i))
			return sum
		})
	}, dst, a, b)
}

// A cursor walks through a buffer one record at a time.
type cursor struct {
	operand.Mem
	stride uint32
}

func newCursor(param string, stride uint32) cursor {
	return cursor{operand.Mem{Base: build.Load(build.Param(param), build.GP64())}, stride}
}

func vectorAt(base operand.Mem, i int) operand.Mem { return base.Offset(i * avx2.bytes) }

// eachRecord ends a kernel with the loop over its records.
func eachRecord(body func(), cursors ...cursor) {
	left := build.Load(build.Param("records"), build.GP64())
	build.Label("record")
	build.DECQ(left)
	build.JLT(operand.LabelRef("done"))
	body()
	for _, c := range cursors {
		build.ADDQ(operand.U32(c.stride), c.Base)
	}
	build.JMP(operand.LabelRef("record"))
	build.Label("done")
	build.VZEROUPPER()
	build.RET()
}

// A decoder holds the constant that reading records needs.
type decoder struct{ step value }

func newDecoder() decoder { return decoder{avx2.splat32(math.Float32bits(1.0 / maxCode))} }

// decode returns the means to emit the i-th vector of a record's values.
func (d decoder) decode(record operand.Mem) func(i int) value {
	peak := avx2.do(build.VBROADCASTSS, record)
	return func(i int) value {
		codes := avx2.do(build.VCVTDQ2PS, avx2.do(build.VPMOVSXBD, record.Offset(peakSize+i*lanes)))
		return avx2.do(build.VMULPS, avx2.do(build.VMULPS, codes, d.step), peak)
	}
}

// An encoder holds the constants that writing records needs.
type encoder struct {
	magnitude, maxCode value
	// order undoes the shuffle of the packing instructions, which work on each half of a register by itself.
	order value
}

func newEncoder() encoder {
	word, bytes := build.GP64(), build.XMM()
	build.MOVQ(operand.U64(0x07_03_06_02_05_01_04_00), word)
	build.VMOVQ(word, bytes)
	return encoder{
		order:     avx2.do(build.VPMOVZXBD, bytes),
		magnitude: avx2.splat32(math.MaxInt32),
		maxCode:   avx2.splat32(math.Float32bits(maxCode)),
	}
}

// encode writes a record in two passes. The first finds the peak among the vectors that produce emits, and the second reads
// the same values from memory.
func (e encoder) encode(record, values operand.Mem, produce func(i int) value) {
	peak, bits := e.largestMagnitude(produce), build.GP32()
	build.VMOVD(peak.(reg.Vec).AsX(), bits)
	build.CMPL(bits, operand.U32(minPeak))
	build.JCS(operand.LabelRef("tiny"))
	build.CMPL(bits, operand.U32(infinityBits))
	build.JCC(operand.LabelRef("notFinite"))
	e.writeCodes(record.Offset(peakSize), values, avx2.do(build.VDIVPS, e.maxCode, peak))
	build.JMP(operand.LabelRef("peak"))

	build.Label("tiny")
	build.XORL(bits, bits)
	build.JMP(operand.LabelRef("noCodes"))
	build.Label("notFinite")
	build.MOVL(operand.U32(nanPeak), bits)
	build.Label("noCodes")
	zero := avx2.do(build.VXORPS, peak, peak)
	for i := range recordCodes / avx2.bytes {
		build.VMOVDQU(zero, vectorAt(record.Offset(peakSize), i))
	}

	build.Label("peak")
	build.MOVL(bits, record)
}

// largestMagnitude returns a register with the peak in every lane.
func (e encoder) largestMagnitude(produce func(i int) value) value {
	peak := avx2.do(build.VANDPS, e.magnitude, produce(0))
	for i := 1; i < recordVectors; i++ {
		peak = avx2.do(build.VPMAXUD, peak, avx2.do(build.VANDPS, e.magnitude, produce(i)))
	}
	const swapHalves, swapPairs, swapNeighbours = operand.U8(0x4e), operand.U8(0x4e), operand.U8(0xb1)
	peak = avx2.do(build.VPMAXUD, peak, avx2.do(build.VPERMQ, peak, swapHalves))
	peak = avx2.do(build.VPMAXUD, peak, avx2.do(build.VPSHUFD, peak, swapPairs))
	return avx2.do(build.VPMAXUD, peak, avx2.do(build.VPSHUFD, peak, swapNeighbours))
}

// writeCodes rounds four vectors of values at a time to one vector of codes.
func (e encoder) writeCodes(codes, values operand.Mem, factor value) {
	rounded := func(i int) value {
		return avx2.do(build.VCVTPS2DQ, avx2.do(build.VMULPS, factor, vectorAt(values, i)))
	}
	for i := 0; i < recordVectors; i += 4 {
		low := avx2.do(build.VPACKSSDW, rounded(i), rounded(i+1))
		high := avx2.do(build.VPACKSSDW, rounded(i+2), rounded(i+3))
		build.VMOVDQU(avx2.do(build.VPERMD, e.order, avx2.do(build.VPACKSSWB, low, high)), vectorAt(codes, i/4))
	}
}
