// Package bulk copies, clears and allocates slices of any size without stopping
// the process.
//
// Go cannot preempt copy, clear, append or an assembly routine. When the garbage
// collector asks every goroutine to stop, all the others then stand still until
// that operation ends, heartbeats included. On gigabytes of memory that has never
// been touched this takes long enough for a worker to be evicted. So whatever
// has a size that the user chooses goes through this package, which works in pieces.
package bulk

import (
	"bytes"
	"io"
	"runtime"
	"slices"
)

// piece is the number of elements that are handled without a break: at most
// 2 MiB of numbers. It is a multiple of the size of every number, so the pieces
// of a byte slice cut none in two.
const piece = 256 << 10

// Each calls do with consecutive ranges that cover 0 to n, and lets the scheduler
// in between them.
//
// It must not be inlined. The point at which a goroutine yields is the start of a
// function, and do stays a function only while the compiler cannot see it here.
//
//go:noinline
func Each(n int, do func(start, end int)) {
	for start := 0; start < n; start += piece {
		do(start, start+min(piece, n-start))
	}
}

// Copy is the built-in copy, for slices that are the same or do not overlap.
func Copy[T any](dst, src []T) int {
	n := min(len(dst), len(src))
	if n <= piece {
		return copy(dst, src)
	}
	Each(n, func(start, end int) { copy(dst[start:end], src[start:end]) })
	return n
}

// Clear is the built-in clear.
func Clear[T any](s []T) {
	Each(len(s), func(start, end int) { clear(s[start:end]) })
}

// Equal is [bytes.Equal].
func Equal(a, b []byte) bool {
	equal := len(a) == len(b)
	Each(len(a), func(start, end int) { equal = equal && bytes.Equal(a[start:end], b[start:end]) })
	return equal
}

// Make is the built-in make.
//
// The runtime clears a large object in pieces, but between them it yields and at
// once runs again. The collector, which spins until it can catch the goroutine to
// scan its stack, may miss every such moment, and the timers of its processor wait
// meanwhile. Locked to its thread, the goroutine stays stopped for long enough.
func Make[T any](n int) []T {
	if n > piece {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
	}
	return make([]T, n)
}

// Resize returns a slice of length n for the caller to fill. It uses the memory
// of s if that is large enough, and otherwise does not keep its contents.
func Resize[T any](s []T, n int) []T {
	if n <= max(cap(s), piece) {
		return slices.Grow(s[:0], n)[:n]
	}
	return Make[T](n)
}

// Append is the built-in append.
func Append[T any](s, more []T) []T {
	n := len(s) + len(more)
	if n <= piece {
		return append(s, more...)
	}
	if n > cap(s) {
		grown := Make[T](max(n, len(s)+len(s)/4))[:len(s)]
		Copy(grown, s)
		s = grown
	}
	Copy(s[len(s):n], more)
	return s[:n]
}

// Clone is [slices.Clone].
func Clone[T any](s []T) []T { return Append(s[:0:0], s) }

// Join returns the parts end to end, in new memory.
func Join(parts ...[]byte) []byte {
	size := 0
	for _, part := range parts {
		size += len(part)
	}
	joined := Make[byte](size)[:0]
	for _, part := range parts {
		joined = Append(joined, part)
	}
	return joined
}

// Buffer collects what is written to it.
type Buffer []byte

// Write implements [io.Writer], and never fails.
func (b *Buffer) Write(p []byte) (int, error) {
	*b = Append(*b, p)
	return len(p), nil
}

// Reader is [bytes.NewReader], with reads that stop short after one piece.
func Reader(data []byte) io.Reader { return reader{bytes.NewReader(data)} }

type reader struct{ rest *bytes.Reader }

func (r reader) Read(p []byte) (int, error) { return r.rest.Read(p[:min(len(p), piece)]) }
