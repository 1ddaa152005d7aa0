package kernel

import (
	"runtime"
	"unsafe"

	"github.com/rondo-go/rondo/internal/raw"
	"github.com/rondo-go/rondo/tensor"
)

// Bytes is [raw.Bytes] for the element types.
func Bytes[T tensor.Element](s []T) []byte { return raw.Bytes(s) }

// Slice is [raw.Slice] for the element types.
func Slice[T tensor.Element](b []byte) []T { return raw.Slice[T](b) }

// Overlap reports whether a and b share at least one byte.
func Overlap(a, b []byte) bool {
	return len(a) > 0 && len(b) > 0 &&
		uintptr(address(a)) < uintptr(address(b))+uintptr(len(b)) &&
		uintptr(address(b)) < uintptr(address(a))+uintptr(len(a))
}

// loadsUnaligned is whether the processor can read a number at any address.
const loadsUnaligned = runtime.GOARCH == "amd64" || runtime.GOARCH == "arm64"

// source is [Slice] for memory that is only read and may be unaligned.
func source[T tensor.Element](b []byte) []T {
	if loadsUnaligned || aligned[T](b) {
		return Slice[T](b)
	}
	s := make([]T, len(b)/raw.Size[T]())
	copy(Bytes(s), b)
	return s
}

func aligned[T tensor.Element](b []byte) bool { return raw.Aligned(b, raw.Size[T]()) }

// beforeLine returns how many bytes of b lie before the first start of a cache line.
func beforeLine(b []byte) int { return min(int(-uintptr(address(b))%line), len(b)) }

func address(b []byte) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(b)) }
