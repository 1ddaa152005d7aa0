package function

import "sync"

// table is a map that is safe for concurrent use.
type table[T program | []byte] struct {
	mu      sync.Mutex
	entries map[uint64]T
}

func (t *table[T]) put(number uint64, entry T) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.entries == nil {
		t.entries = map[uint64]T{}
	}
	t.entries[number] = entry
}

// use calls f with an entry, or with nil. A remove waits for f to return.
func (t *table[T]) use(number uint64, f func(T)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	f(t.entries[number])
}

func (t *table[T]) remove(number uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.entries, number)
}

func (t *table[T]) len() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.entries)
}
