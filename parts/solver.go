package parts

import (
	"context"
	"fmt"
	"slices"

	"github.com/rondo-go/rondo/internal/guard"
	"github.com/rondo-go/rondo/internal/raw"
	"github.com/rondo-go/rondo/parts/internal/snapshot"
)

// solver holds the parts that this member owns as they are now, and is the only caller of the program's functions.
type solver[S, M, T any] struct {
	ctx     context.Context
	program *Program[S, M, T]
	x       *exchange

	step  int // The last that all parts have finished.
	total T   // That of step.

	own    []int
	states [][]S // By part.
	mail   *mail[M]
	totals *totals[T]
	shown  []S // The memory that Visit is given.
}

func newSolver[S, M, T any](ctx context.Context, p *Program[S, M, T], x *exchange) *solver[S, M, T] {
	return &solver[S, M, T]{ctx: ctx, program: p, x: x, states: make([][]S, p.Parts)}
}

// assign gives the rank that owns each part. Either init or restore must follow.
func (s *solver[S, M, T]) assign(owners []int) {
	s.own = s.own[:0]
	for part, owner := range owners {
		if owner == s.x.rank {
			s.own = append(s.own, part)
		} else {
			s.states[part] = nil
		}
	}
	s.mail = newMail[M](s.x, owners)
	s.totals = newTotals(s.x, owners, s.program.Combine)
}

func (s *solver[S, M, T]) init() error {
	var zero T
	s.total = zero
	clear(s.states)
	return s.run(0, s.program.Init)
}

func (s *solver[S, M, T]) advance() error { return s.run(s.step+1, s.program.Step) }

// run applies a function to each of this member's parts, and then makes one round, which carries both the messages and the
// shares of the total.
func (s *solver[S, M, T]) run(step int, fn func(context.Context, *Part[S, M, T]) (T, error)) error {
	s.x.open()
	s.totals.reserve()
	p := new(Part[S, M, T])
	for _, part := range s.own {
		*p = Part[S, M, T]{Index: part, Step: step, Total: s.total, State: s.states[part], inbox: s.mail.inboxes[part], mail: s.mail}
		if err := guard.Call(func() error { return s.apply(fn, part, p) }); err != nil {
			return s.x.fault(fmt.Errorf("step %d of part %d: %w", step, part, err))
		}
	}
	p.mail = nil
	if err := s.combining(step, s.totals.write); err != nil {
		return err
	}
	if err := s.x.send(phaseStep, 0); err != nil {
		return err
	}
	if err := s.mail.deliver(s.own, s.totals.size); err != nil {
		return s.x.fault(err)
	}
	s.step = step
	return s.combining(step, func() { s.total = s.totals.read() })
}

func (s *solver[S, M, T]) apply(fn func(context.Context, *Part[S, M, T]) (T, error), part int, p *Part[S, M, T]) (err error) {
	if err := s.ctx.Err(); err != nil {
		return err
	}
	if s.totals.shares[part], err = fn(s.ctx, p); err != nil {
		return err
	}
	if len(p.State) == 0 {
		p.State = nil // A rollback would make it so, and must change nothing.
	}
	s.states[part] = p.State
	return s.mail.post(part)
}

// combining runs code that calls Combine.
func (s *solver[S, M, T]) combining(step int, f func()) error {
	err := guard.Call(func() error {
		f()
		return nil
	})
	if err != nil {
		return s.x.fault(fmt.Errorf("in Combine at step %d: %w", step, err))
	}
	return nil
}

func (s *solver[S, M, T]) done() (done bool, err error) {
	err = guard.Call(func() error {
		done = s.step > 0 && s.program.Done(s.step, s.total)
		return nil
	})
	if err != nil {
		return false, s.x.fault(fmt.Errorf("in Done after step %d: %w", s.step, err))
	}
	return done, nil
}

func (s *solver[S, M, T]) totalBytes() []byte { return slices.Clone(raw.Records([]T{s.total})) }

// encode appends a part as it is between two steps: its state, and the messages that wait for it.
func (s *solver[S, M, T]) encode(buf []byte, part int) []byte {
	return snapshot.AppendPart(buf, s.states[part], s.mail.inboxes[part])
}

// restore sets this member's parts to those of a commit.
func (s *solver[S, M, T]) restore(step int, total []byte, copies [][]byte) (err error) {
	if len(total) != snapshot.Size[T]() {
		return s.x.fault(damaged(step, "its total"))
	}
	var value [1]T
	copy(raw.Records(value[:]), total)
	s.step = step
	s.total = value[0]
	for _, part := range s.own {
		// The memory of the present state cannot be used: it may be the program's own, such as a window on its input.
		if s.states[part], s.mail.inboxes[part], err = snapshot.ReadPart[S, M](copies[part], len(s.states), nil); err != nil {
			return s.x.fault(damaged(step, fmt.Sprint("part ", part)))
		}
	}
	return nil
}

func (s *solver[S, M, T]) visit(part int, data []byte) (err error) {
	if s.shown, _, err = snapshot.ReadPart[S, M](data, len(s.states), s.shown); err == nil {
		err = guard.Call(func() error { return s.program.Visit(part, s.shown) })
	}
	if err != nil {
		return s.x.fault(fmt.Errorf("in Visit of part %d: %w", part, err))
	}
	return nil
}

// damaged is the error for a commit that cannot be decoded. Since the checksums held, something other than Rondo wrote it.
func damaged(step int, what string) error {
	return fmt.Errorf("the commit of step %d is malformed in %s: if it came from File, remove that to start afresh", step, what)
}
