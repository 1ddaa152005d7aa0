package strategy

import "github.com/rondo-go/rondo/internal/guard"

// meeting is where a worker's replicas stop while the first of them runs a
// function for all. Each brings an argument, and all get the one outcome.
type meeting struct {
	arguments  []any // pointers, by local index, to a type that only the callers know
	missing    int
	full, done chan struct{}
	result     any
	err        error
}

func newMeeting(replicas int) *meeting {
	return &meeting{arguments: make([]any, replicas), missing: replicas, full: make(chan struct{}), done: make(chan struct{})}
}

// arrive reports whether the meeting is now full. Callers take turns.
func arrive[A any](m *meeting, local int, argument A) bool {
	m.arguments[local] = &argument
	if m.missing--; m.missing == 0 {
		close(m.full)
	}
	return m.missing == 0
}

// argumentsOf returns false if some replica brought another type.
func argumentsOf[A any](m *meeting) ([]A, bool) {
	arguments := make([]A, len(m.arguments))
	for i, boxed := range m.arguments {
		argument, ok := boxed.(*A)
		if !ok {
			return nil, false
		}
		arguments[i] = *argument
	}
	return arguments, true
}

// attend waits for all to arrive, and then for the first replica's fn. It
// returns false if giveUp closes while some are missing.
func (m *meeting) attend(local int, giveUp <-chan struct{}, fn func() error) (held bool) {
	select {
	case <-m.full:
	case <-giveUp:
	}
	if !closed(m.full) {
		return false
	}
	if local == 0 {
		m.err = guard.Apart(fn)
		close(m.done)
	}
	<-m.done
	return true
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
