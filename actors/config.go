// Package actors holds a worker's actors and their supervision.
//
// The worker actor supervises the membership actor and the replica actors, and
// each replica supervises its reducer. Each actor owns its state, and is reached
// only by messages. [Worker] and [Replica] are the handles that send those.
//
// It serves package rondo, and programs have no use for it.
package actors

import (
	"log/slog"
	"time"

	"github.com/rondo-go/rondo/internal/agree"
	"github.com/rondo-go/rondo/internal/link"
	"github.com/rondo-go/rondo/internal/mesh"
	pb "github.com/rondo-go/rondo/messages"
	"github.com/rondo-go/rondo/reducers"
)

// Config sets up a worker.
type Config struct {
	agree.Config
	// Network has not been started. The worker closes it.
	Network   mesh.Network
	Transport link.Transport
	// Chunk is the size that messages aim for, or 0 to suit it to the links.
	Chunk int
	// Window caps, in bytes, what is kept under way on long links.
	Window int
	// StallWarning is how long a call waits before the log says for whom.
	StallWarning time.Duration
	// StragglerTimeout is how long a call waits before it counts against the members that have not made it, or 0 for ever.
	StragglerTimeout time.Duration
	// LeaveOnCancel makes the replicas withdraw once the context given to Start ends.
	LeaveOnCancel bool
	// Succession is how long a job that makes no calls keeps out a founder whose predecessor left cleanly.
	Succession time.Duration
	// Admitted, unless it is nil, is called once a joiner is in the job, before its program hears of that. It must not block.
	Admitted func()
	Logger   *slog.Logger
	Job      Job
	// Meter may be nil.
	Meter Meter
}

// Meter measures a worker. It is safe for concurrent use.
type Meter interface {
	reducers.Meter
	Called(name string, took time.Duration, failed bool)
	Redone()
	ViewChanged(Cause, *pb.View)
}
