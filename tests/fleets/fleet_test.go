package fleets_test

import (
	"context"
	"fmt"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/internal/harness"
	"github.com/rondo-go/rondo/internal/mesh"
	pb "github.com/rondo-go/rondo/messages"
)

// fleet is a set of workers in memory and on a fake clock, each with a context of its own.
type fleet struct {
	*testing.T
	fabric *mesh.Fabric
	count  int
}

// worker is one call of Run.
type worker struct {
	terminate context.CancelFunc
	done      chan struct{}
	err       error
}

type program = func(context.Context, *rondo.Group) error

func inFleet(t *testing.T, test func(*fleet)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		defer settle() // proto.actor leaves a goroutine behind for a moment.
		test(&fleet{T: t, fabric: mesh.NewFabric()})
	})
}

// settle returns, on a fake clock, once the others have done all that they can without a timeout.
func settle() { time.Sleep(time.Second) }

// start runs a worker with no rank, unless opts give it one.
func (f *fleet) start(fn program, opts ...rondo.Option) *worker {
	address := fmt.Sprint("fleet:", f.count)
	f.count++
	ctx, cancel := context.WithCancel(harness.With(context.Background(), harness.Hooks{
		Getenv: func(string) string { return "" },
		Attach: func(self *pb.Worker, logger *slog.Logger) mesh.Network {
			self.Address = address
			return f.fabric.Attach(self, logger)
		},
	}))
	w := &worker{terminate: cancel, done: make(chan struct{})}
	opts = append([]rondo.Option{rondo.WithLogger(slog.New(slog.DiscardHandler)), rondo.WithJoin("fleet:65535")}, opts...)
	go func() {
		defer close(w.done)
		defer cancel()
		w.err = rondo.Run(ctx, fn, opts...)
	}()
	return w
}

// found starts a job of n founders.
func (f *fleet) found(n int, fn program, opts ...rondo.Option) []*worker {
	workers := make([]*worker, n)
	for rank := range workers {
		workers[rank] = f.start(fn, append([]rondo.Option{rondo.WithRank(rank, n)}, opts...)...)
	}
	return workers
}

// wait returns what Run did. An hour of the fake clock counts as a hang.
func (w *worker) wait() error {
	select {
	case <-w.done:
		return w.err
	case <-time.After(time.Hour):
		panic("a worker still runs after an hour")
	}
}

func (f *fleet) succeed(workers ...*worker) {
	f.Helper()
	for i, w := range workers {
		if err := w.wait(); err != nil {
			f.Errorf("worker %d: %v", i, err)
		}
	}
}

func (f *fleet) check(err error) {
	f.Helper()
	if err != nil {
		f.Error(err)
	}
}

// count all-reduces a one from each member, and checks the sum and who was lost.
func count(ctx context.Context, g *rondo.Group, want int, lost ...rondo.ID) error {
	x := []int{1}
	result, err := rondo.AllReduce(ctx, g, x, x, rondo.Sum)
	if err == nil && (x[0] != want || fmt.Sprint(result.Lost) != fmt.Sprint(lost)) {
		err = fmt.Errorf("the sum is %d and %v were lost, want %d and %v", x[0], result.Lost, want, lost)
	}
	return err
}
