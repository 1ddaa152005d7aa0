package engine_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/rondo-go/rondo"
)

// gate has an op that adds, but blocks until the gate is opened.
type gate struct {
	op      rondo.Op
	reached chan struct{} // closed once the op has been called
	opened  chan struct{}
	open    func()
	running sync.RWMutex // read-locked by each call of the op
}

// newGate returns a closed gate. If what is meant to open it is itself stuck
// behind it, the gate fails the test and opens, so that the job can end.
func newGate(t *testing.T) *gate {
	g := &gate{reached: make(chan struct{}), opened: make(chan struct{})}
	watchdog := time.AfterFunc(45*time.Second, func() {
		t.Error("the blocked op held up more than its own call")
		close(g.opened)
	})
	g.open = func() {
		if watchdog.Stop() {
			close(g.opened)
		}
	}
	t.Cleanup(g.open)
	reach := sync.OnceFunc(func() { close(g.reached) })
	g.op = rondo.NewOp("gated", 1, func(dst, a, b []int64) {
		g.running.RLock()
		defer g.running.RUnlock()
		reach()
		<-g.opened
		add(dst, a, b)
	})
	return g
}

// awaitOp returns once the op is blocked on some replica.
func (g *gate) awaitOp(ctx context.Context) error {
	select {
	case <-g.reached:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// openTogether opens the gate once every member of a group has come this far.
func (g *gate) openTogether(ctx context.Context, group *rondo.Group) error {
	defer g.open()
	_, err := rondo.Barrier(ctx, group)
	return err
}

// drain returns once the calls of the op that were under way have ended.
func (g *gate) drain() {
	g.running.Lock()
	defer g.running.Unlock()
}
