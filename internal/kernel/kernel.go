// Package kernel does element-wise arithmetic on buffers of raw bytes.
//
// Plain Go loops define every result. On amd64, generated AVX2 or AVX-512 code
// takes over where the processor has it. The purego build tag
// leaves that code out, and GODEBUG=cpu.avx512f=off or cpu.avx2=off passes it
// over at run time.
//
// # Results
//
// The workers of a job may have different processors, so every implementation
// on every architecture gives the same bits, those of NaNs included:
//
//   - Integer sums and products wrap.
//   - Floats round to nearest, ties to even, and keep subnormals. Half-precision
//     operands are widened to float32, and the result is rounded back.
//   - Min and Max order -0 below +0.
//   - If a is a NaN, then a op b is a with its quiet bit set. Failing that, the
//     same goes for b. A NaN made from numbers, as by Inf + -Inf, is negative
//     and quiet, with no payload. This is what x86 does unaided.
//   - Conversions keep a NaN's sign and the upper bits of its payload, and set
//     its quiet bit, except that widening a bfloat16 only appends zeros.
//   - The scaled format of [Quantize] has one NaN, which is positive and quiet.
//
// This assumes the floating-point modes that Go itself assumes: C code that
// leaves flush-to-zero set on a thread changes what that thread computes.
//
// # Buffers
//
// Buffers hold whole elements in the machine's byte order, and may be empty. A
// destination must be aligned for its element type; a source need not be. A
// destination either is a source of the same type or overlaps none. Lengths
// that disagree are a bug in the caller, and panic before anything is written.
//
// The scheduler cannot preempt assembly, so callers should pass chunks rather
// than gigabytes.
package kernel

import "github.com/rondo-go/rondo/tensor"

//go:generate go -C ../../tools run ./kernelgen -pkg kernel -out ../internal/kernel/asm_amd64.s -stubs ../internal/kernel/asm_amd64.go -table ../internal/kernel/table_amd64.go

// Op is a way to combine two elements.
type Op uint8

// The operations. And, Or and Xor are logical on bool and bitwise on integers.
const (
	Sum Op = iota
	Prod
	Min
	Max
	And
	Or
	Xor
)

// Func sets dst[i] = a[i] op b[i] for each element. The three have one length,
// and dst may be a or b.
type Func func(dst, a, b []byte)

// Binary returns the kernel for op on elements of type t, or nil if there is
// none: bool has only And, Or and Xor, and floats have only the others.
func Binary(op Op, t tensor.DType) Func {
	if op >= numOps || t >= numTypes {
		return nil
	}
	return active.binary[t][op]
}

// Divide sets dst[i] = src[i] / T(n), where t names T and must be float32 or
// float64. It divides, since multiplying by 1/n would round twice.
func Divide(t tensor.DType, dst, src []byte, n int) { active.divide[t](dst, src, n) }

// Widen converts src, of the half-precision type t, to float32s in dst.
func Widen(t tensor.DType, dst, src []byte) { active.widen[t](dst, src) }

// Narrow rounds the float32s in src to the half-precision type t in dst.
func Narrow(t tensor.DType, dst, src []byte) { active.narrow[t](dst, src) }

// Stream copies src to dst, which is as long, without bringing dst into the
// cache where the processor can do that.
func Stream(dst, src []byte) { active.stream(dst, src) }

const (
	numOps   = Xor + 1
	numTypes = tensor.TypeFloat64 + 1
	// line is the size of a cache line, which a store past the cache should fill.
	line = 64
)

type (
	convertFunc func(dst, src []byte)
	divideFunc  func(dst, src []byte, n int)
)

// A suite is one implementation of every kernel, indexed by element type.
type suite struct {
	name          string
	binary        [numTypes][numOps]Func
	widen, narrow [numTypes]convertFunc
	divide        [numTypes]divideFunc
	stream        convertFunc
	// savingSum is nil for most types. It takes whole cache lines, and old must start on one.
	savingSum [numTypes]SavingFunc
	// These work on the scaled format.
	quantize, dequantize convertFunc
	sumScaled            Func
}

var (
	// suites lists what this processor can run, the fastest last.
	suites = append([]*suite{loops()}, vectorSuites()...)
	active = suites[len(suites)-1]
)

func checkLengths(agree bool) {
	if !agree {
		panic("kernel: buffer lengths disagree")
	}
}
