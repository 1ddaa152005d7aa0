package parts

import (
	"iter"

	"github.com/rondo-go/rondo/parts/internal/snapshot"
)

// A Part is one part during one step. It is valid until the function that was given it returns. It may gain fields.
type Part[S, M, T any] struct {
	// Index is the part's number, from 0.
	Index int
	// Step is the number of this step: 0 in Init, and then from 1.
	Step int
	// Total combines what all parts returned from the step before.
	Total T
	// State is the part's own. A step may change it in place, or set it to another slice of any length, as long as no two
	// parts share memory. An empty one is nil in the next step.
	State []S

	inbox []snapshot.Message[M]
	mail  *mail[M]
}

// Send copies values to the message for a part, which may be this one. That part gets it in the next step. All that one
// part sends to another in a step makes one message, in the order of the calls, so it is cheap to send a value at a time.
// A part that does not exist ends the run with rondo.ErrInvalid.
func (p *Part[S, M, T]) Send(to int, values ...M) {
	if p.mail != nil {
		p.mail.add(to, values)
	}
}

// Inbox yields each part that sent to this one in the step before, from the lowest, with its message. The step may
// overwrite a message, but must not keep it.
func (p *Part[S, M, T]) Inbox() iter.Seq2[int, []M] {
	return func(yield func(int, []M) bool) {
		for _, m := range p.inbox {
			if !yield(m.From, m.Values) {
				return
			}
		}
	}
}
