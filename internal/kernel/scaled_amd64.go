//go:build !purego

package kernel

// The generated kernels of the scaled format take a number of whole records. These functions check the lengths, and leave
// a short last record to the Go loops.

func checkedQuantize(asm func(dst, src *byte, records int)) convertFunc {
	return func(dst, src []byte) {
		checkScaled(dst, src)
		reportAccess(dst, src, nil)
		records := len(dst) / RecordSize
		asm(first(dst), first(src), records)
		quantize(dst[records*RecordSize:], src[records*recordCodes*4:])
	}
}

func checkedDequantize(asm func(dst, src *byte, records int)) convertFunc {
	return func(dst, src []byte) {
		checkScaled(src, dst)
		reportAccess(dst, src, nil)
		records := len(src) / RecordSize
		asm(first(dst), first(src), records)
		dequantize(dst[records*recordCodes*4:], src[records*RecordSize:])
	}
}

func checkedSumScaled(asm func(dst, a, b *byte, records int)) Func {
	return func(dst, a, b []byte) {
		checkScaledOperands(dst, a, b)
		reportAccess(dst, a, b)
		records := len(dst) / RecordSize
		asm(first(dst), first(a), first(b), records)
		tail := records * RecordSize
		sumScaled(dst[tail:], a[tail:], b[tail:])
	}
}
