package tensor

import (
	"unsafe"

	"github.com/rondo-go/rondo/internal/bulk"
)

func bytesOf[T Element](s []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*DTypeOf[T]().Size())
}

// valuesOf views b, which must be aligned for T.
func valuesOf[T Element](b []byte) []T {
	if len(b) == 0 {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), len(b)/DTypeOf[T]().Size())
}

func aligned(b []byte, size int) bool {
	return uintptr(unsafe.Pointer(unsafe.SliceData(b)))%uintptr(size) == 0
}

// allocate returns size zero bytes, aligned for every element type.
func allocate(size int) []byte {
	return bytesOf(bulk.Make[uint64]((size + 7) / 8))[:size:size]
}

func alignedCopy(b []byte) []byte {
	c := allocate(len(b))
	bulk.Copy(c, b)
	return c
}
