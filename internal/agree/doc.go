// Package agree holds the two state machines that make calls survive failures.
//
// A [Ledger] is one replica's record of its calls: it says when a call may
// return, and what a view change does to it. A [Machine] is one worker's part
// in founding the job, watching the others and agreeing on each next view.
//
// Both are pure: inputs are method calls, outputs are calls on an interface,
// and nothing depends on a clock, a goroutine or the order of a map. An output
// must not call back into its machine. Messages are never changed once sent.
//
// Comments that begin with † mark a rule without which the simulator finds a
// broken promise.
//
// # Where to read
//
// docs/internals/protocol.md explains the protocol. A ledger's side of it is in:
//
//	ledger.go, entry.go      its inputs, and what it needs of a call
//	log.go, members.go       one group: when its calls start, are held and return
//	report.go, install.go    the two ends of a view change
//	withdraw.go              leaving with calls open
//	interrupt.go             failing all of a group's calls at once
//	evict.go                 asking for a replica to be put out
//
// A Machine takes its inputs in inputs.go and tick.go, and dispatch.go routes
// messages. machine.go puts together its parts, which share a node and its roster:
//
//	startup.go, founding.go  finding a job, or founding one
//	peers.go                 founding one with no ranks
//	joiners.go               who waits to be admitted
//	detector.go              who is silent, with ping.go, strangers.go, lag.go and links.go
//	inquest.go               who is proven dead
//	lease.go                 whether this worker can have been evicted
//	change.go                when the view changes, and who leads
//	spreader.go              bringing the decision to everyone
//	pacer.go                 when a message is repeated
//
// One view change passes through:
//
//	acceptor.go, reporter.go  each worker's promise, and the report in it
//	proposer.go, proposal.go  the leader's ballot, whose answers ballot.go counts
//	archive.go, census.go     the reports, added up and indexed
//	decide.go, verdict.go     the next view, and the fate of each call
//	evictions.go, rollcall.go  who is put out, and who has not made a call
//	results.go                fetching what reports withheld
//	delta.go, runs.go         the short form in which a decision travels
package agree

import "errors"

// The reasons for which a worker stops against its will.
var (
	ErrEvicted  = errors.New("rondo: evicted from the job")
	ErrNoQuorum = errors.New("rondo: no quorum")
	ErrClosed   = errors.New("rondo: closed")
)
