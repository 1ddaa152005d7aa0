// Package pool recycles the byte buffers of one worker.
package pool

import (
	"math/bits"
	"slices"

	"github.com/rondo-go/rondo/internal/bulk"
)

// Buffers up to 1<<largeClass bytes come in powers of two. Larger ones, which
// are undo copies, are made to measure.
const (
	smallClass = 6
	largeClass = 22
)

// Pool is a set of free lists. It is not safe for concurrent use. It holds no
// more than was once in use at the same time, and [Pool.Trim] lets that go.
type Pool struct {
	free [largeClass + 2][][]byte
	idle [largeClass + 2]int // how many of each list went unused since the last Trim
}

func classOf(size int) int {
	return min(max(bits.Len(uint(size-1)), smallClass), largeClass+1)
}

// Get returns a buffer of the given length, with any contents.
func (p *Pool) Get(size int) []byte {
	if size == 0 {
		return nil
	}
	class := classOf(size)
	list := p.free[class]
	for i, buf := range slices.Backward(list) {
		if cap(buf) >= size {
			p.free[class] = slices.Delete(list, i, i+1)
			p.idle[class] = min(p.idle[class], i)
			return buf[:size]
		}
	}
	if class <= largeClass {
		return make([]byte, size, 1<<class)
	}
	p.free[class], p.idle[class] = nil, 0 // The new one can stand in for all of these.
	return bulk.Make[byte](size)
}

// Put takes back a buffer from Get.
func (p *Pool) Put(buf []byte) {
	if cap(buf) > 0 {
		class := classOf(cap(buf))
		p.free[class] = append(p.free[class], buf)
	}
}

// Clone returns a copy of data in a buffer from Get.
func (p *Pool) Clone(data []byte) []byte {
	buf := p.Get(len(data))
	copy(buf, data)
	return buf
}

// Trim drops the buffers that nobody has used since the last Trim.
func (p *Pool) Trim() {
	for class, list := range p.free {
		p.free[class] = slices.Delete(list, 0, p.idle[class])
		p.idle[class] = len(p.free[class])
	}
}
