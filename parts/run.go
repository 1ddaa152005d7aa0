package parts

import (
	"context"
	"errors"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/internal/collective"
	"github.com/rondo-go/rondo/internal/minimum"
)

// Result is how a run ended. It is the same on every member, and may gain fields.
type Result[T any] struct {
	// Steps is the number of the last step.
	Steps int
	// Total combines what all parts returned from that step.
	Total T
}

// Run runs a program on the members of g until it is done, whoever dies or leaves meanwhile. Every member calls it, with no
// other call open in g. On the world group it also admits joiners, which call Run as their first call, and it waits for them
// while the job is below rondo.WithMinReplicas.
//
// It fails on every member alike: with [ErrLost] if all copies of a part are gone, with rondo.ErrMismatch if the founders'
// programs differ, with rondo.ErrInvalid if one is malformed, and with the text of any error that a function or the file
// gave. The group still works after those. A joiner whose program differs is turned away alone.
func Run[S, M, T any](ctx context.Context, g *rondo.Group, program Program[S, M, T]) (Result[T], error) {
	if ctx == nil || g == nil || collective.Of(g) == nil {
		return Result[T]{}, collective.Invalid(errors.New("parts: Run needs a context and a group, and one of them is nil"))
	}
	// The copies must be made good even in a job that is below its minimum. Sync still waits for that.
	x := newExchange(minimum.Waive(ctx), g)
	terms, err := program.terms()
	if err != nil {
		return Result[T]{}, x.announce(x.fault(collective.Invalid(err)))
	}
	r := &run[S, M, T]{program: program, exchange: x, store: newStore(x, terms), solver: newSolver(ctx, &program, x)}
	if g.Rank() < 0 {
		if _, err := rondo.Sync(x.ctx, g, &r.store.record); err != nil {
			return Result[T]{}, err
		}
	}
	if err := r.untilDone(); err != nil {
		return Result[T]{}, err
	}
	return Result[T]{Steps: r.solver.step, Total: r.solver.total}, nil
}

// run is one member's way through a program.
//
// Members keep in step because every collective has one outcome on all survivors, and all that they decide follows from
// those outcomes. So they need no protocol of their own to agree on a commit, or on who has which part.
type run[S, M, T any] struct {
	program  Program[S, M, T]
	exchange *exchange
	store    *store
	solver   *solver[S, M, T]
	visited  int // The parts below this one have been given to Visit.
}

// untilDone makes one attempt for each set of members.
func (r *run[S, M, T]) untilDone() error {
	for {
		err := r.attempt()
		if own, ok := errors.AsType[*ownFault](err); ok {
			return r.exchange.announce(own)
		}
		if !errors.Is(err, errRegroup) {
			return err
		}
	}
}

// attempt goes on from the last commit, for as long as the members stay the same.
func (r *run[S, M, T]) attempt() error {
	if err := r.regroup(); err != nil {
		return err
	}
	for {
		if err := r.store.saveIfDue(r.program.File); err != nil {
			return err
		}
		if r.store.record.Final {
			return r.finish()
		}
		if err := r.exchange.admit(&r.store.record); err != nil {
			return err
		}
		if err := r.interval(); err != nil {
			return err
		}
	}
}

// regroup shares out the parts among the present members, and leaves them at a commit that has all its copies.
func (r *run[S, M, T]) regroup() error {
	if err := r.store.meet(); err != nil {
		return err
	}
	r.solver.assign(r.store.plan.Owners)
	if !r.store.record.committed() {
		return r.begin()
	}
	if err := r.store.repair(); err != nil {
		return err
	}
	if reached := r.solver.step; reached > r.store.record.Step && r.exchange.rank == 0 {
		r.exchange.core.Logger.Warn("parts: going back to the last commit", "from", reached, "to", r.store.record.Step)
	}
	return r.solver.restore(r.store.record.Step, r.store.record.Total, r.store.copies)
}

// begin makes the first commit, from the file or else from Init.
func (r *run[S, M, T]) begin() error {
	header, found, err := r.store.load(r.program.File)
	if err != nil {
		return err
	}
	if found {
		err = r.solver.restore(header.Step, header.Value, r.store.copies)
	} else {
		err = r.solver.init()
	}
	if err != nil {
		return err
	}
	done, err := r.solver.done()
	if err != nil {
		return err
	}
	return r.commit(done)
}

// interval runs the steps up to the next commit, and makes it.
func (r *run[S, M, T]) interval() error {
	for {
		if err := r.solver.advance(); err != nil {
			return err
		}
		done, err := r.solver.done()
		if err != nil {
			return err
		}
		if done || r.solver.step%r.store.record.Terms.CommitEvery == 0 {
			return r.commit(done)
		}
	}
}

func (r *run[S, M, T]) commit(final bool) error {
	return r.store.commit(r.solver.step, r.solver.totalBytes(), final, r.solver.encode)
}

// finish visits the parts that have not been, and then lets the members hear whether that failed anywhere. A death in that
// last round needs no recovery, since nobody needs the parts any more.
func (r *run[S, M, T]) finish() error {
	if r.program.Visit != nil {
		err := r.store.relayCommit(phaseVisit, r.visited, everyone, func(part int, data []byte) error {
			r.visited = part + 1
			return r.solver.visit(part, data)
		})
		if err != nil {
			return err
		}
	}
	return r.exchange.persist(phaseEnd, 0, nil)
}
