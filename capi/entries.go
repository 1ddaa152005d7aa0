package main

// #include "bridge.h"
import "C"

import (
	"github.com/rondo-go/rondo/internal/bulk"
	"github.com/rondo-go/rondo/internal/extent"
)

// entries implements collective.Entries on a caller's dsts. What does not fit those goes to Go's memory, and from there
// to the thread's scratch memory.
type entries struct {
	size     int // Of an element.
	room     [][]byte
	received [][]byte
}

func newEntries(room [][]byte, size int) *entries {
	return &entries{size: size, room: room, received: make([][]byte, len(room))}
}

func (e *entries) Len() int              { return len(e.room) }
func (e *entries) Entry(rank int) []byte { return e.room[rank] }
func (e *entries) List() extent.Extent   { return extent.Of(e.received) }
func (e *entries) Commit()               {}

func (e *entries) Reserve(rank, count int) []byte {
	if size := count * e.size; size <= len(e.room[rank]) {
		e.received[rank] = e.room[rank][:size]
	} else {
		e.received[rank] = bulk.Make[byte](size)
	}
	return e.received[rank]
}

func (e *entries) spilled(rank int) bool { return len(e.received[rank]) > len(e.room[rank]) }

// scratchSize and copyTo take nil for a call that has no entries.
func (e *entries) scratchSize() int {
	if e == nil {
		return 0
	}
	size := paddedList[C.rondo_buffer](len(e.received))
	for rank, data := range e.received {
		if e.spilled(rank) {
			size += padded(len(data))
		}
	}
	return size
}

func (e *entries) copyTo(a *arena, result *C.rondo_result) {
	if e == nil {
		return
	}
	list := takeList[C.rondo_buffer](a, len(e.received))
	for rank, data := range e.received {
		if e.spilled(rank) {
			list[rank] = a.buffer(data, e.size)
		} else {
			list[rank] = inPlace(data, e.size)
		}
	}
	result.entries = firstOf(list)
	result.entry_count = C.size_t(len(list))
}
