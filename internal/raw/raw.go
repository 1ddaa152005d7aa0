// Package raw views a slice of numbers as bytes, and bytes as numbers, without
// copying them. The bytes are in the machine's order.
package raw

import "unsafe"

// Scalar is a type with no pointers and no padding, so its memory is just its value.
type Scalar interface {
	~bool | ~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~float32 | ~float64
}

// Bytes returns the memory of s.
func Bytes[T Scalar](s []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*Size[T]())
}

// Records returns the memory of s, padding included. The caller must have checked that T holds no pointers.
func Records[T any](s []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(s[0])))
}

// Slice returns the whole elements in b, or nil if there are none. Portable
// callers pass memory that is aligned for T.
func Slice[T Scalar](b []byte) []T {
	if len(b) < Size[T]() {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), len(b)/Size[T]())
}

// Aligned reports whether b starts at a multiple of size.
func Aligned(b []byte, size int) bool {
	return uintptr(unsafe.Pointer(unsafe.SliceData(b)))%uintptr(size) == 0
}

// Size returns the number of bytes in a T.
func Size[T Scalar]() int {
	var v T
	return int(unsafe.Sizeof(v))
}
