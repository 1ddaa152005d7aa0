//go:build !purego

package kernel

import "golang.org/x/sys/cpu"

// vectorSuites returns the vector suites that this processor can run, the
// fastest last. Package cpu does not report F16C, which the float16 kernels
// need, but it is older than AVX2 and every processor with AVX2 has it.
func vectorSuites() []*suite {
	if !cpu.X86.HasAVX2 {
		return nil
	}
	if !cpu.X86.HasAVX512F || !cpu.X86.HasAVX512DQ {
		return []*suite{suiteAVX2()}
	}
	return []*suite{suiteAVX2(), suiteAVX512()}
}

// The generated kernels trust their sources to be long enough for size bytes
// of dst. The functions below make sure of it. They must not be inlined: the
// compiler would copy their closures and inline nothing into the copies, which
// doubles the cost of a short call.

//go:noinline
func checkedBinary(asm func(dst, a, b *byte, size int)) Func {
	return func(dst, a, b []byte) {
		checkLengths(len(a) == len(dst) && len(b) == len(dst))
		reportAccess(dst, a, b)
		asm(first(dst), first(a), first(b), len(dst))
	}
}

//go:noinline
func checkedWiden(asm func(dst, src *byte, size int)) convertFunc {
	return func(dst, src []byte) {
		checkLengths(len(dst) == 2*len(src))
		reportAccess(dst, src, nil)
		asm(first(dst), first(src), len(dst))
	}
}

//go:noinline
func checkedNarrow(asm func(dst, src *byte, size int)) convertFunc {
	return func(dst, src []byte) {
		checkLengths(2*len(dst) == len(src))
		reportAccess(dst, src, nil)
		asm(first(dst), first(src), len(dst))
	}
}

//go:noinline
func checkedDivide[T float](asm func(dst, src *byte, size int, by T)) divideFunc {
	return func(dst, src []byte, n int) {
		checkLengths(len(dst) == len(src))
		reportAccess(dst, src, nil)
		asm(first(dst), first(src), len(dst), T(n))
	}
}

//go:noinline
func checkedStream(asm func(dst, src *byte, size int)) convertFunc {
	return func(dst, src []byte) {
		checkLengths(len(dst) == len(src))
		reportAccess(dst, src, nil)
		head := copy(dst[:beforeLine(dst)], src)
		tail := head + (len(dst)-head)&^(line-1)
		asm(first(dst[head:]), first(src[head:]), tail-head)
		copy(dst[tail:], src[tail:])
	}
}

//go:noinline
func checkedSaving(asm func(dst, a, b, old *byte, size int)) SavingFunc {
	return func(dst, a, b, old []byte) {
		checkLengths(len(a) == len(dst) && len(b) == len(dst) && len(old) == len(dst))
		reportAccess(dst, a, b)
		reportAccess(old, nil, nil)
		asm(first(dst), first(a), first(b), first(old), len(dst))
	}
}

func first(b []byte) *byte { return (*byte)(address(b)) }
