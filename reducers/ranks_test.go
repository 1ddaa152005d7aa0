package reducers

import (
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/rondo-go/rondo/internal/link"
	"github.com/rondo-go/rondo/internal/pool"
	"github.com/rondo-go/rondo/internal/scheduler"
)

// patience is how long a wait may take before it counts as a hang.
const patience = time.Minute

func await[T any](t *testing.T, c <-chan T, what string) (value T) {
	t.Helper()
	select {
	case value = <-c:
	case <-time.After(patience):
		t.Fatalf("gave up waiting for %s", what)
	}
	return value
}

// testRank is a reducer with a parent that passes all it hears to the test. Its run sums int32s.
type testRank struct {
	Config
	t        *testing.T
	run      Run
	src, dst []int32
	mail     chan any

	// What collect has taken from the mail.
	outcomes          []error
	halted            []uint64
	crashes, arrivals int
}

// probed is a reducer that also runs the test's functions, as it would handle messages.
type probed struct{ *reducer }

func (p probed) Receive(ctx actor.Context) {
	if f, ok := ctx.Message().(func(*reducer)); ok {
		f(p.reducer)
	} else {
		p.reducer.Receive(ctx)
	}
}

// endOfMail follows all that the parent had heard when it was sent.
type endOfMail struct{}

func newTestRank(t *testing.T, root *actor.RootContext, port *link.Port, p *pool.Pool, ops *OpQueue) *testRank {
	s := scheduler.New()
	r := &testRank{t: t, mail: make(chan any, 1024)}
	r.Config = Config{Self: s.NewAddress(root), Parent: s.NewAddress(root), Port: port, Pool: p, Ops: ops}
	spawned := make(chan struct{})
	parent := actor.ReceiveFunc(func(ctx actor.Context) {
		switch msg := ctx.Message().(type) {
		case *actor.Started:
			r.Self.Spawn(ctx, func() actor.Actor { return probed{New(&r.Config).(*reducer)} })
			spawned <- struct{}{}
		case *Finished, Halted, Arrived, Restarted, endOfMail:
			r.mail <- msg
		}
	})
	worker := root.Spawn(actor.PropsFromFunc(func(ctx actor.Context) {
		if _, ok := ctx.Message().(*actor.Started); ok {
			r.Parent.Spawn(ctx, func() actor.Actor { return parent }, actor.WithSupervisor(actor.RestartingSupervisorStrategy()))
			spawned <- struct{}{}
		}
	}))
	t.Cleanup(func() { _ = root.StopFuture(worker).Wait() })
	await(t, spawned, "one actor")
	await(t, spawned, "the other actor")
	return r
}

// inspect runs f in the reducer's turn.
func (r *testRank) inspect(f func(*reducer)) {
	done := make(chan struct{})
	r.Self.Send(func(a *reducer) {
		f(a)
		close(done)
	})
	await(r.t, done, "the reducer's turn")
}

// do has the reducer handle f as a message, and then settles.
func (r *testRank) do(f func(*reducer)) {
	r.inspect(func(a *reducer) {
		f(a)
		a.carryOn()
	})
	r.settle()
}

// tell sends the reducer a message, and then settles.
func (r *testRank) tell(message any) {
	r.Self.Send(message)
	r.settle()
}

// settle returns once the reducer has done all that it can without a frame or the end of a user's op.
func (r *testRank) settle() {
	for busy := true; busy; {
		r.inspect(func(a *reducer) { busy = a.polling })
	}
	r.Parent.Send(endOfMail{})
	for r.collect() {
	}
}

// collect waits for one message to the parent, and reports whether more may follow.
func (r *testRank) collect() bool {
	switch msg := await(r.t, r.mail, "word from the reducer").(type) {
	case *Finished:
		r.outcomes = append(r.outcomes, msg.Err)
	case Halted:
		r.halted = append(r.halted, msg.Serial)
	case Arrived:
		r.arrivals++
	case Restarted:
		r.crashes++
	default:
		return false
	}
	return true
}

func (r *testRank) busy() (busy bool) {
	r.inspect(func(a *reducer) { busy = a.Busy() })
	return busy
}

// halt takes the run back, as a replica does before it installs a view.
func (r *testRank) halt() {
	r.t.Helper()
	serial := uint64(len(r.halted) + 1)
	r.tell(Halt{Serial: serial, Groups: map[uint64]bool{r.run.Group: true}})
	if len(r.halted) != int(serial) || r.halted[serial-1] != serial {
		r.t.Fatalf("halt %d was answered with %v", serial, r.halted)
	}
	r.run.Refund()
}
