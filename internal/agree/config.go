package agree

import (
	"time"

	pb "github.com/rondo-go/rondo/messages"
)

// Config sets up a Machine.
type Config struct {
	Self *pb.Worker
	// Timeout is the silence after which a worker may be left out.
	Timeout time.Duration
	// StartTimeout bounds the wait for the founders, or for a job to join.
	StartTimeout time.Duration
	// StartSpent is how much of that had passed before the Machine began.
	StartSpent time.Duration
	// RequireMajority keeps proof of death from standing in for a majority.
	RequireMajority bool
}

// Effects is what a Machine asks of the worker around it.
type Effects interface {
	// Send sends a message, which may be lost.
	Send(to uint64, msg *pb.Control)
	// Learn gives the address of a worker before anything is sent to it.
	Learn(*pb.Worker)
	// Probe dials a worker, and tells [Machine.Refused] if its port refuses.
	Probe(worker uint64)
	// Connected reports whether any connection with a worker is open.
	Connected(worker uint64) bool
	// Completed sums [Ledger.Completed] over the replicas this worker ever had.
	Completed() uint64
	// Pause pauses every ledger and gives their reports to [Machine.Reported].
	Pause()
	// Install hands the next decision to every ledger.
	Install(*pb.Decision)
	// Started says that the program may run, as a founder or as a joiner that
	// waits to be admitted. It comes once.
	Started(joiner bool)
	// Missing names the founders that start-up still waits for. Of peers, only their number means anything.
	Missing(founders []int)
	// Joiners says whether any worker waits to be admitted.
	Joiners(waiting bool)
	// Stop ends the worker: with nil once it has left cleanly. The worker must
	// then close its port, and the Machine ignores all further input.
	Stop(error)
}
