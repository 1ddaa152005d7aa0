package main

// #include "bridge.h"
import "C"

import (
	"fmt"
	"math"
	"unsafe"

	"github.com/rondo-go/rondo/internal/bulk"
)

// This file alone turns C's pointers into slices, and Go's slices into C's memory.

const (
	maxBytes = min(1<<40, math.MaxInt)
	// maxList bounds lists of buffers and of IDs.
	maxList = 1 << 20
	// keptScratch is how much memory a thread keeps between calls.
	keptScratch = 64 << 10
	// alignment suits every element type and struct.
	alignment = 16
)

// bytesOf checks a caller's buffer, whose elements have the given size.
func bytesOf(name string, b C.rondo_buffer, size int) ([]byte, error) {
	switch {
	case b.count == 0:
		return nil, nil
	case b.data == nil:
		return nil, fmt.Errorf("%s has %d elements, but its data is NULL", name, b.count)
	case b.count > C.size_t(maxBytes/size):
		return nil, fmt.Errorf("%s has %d elements: a buffer may have up to 1 TiB", name, b.count)
	case uintptr(b.data)%uintptr(size) != 0:
		return nil, fmt.Errorf("%s is not aligned: give an address that is a multiple of %d", name, size)
	}
	return unsafe.Slice((*byte)(b.data), int(b.count)*size), nil
}

// listOf checks a caller's list.
func listOf[T C.rondo_buffer | C.int32_t](name string, first *T, count C.size_t) ([]T, error) {
	switch {
	case count > maxList:
		return nil, fmt.Errorf("%s has %d entries: it may have up to %d", name, count, maxList)
	case first == nil && count > 0:
		return nil, fmt.Errorf("%s is NULL, but its count is %d", name, count)
	}
	return unsafe.Slice(first, count), nil
}

// stringsOf reads a list that ends with NULL.
func stringsOf(next **C.char) (list []string) {
	for next != nil && *next != nil {
		list = append(list, C.GoString(*next))
		next = (**C.char)(unsafe.Add(unsafe.Pointer(next), unsafe.Sizeof(*next)))
	}
	return list
}

// inPlace describes memory that is the caller's.
func inPlace(data []byte, size int) C.rondo_buffer {
	return C.rondo_buffer{data: unsafe.Pointer(unsafe.SliceData(data)), count: C.size_t(len(data) / size)}
}

// An arena is what is left of a thread's scratch memory.
type arena []byte

// padded is what so many bytes take in an arena.
func padded(size int) int { return (size + alignment - 1) / alignment * alignment }

func paddedList[T C.rondo_buffer | C.int32_t](count int) int {
	var item T
	return padded(count * int(unsafe.Sizeof(item)))
}

// newArena discards what the thread's last call returned, and reports whether there is enough memory.
func newArena(s *C.scratch, size int) (arena, bool) {
	if int(s.capacity) < size || int(s.capacity) > max(size, keptScratch) {
		C.free(s.data)
		s.data = C.realloc(nil, C.size_t(size)) // Unlike C.malloc, it does not end the process if it fails.
		s.capacity = C.size_t(size)
	}
	if s.data == nil {
		s.capacity = 0
	}
	return unsafe.Slice((*byte)(s.data), s.capacity), int(s.capacity) >= size
}

func (a *arena) take(size int) []byte {
	taken := (*a)[:size]
	*a = (*a)[padded(size):]
	return taken
}

// takeList returns nil for an empty list.
func takeList[T C.rondo_buffer | C.int32_t](a *arena, count int) []T {
	if count == 0 {
		return nil
	}
	taken := a.take(paddedList[T](count))
	clear(taken) // Go's collector looks at a pointer that is overwritten, so there must be no stray bits.
	return unsafe.Slice((*T)(unsafe.Pointer(&taken[0])), count)
}

func firstOf[T C.rondo_buffer | C.int32_t](list []T) *T { return unsafe.SliceData(list) }

// buffer copies elements of the given size.
func (a *arena) buffer(data []byte, size int) C.rondo_buffer {
	if len(data) == 0 {
		return C.rondo_buffer{}
	}
	taken := a.take(len(data))
	bulk.Copy(taken, data)
	return inPlace(taken, size)
}

func (a *arena) ids(ids []uint32) C.rondo_ids {
	list := takeList[C.int32_t](a, len(ids))
	for i, id := range ids {
		list[i] = C.int32_t(id)
	}
	return C.rondo_ids{ids: firstOf(list), count: C.size_t(len(ids))}
}

// text copies a string that ends with a zero.
func (a *arena) text(terminated string) *C.char {
	return (*C.char)(a.buffer([]byte(terminated), 1).data)
}

// zero clears a caller's struct as bytes, since what it holds may look like pointers to Go's collector.
func zero[T C.rondo_result | C.rondo_ids](p *T) {
	clear(unsafe.Slice((*byte)(unsafe.Pointer(p)), unsafe.Sizeof(*p)))
}
