package reducers

import (
	"fmt"
	"runtime/debug"
	"slices"

	"github.com/rondo-go/rondo/internal/kernel"
	"github.com/rondo-go/rondo/internal/link"
)

// A UserOp stands for one op that the user has defined. Its code may block, panic or end its goroutine, so it gets a
// goroutine and copies of its own: it then holds up nothing but its runs, and those can be halted without it.
// A reducer applies one op to one pair of operands at a time.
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
}

func (a *reducer) submit(r *Run, b *block, step int, first, second []byte) {
	job := &application{
		op: r.UserOp, combine: r.Combine, run: r.Key, block: b.index, step: step,
		a: a.Pool.Clone(first), b: a.Pool.Clone(second),
	}
	a.applying[job.op] = append(a.applying[job.op], job)
	if len(a.applying[job.op]) == 1 {
		go job.apply(a.Config)
	}
}

func (job *application) apply(cfg *Config) {
	returned := false
	defer func() {
		if value := recover(); value != nil {
			job.err = &OpError{fmt.Sprint("panicked: ", value), debug.Stack()}
		} else if !returned {
			job.err = &OpError{"ended its goroutine, as runtime.Goexit and t.Fatal do", debug.Stack()}
		}
		cfg.Self.Send(job)
	}()
	job.combine(job.a, job.a, job.b)
	returned = true
}

// applied goes on with a run whose op has ended, unless the run was dropped meanwhile.
func (a *reducer) applied(job *application) {
	defer a.Pool.Put(job.a)
	defer a.Pool.Put(job.b)
	if queue := a.applying[job.op]; len(queue) == 0 || queue[0] != job {
		return
	}
	a.withdraw(job.op, func(other *application) bool { return other == job })
	r := a.runs.find(job.run)
	b := r.block(job.block)
	if r.Err = job.err; r.Err == nil {
		copy(b.span(r, &b.steps[job.step].Dst), job.a)
		b.mark(job.step)
		a.push(r, b)
	}
	a.refill(r)
}

// withdraw takes applications out of an op's queue. If one of them was under way, the next does not wait for it.
func (a *reducer) withdraw(op *UserOp, pick func(*application) bool) {
	if len(a.applying[op]) == 0 {
		return
	}
	underWay := a.applying[op][0]
	queue := slices.DeleteFunc(a.applying[op], pick)
	if len(queue) == 0 {
		delete(a.applying, op)
		return
	}
	a.applying[op] = queue
	if queue[0] != underWay {
		go queue[0].apply(a.Config)
	}
}
