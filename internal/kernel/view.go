package kernel

import (
	"runtime"
	"unsafe"

	"github.com/rondo-go/rondo/tensor"
)

// Bytes returns the memory of s, without copying it.
func Bytes[T tensor.Element](s []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*sizeOf[T]())
}

// Slice returns the whole elements in b, without copying them. Portable
// callers pass memory that is aligned for T.
func Slice[T tensor.Element](b []byte) []T {
	if len(b) < sizeOf[T]() {
		return nil
	}
	return unsafe.Slice((*T)(address(b)), len(b)/sizeOf[T]())
}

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
	s := make([]T, len(b)/sizeOf[T]())
	copy(Bytes(s), b)
	return s
}

func aligned[T tensor.Element](b []byte) bool {
	return uintptr(address(b))%uintptr(sizeOf[T]()) == 0
}

// beforeLine returns how many bytes of b lie before the first start of a cache line.
func beforeLine(b []byte) int { return min(int(-uintptr(address(b))%line), len(b)) }

func address(b []byte) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(b)) }

func sizeOf[T tensor.Element]() int {
	var v T
	return int(unsafe.Sizeof(v))
}
