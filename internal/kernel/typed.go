package kernel

import (
	"sync"

	"github.com/rondo-go/rondo/tensor"
)

// Typed makes a [Func] of a function on elements, which then sees only slices
// that are aligned for T.
//
// A source may lie anywhere, such as right behind a header in a socket's buffer.
// The kernels do not mind, but Go promises alignment, and foreign code relies on
// it for atomics and vector loads. So such a source is copied first.
func Typed[T tensor.Element](combine func(dst, a, b []T)) Func {
	return func(dst, a, b []byte) {
		if aligned[T](a) && aligned[T](b) {
			combine(Slice[T](dst), Slice[T](a), Slice[T](b))
			return
		}
		copies, ok := alignedCopies.Get().(*[2][]uint64)
		if !ok {
			copies = new([2][]uint64)
		}
		defer alignedCopies.Put(copies)
		combine(Slice[T](dst), align[T](a, &copies[0]), align[T](b, &copies[1]))
	}
}

// alignedCopies holds room for two sources, in words that suit any element.
var alignedCopies sync.Pool

// align returns the elements of b where they are, or else as a copy in room.
func align[T tensor.Element](b []byte, room *[]uint64) []T {
	if aligned[T](b) {
		return Slice[T](b)
	}
	if words := (len(b) + 7) / 8; len(*room) < words {
		*room = make([]uint64, words)
	}
	moved := Bytes(*room)[:len(b)]
	copy(moved, b)
	return Slice[T](moved)
}
