package reducers

import (
	"fmt"
	"runtime/debug"
	"slices"
	"sync/atomic"

	"github.com/rondo-go/rondo/internal/kernel"
	"github.com/rondo-go/rondo/internal/link"
	"github.com/rondo-go/rondo/internal/scheduler"
)

// A UserOp stands for one op that the user has defined. Its code may block, panic or end its goroutine, so it gets a
// goroutine and copies of its own: it then holds up nothing but its runs, and those can be halted without it.
type UserOp struct{ Name string }

// OpError is how a run ends when its op does not return.
type OpError struct {
	what  string
	stack []byte
}

func (e *OpError) Error() string { return fmt.Sprintf("the op %s\n%s", e.what, e.stack) }

// application is one step's use of a user's op. It comes back to the reducer as a message, with the result in a.
type application struct {
	op          *UserOp
	combine     kernel.Func
	run         link.Key
	block, step int
	a, b        []byte
	err         error
	reducer     *scheduler.Address
	withdrawn   atomic.Bool // Its run has been dropped.
}

func (a *reducer) submit(r *Run, b *block, step int, first, second []byte) {
	job := &application{
		op: r.UserOp, combine: r.Combine, run: r.Key, block: b.index, step: step, reducer: a.Self,
		a: a.Pool.Clone(first), b: a.Pool.Clone(second),
	}
	r.applications = append(r.applications, job)
	a.applying++
	a.Ops.add(job)
}

// apply runs the op, and calls ended however that ends.
func (job *application) apply(ended func()) {
	returned := false
	defer func() {
		if value := recover(); value != nil {
			job.err = &OpError{fmt.Sprint("panicked: ", value), debug.Stack()}
		} else if !returned {
			job.err = &OpError{"ended its goroutine, as runtime.Goexit and t.Fatal do", debug.Stack()}
		}
		ended()
		job.reducer.Send(job)
	}()
	job.combine(job.a, job.a, job.b)
	returned = true
}

// applied goes on with a run whose op has ended, unless the run was dropped meanwhile.
func (a *reducer) applied(job *application) {
	defer a.Pool.Put(job.a)
	defer a.Pool.Put(job.b)
	if job.withdrawn.Load() {
		return
	}
	r := a.runs.find(job.run)
	r.applications = slices.DeleteFunc(r.applications, func(other *application) bool { return other == job })
	a.applying--
	b := r.block(job.block)
	if r.Err = job.err; r.Err == nil {
		copy(b.span(r, &b.steps[job.step].Dst), job.a)
		b.mark(job.step)
		a.push(r, b)
	}
	a.refill(r)
}

// withdraw disowns a run's applications. One that is under way goes on, on its copies.
func (a *reducer) withdraw(r *Run) {
	for _, job := range r.applications {
		job.withdrawn.Store(true)
	}
	a.applying -= len(r.applications)
	r.applications = nil
}
