// Package harness lets tests and Rondo's other packages replace parts of a
// worker, through the context given to rondo.Run or rondo.Join, so that package
// rondo need export nothing for them.
package harness

import (
	"context"
	"log/slog"

	"github.com/rondo-go/rondo/internal/mesh"
	pb "github.com/rondo-go/rondo/messages"
)

// Actor is a kind of actor.
type Actor uint8

// The actors of a worker.
const (
	Worker Actor = iota
	Membership
	Replica
	Reducer
)

// Victim is a running worker.
type Victim interface {
	Strike(target Actor, replica int, panics bool)
	Freeze(thaw <-chan struct{})
	Stop(error)
	Wait() error
	Waits() (replicas []Waits, settled bool)
}

// Hooks replace parts of a worker. Each is optional.
type Hooks struct {
	// Getenv stands in for the process's environment.
	Getenv func(string) string
	// Attach stands in for sockets. Chunks then travel as they do on remoting.
	Attach func(self *pb.Worker, logger *slog.Logger) mesh.Network
	// Started is given the worker before its program runs.
	Started func(Victim)
	// ForceTLS encrypts TCP connections within the host too.
	ForceTLS bool
}

type key struct{}

// With returns a context that carries hooks.
func With(ctx context.Context, hooks Hooks) context.Context {
	return context.WithValue(ctx, key{}, hooks)
}

// From returns the hooks that a context carries, if any.
func From(ctx context.Context) Hooks {
	hooks, _ := ctx.Value(key{}).(Hooks)
	return hooks
}
