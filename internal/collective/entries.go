package collective

import (
	"github.com/rondo-go/rondo/internal/bulk"
	"github.com/rondo-go/rondo/internal/extent"
	"github.com/rondo-go/rondo/internal/kernel"
	"github.com/rondo-go/rondo/tensor"
)

// Entries are a caller's list of buffers, one for each rank, which a gather refills with as much as each member sends.
type Entries interface {
	Len() int
	// Entry returns what an entry holds before the call, with its spare capacity.
	Entry(rank int) []byte
	// List returns the memory of the list itself, which Commit writes.
	List() extent.Extent
	// Reserve returns the memory that an entry will have if the call succeeds: its own, if that has room for so many
	// elements. It is called for every rank, and again for each attempt.
	Reserve(rank, count int) []byte
	// Commit makes each entry what was last reserved for it.
	Commit()
}

// EntriesOf returns the Entries that are a slice of slices.
func EntriesOf[T tensor.Element](list [][]T) Entries { return &entries[T]{list: list} }

type entries[T tensor.Element] struct{ list, reserved [][]T }

func (e *entries[T]) Len() int            { return len(e.list) }
func (e *entries[T]) List() extent.Extent { return extent.Of(e.list) }
func (e *entries[T]) Commit()             { copy(e.list, e.reserved) }

func (e *entries[T]) Entry(rank int) []byte {
	entry := e.list[rank]
	return kernel.Bytes(entry[:cap(entry)])[:len(entry)*tensor.DTypeOf[T]().Size()]
}

func (e *entries[T]) Reserve(rank, count int) []byte {
	if e.reserved == nil {
		e.reserved = make([][]T, len(e.list))
	}
	e.reserved[rank] = bulk.Resize(e.list[rank][:0], count)
	return kernel.Bytes(e.reserved[rank])
}
