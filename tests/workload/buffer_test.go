package workload

import (
	"slices"

	"github.com/rondo-go/rondo"
)

// role is what a call may do to a buffer.
type role int

const (
	readOnly role = iota
	restored      // it is written, but is as it was after an error
	written
)

func (r role) mustBeIntact(outcome error) bool {
	return r == readOnly || r == restored && outcome != nil
}

// buffer is memory of any type that a call was given.
type buffer interface {
	mustBeIntact(outcome error) bool
	// intact reports whether it holds what it did at first, or since refill.
	intact() bool
	// refill overwrites it, as its owner may once the call has returned.
	refill()
}

type memory[T rondo.Element] struct {
	role
	data, before []T
	filler       T
}

func (m *memory[T]) intact() bool { return slices.Equal(m.data, m.before) }

func (m *memory[T]) refill() {
	m.before = slices.Repeat([]T{m.filler}, len(m.data))
	copy(m.data, m.before)
}

// buffer returns memory that holds values, and has it watched. It begins at any
// element of its array, as a part of a user's larger buffer would.
//
// The first buffer of a call that overlaps is instead the end of its lender's
// first, which is a destination. The lender's own checks show that it is unharmed.
func (t typed[T]) buffer(r role, values []T) []T {
	if t.trouble == overlaps && t.lender != nil {
		lent := t.lender.trial.buffers[0].(*memory[T]).data
		t.lender = nil
		return lent[len(lent)-len(values):]
	}
	offset := int(t.choice("offset") % 4)
	data := append(make([]T, offset, offset+len(values)), values...)[offset:]
	t.trial.buffers = append(t.trial.buffers, &memory[T]{r, data, values, t.value(5)})
	return data
}
