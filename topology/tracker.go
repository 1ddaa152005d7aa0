package topology

// tracker remembers which parts the steps of the open round read and write.
// The zero value is ready to use.
type tracker struct {
	closed                 int   // rounds so far
	output, scratch, relay []use // by Index*parts + part
}

// use holds the last rounds, counted from 1, that read and wrote a part.
type use struct{ read, written int }

func (t *tracker) nextRound() { t.closed++ }

// admit adds a step to the open round and reports true, unless the step
// conflicts with one that is already there.
func (t *tracker) admit(s *Step, parts int) bool {
	now := t.closed + 1
	for _, u := range t.of(s.Dst, parts) {
		if u.read == now || u.written == now {
			return false
		}
	}
	if t.written(s.A, parts) || t.written(s.B, parts) {
		return false
	}
	t.mark(s.A, parts, use{read: now})
	t.mark(s.B, parts, use{read: now})
	t.mark(s.Dst, parts, use{written: now})
	return true
}

func (t *tracker) written(r Ref, parts int) bool {
	for _, u := range t.of(r, parts) {
		if u.written > t.closed {
			return true
		}
	}
	return false
}

func (t *tracker) mark(r Ref, parts int, u use) {
	uses := t.of(r, parts)
	for i := range uses {
		uses[i] = u
	}
}

// of returns the records of a reference's parts; none if nothing writes there.
func (t *tracker) of(r Ref, parts int) []use {
	switch r.Buffer {
	case Output:
		return window(&t.output, r, parts)
	case Scratch:
		return window(&t.scratch, r, parts)
	case Relay:
		return window(&t.relay, r, parts)
	default:
		return nil
	}
}

// window returns a reference's parts in a table of buffers laid end to end,
// which grows as needed.
func window[T any](table *[]T, r Ref, parts int) []T {
	base := r.Index * parts
	if missing := base + max(parts, r.Hi) - len(*table); missing > 0 {
		*table = append(*table, make([]T, missing)...)
	}
	return (*table)[base+r.Lo : base+r.Hi]
}
