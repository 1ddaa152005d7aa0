// Package tasks keeps track of the goroutines that belong to one owner, so that the owner can end them and wait for them.
package tasks

import (
	"context"
	"sync"
)

// A Group is a set of goroutines that share a context. None starts once Stop has been called, so Wait after Stop misses
// none. It is safe for concurrent use.
type Group struct {
	ctx    context.Context
	cancel context.CancelFunc

	mu      sync.Mutex // Orders every Start either before Stop or after it.
	running sync.WaitGroup
}

// New returns an empty group.
func New() *Group {
	ctx, cancel := context.WithCancel(context.Background())
	return &Group{ctx: ctx, cancel: cancel}
}

// Start runs task on a new goroutine, unless the group has been stopped. It reports whether it did.
func (g *Group) Start(task func(context.Context)) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.ctx.Err() != nil {
		return false
	}
	g.running.Go(func() { task(g.ctx) })
	return true
}

// Context returns the context that the tasks are given. Stop ends it.
func (g *Group) Context() context.Context { return g.ctx }

// Stop ends the group's context. It does not wait for the tasks, so a task may call it.
func (g *Group) Stop() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.cancel()
}

// Wait returns once every task has returned. Call Stop first.
func (g *Group) Wait() { g.running.Wait() }
