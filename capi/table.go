//go:build cgo

package main

import (
	"errors"
	"fmt"
	"sync"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/internal/collective"
)

// A table numbers what C refers to, so that a stale or made-up number is an error and not a wild pointer.
type table[T member | operation] struct {
	mu    sync.Mutex
	last  uint64
	items map[uint64]*T
}

var (
	groups     = table[member]{items: map[uint64]*member{}}
	operations = table[operation]{items: map[uint64]*operation{}}
)

func (t *table[T]) add(item *T) uint64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.last++
	t.items[t.last] = item
	return t.last
}

// find also reports whether the number was ever given out.
func (t *table[T]) find(number uint64) (item *T, issued bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.items[number], number != 0 && number <= t.last
}

func (t *table[T]) remove(numbers ...uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, number := range numbers {
		delete(t.items, number)
	}
}

// matching returns the numbers of the items that are wanted.
func (t *table[T]) matching(wanted func(*T) bool) (numbers []uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for number, item := range t.items {
		if wanted(item) {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

func findGroup(number uint64) (*member, error) {
	m, issued := groups.find(number)
	switch {
	case m != nil:
		return m, nil
	case issued:
		return nil, fmt.Errorf("%w: this process has left the group", rondo.ErrClosed)
	}
	return nil, collective.Invalid(fmt.Errorf("rondo: there is no group %d: give one that rondo_join, rondo_split or rondo_new_group has returned", number))
}

func findOperation(number uint64) (*operation, error) {
	if o, _ := operations.find(number); o != nil {
		return o, nil
	}
	return nil, collective.Invalid(errors.New("rondo: the handle is of no open call: it is spent once a wait has returned anything but RONDO_PENDING or RONDO_WANTS_STATE"))
}
