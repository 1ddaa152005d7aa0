// Package pool recycles the byte buffers of one worker.
package pool

import (
	"math/bits"
	"slices"
	"sync"

	"github.com/rondo-go/rondo/internal/bulk"
)

// Buffers up to 1<<largeClass bytes come in powers of two. Larger ones, which
// are undo copies, are made to measure.
const (
	smallClass = 6
	largeClass = 22
)

// Pool is a set of free lists. It is safe for concurrent use. It holds no
// more than was once in use at the same time, and [Pool.Trim] lets that go.
type Pool struct {
	mu   sync.Mutex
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
	if buf := p.take(class, size); buf != nil {
		return buf
	}
	if class <= largeClass {
		return make([]byte, size, 1<<class)
	}
	return bulk.Make[byte](size)
}

// take returns nil if no free buffer is large enough.
func (p *Pool) take(class, size int) []byte {
	p.mu.Lock()
	defer p.mu.Unlock()
	list := p.free[class]
	for i, buf := range slices.Backward(list) {
		if cap(buf) >= size {
			p.free[class] = slices.Delete(list, i, i+1)
			p.idle[class] = min(p.idle[class], i)
			return buf[:size]
		}
	}
	// The buffer that is about to be made can stand in for all of these.
	p.free[class] = nil
	p.idle[class] = 0
	return nil
}

// Put takes back a buffer from Get.
func (p *Pool) Put(buf []byte) {
	if cap(buf) > 0 {
		class := classOf(cap(buf))
		p.mu.Lock()
		p.free[class] = append(p.free[class], buf)
		p.mu.Unlock()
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
	p.mu.Lock()
	defer p.mu.Unlock()
	for class, list := range p.free {
		p.free[class] = slices.Delete(list, 0, p.idle[class])
		p.idle[class] = len(p.free[class])
	}
}
